"""From rules to an engine: train for five minutes with the default settings, and then rate the run.

Give a folder for the runs, and then any rows to measure alone, such as `hex-td`. A run that is there is not trained
again. Connect Four's solved positions are read from the folder that BONSPIEL_TEST_DATA names, if it is set.
"""

import json
import os
import sys
from pathlib import Path

from pettingzoo.classic import connect_four_v3
from pig_policy import best_pig_moves
from strength import RHINO
from timing import rates, show_machine

import bonspiel
from bonspiel.agents import Limits, make_agent
from bonspiel.arena import match
from bonspiel.envs import from_pettingzoo, make_game
from bonspiel.envs.core import Array, Batch, replayed

EXAMPLES = Path(__file__).parents[1] / "examples"
sys.path += [str(EXAMPLES), str(EXAMPLES / "connect_four")]
for module in ("breakthrough", "connect_four", "pig", "plain_games"):
    __import__(module)
bonspiel.register_game("pettingzoo-connect4", from_pettingzoo(connect_four_v3.env))

ALPHABETA = "alphabeta:ms=10"
MCTS = "mcts:ms=10"
ROWS = {
    "connect4-td": ("connect4", "td", [ALPHABETA]),
    "breakthrough-td": ("breakthrough", "td", [ALPHABETA, MCTS]),
    "hex-td": ("hex", "td", [ALPHABETA, MCTS]),
    "reversi-td": ("plain-reversi", "td", [f"gtp:command={RHINO} -l 3"] if RHINO else []),
    "connect4-alphazero": ("connect4", "alphazero", [ALPHABETA]),
    "breakthrough-alphazero": ("breakthrough", "alphazero", [ALPHABETA]),
    "pig-td": ("pig", "td", []),
    "openspiel-alphazero": ("openspiel:game=connect_four", "alphazero", ["random"]),
    "openspiel-ppo": ("openspiel:game=connect_four", "ppo", ["random"]),
    "pettingzoo-alphazero": ("pettingzoo-connect4", "alphazero", ["random"]),
    "pettingzoo-ppo": ("pettingzoo-connect4", "ppo", ["random"]),
}


def show_match(row: str, game: str, agent: str, opponent: object, games: int) -> None:
    result = match(game, agent, opponent, games=games)
    low, high = result.interval
    name = getattr(opponent, "__name__", opponent)
    print(f"{row}: {result.score:.1%} ({low:.1%} to {high:.1%}) against {name} in {games} games", flush=True)


def show_mistakes(row: str, spec: str, file: Path) -> None:
    game = make_game("connect4")
    agent = make_agent(spec, game)
    agent.prepare()
    cases = [json.loads(line) for line in file.read_text().splitlines()]
    mistakes = 0
    for case in cases:
        games = replayed(game, moves=case["moves"])
        mistakes += game.format_move(agent.act(games, games.rows)[0]) not in case["best"]
    print(f"{row}: {mistakes} mistakes in {len(cases)} solved positions, or {mistakes / len(cases):.1%}", flush=True)


def show_speed(row: str, game: str, spec: str) -> None:
    games = Batch(make_game(game), 32)
    games.seed(0)
    games.play_randomly(games.rows % 12)
    states = games.states[games.unfinished()]
    limits = Limits(nodes=50_000)
    search = make_agent(spec, game).new_search(limits)

    def nodes() -> int:
        before = search.nodes
        search.run(states, limits)
        return search.nodes - before

    print(f"{row}: {rates({'nodes': nodes}, 3)['nodes'] / 1e6:.2f} million nodes/s", flush=True)


def measure(row: str, runs: Path) -> None:
    game, recipe, opponents = ROWS[row]
    folder = runs / row
    if not folder.exists():
        bonspiel.recipes.train(game, recipe, minutes=5, out=folder, quiet=True)
    ms = 1 if game == "pig" else 10
    agent = str(folder) if recipe == "ppo" else f"run:ms={ms},path={folder}"
    for opponent in opponents:
        show_match(row, game, agent, opponent, games=60 if opponent.startswith("gtp") else 200)
    if game == "pig":
        best_moves = best_pig_moves(make_game(game).goal)

        def optimal_play(observation: Array, mask: Array) -> int:
            return best_moves[tuple(observation.ravel())]

        show_match(row, game, agent, optimal_play, games=4000)
    elif recipe == "td":
        show_speed(row, game, agent)
    if game == "connect4" and "BONSPIEL_TEST_DATA" in os.environ:
        show_mistakes(row, agent, Path(os.environ["BONSPIEL_TEST_DATA"], "connect4", "positions.jsonl"))


if __name__ == "__main__":
    show_machine()
    for row in sys.argv[2:] or ROWS:
        measure(row, Path(sys.argv[1]))
