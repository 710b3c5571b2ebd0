"""Searches on one core: alpha-beta, MCTS beside OpenSpiel's, the experts, the solvers and tabular Monte Carlo.

The FFO endgames are read from the folder that BONSPIEL_TEST_DATA names, if it is set.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyspiel
import torch
from timing import rates, show_machine, show_ratio

from bonspiel.agents import Search, evaluator, make_agent
from bonspiel.agents.games.reversi.endgame import endgame_search
from bonspiel.agents.limits import Limits
from bonspiel.arena import match
from bonspiel.arena.records.files import read_starts
from bonspiel.envs import make_game
from bonspiel.envs.core import Array, Batch, replayed
from bonspiel.recipes.monte_carlo import MonteCarlo
from bonspiel.recipes.run.trainer import preset_for

PLAYOUTS = 2000


def alphabeta() -> None:
    """On every fourth position of games that depth 4 plays against itself."""
    game = make_game("reversi")
    records = match(game, "alphabeta", "alphabeta", games=4, workers=1).records[::2]
    states = [replayed(game, moves=each.moves[:ply]).states[0] for each in records for ply in range(4, 57, 4)]
    games = Batch.holding(game, np.array(states))
    for depth in (6, 13):
        agent, seconds = make_agent(f"alphabeta:depth={depth}", game), []
        for row in games.rows:
            start = time.perf_counter()
            agent.act(games, np.array([row]))
            seconds.append(time.perf_counter() - start)
        print(f"Reversi alpha-beta, depth {depth}: mean {np.mean(seconds):.4f} s, worst {max(seconds):.3f} s")


def mcts(ours: str, theirs: str) -> None:
    games, agent, other = (
        Batch(make_game(ours)),
        make_agent(f"mcts:playouts={PLAYOUTS}", ours),
        pyspiel.load_game(theirs),
    )
    bot = pyspiel.MCTSBot(other, pyspiel.RandomRolloutEvaluator(1, 0), 2.0, PLAYOUTS, 1000, False, 0, False)

    def our_search() -> int:
        return len(agent.act(games, np.zeros(20, int))) * PLAYOUTS

    def their_search() -> int:
        bot.step(other.new_initial_state())
        return PLAYOUTS

    found = rates({"ours": our_search, "theirs": their_search})
    show_ratio(f"MCTS playouts, {ours}", found["ours"], "OpenSpiel's C++ MCTS", found["theirs"])


def endgames(folder: Path) -> None:
    game = make_game("reversi")
    make_agent("perfect", game).prepare()
    suites = [("1-19", "1-19", 19, 1), ("20-37", "20-39", 18, 1), ("40-44", "40-59", 5, 1)]
    suites += [("40-49", "40-59", 10, 1), ("40-49, two threads", "40-59", 10, 2)]
    for title, name, count, threads in suites:
        file = folder / f"fforum-{name}.obf"
        starts = read_starts(game, file)[:count]
        exact = nodes = 0
        began = time.perf_counter()
        for start, line in zip(starts, file.read_text().lower().splitlines(), strict=False):
            search = endgame_search(game, start.state, threads)
            found = search.run(start.state[None], Limits(), in_full=True)
            nodes += search.nodes
            known = {move: int(margin) for move, margin in re.findall(r"(\w\d):([-+]\d+)", line)}
            exact += found.values[0] == known.get(game.format_move(found.actions[0])) == max(known.values())
        seconds = time.perf_counter() - began
        print(f"FFO {title}: {exact} of {count} exact in {seconds:.2f} s, {nodes / seconds / 1e6:.1f} million nodes/s")


def expert_positions(game: str) -> Array:
    """Every fourth position of games that a short search plays against itself."""
    records = match(game, "expert:nodes=200", "expert:nodes=200", games=8, openings="balanced", workers=1).records
    return np.concatenate([each.replay().states[8:-20:4] for each in records[::2]])


def reversi_expert() -> None:
    states = expert_positions("reversi")
    limits = Limits(nodes=200_000)
    search = make_agent("expert", "reversi").new_search(limits)

    def expert() -> int:
        before = search.nodes
        search.run(states, limits)
        return search.nodes - before

    print(f"Reversi's expert: {rates({'expert': expert})['expert'] / 1e6:.1f} million nodes/s")


def gomoku_expert() -> None:
    game = "gomoku:size=15"
    states = expert_positions(game)
    limits = Limits(nodes=3000)
    compiled = make_agent("expert", game).new_search(limits)
    batched = Search(game, evaluator(game), 400, tactics=True)

    def expert() -> int:
        before = compiled.evaluations
        compiled.run(states, limits)
        return compiled.evaluations - before

    def network() -> int:
        before = batched.evaluations
        batched.run_arrays(states[:16])
        return batched.evaluations - before

    found = rates({"expert": expert, "network": network})
    show_ratio("Evaluations in Gomoku's expert", found["expert"], "pretrained's search", found["network"])


def tablebase() -> None:
    script = """
import resource, time
from bonspiel.agents.games.duel.tablebase import tablebase
start = time.perf_counter()
tablebase()
megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(f"The duel's table: {time.perf_counter() - start:.1f} s with compiling, at most {megabytes:.0f} MB")
"""
    with tempfile.TemporaryDirectory() as cold:
        environment = os.environ | {"BONSPIEL_CACHE": cold, "NUMBA_CACHE_DIR": cold}
        subprocess.run([sys.executable, "-c", script], env=environment, check=True)


def monte_carlo() -> None:
    game = make_game("tictactoe")
    for preset in ("paper", "quick"):
        trainer = MonteCarlo(game, preset_for("monte-carlo", preset, game))
        trainer.iterate(0)
        start = time.perf_counter()
        for _ in range(10**6 // trainer.settings.games):
            trainer.iterate(0)
        print(f"Monte Carlo, {preset}: a million games in {time.perf_counter() - start:.2f} s")


def main() -> None:
    show_machine()
    torch.set_num_threads(1)
    tablebase()
    mcts("reversi", "othello")
    mcts("gomoku", "gomoku(size=10)")
    monte_carlo()
    alphabeta()
    reversi_expert()
    gomoku_expert()
    if "BONSPIEL_TEST_DATA" in os.environ:
        endgames(Path(os.environ["BONSPIEL_TEST_DATA"], "reversi"))


if __name__ == "__main__":
    main()
