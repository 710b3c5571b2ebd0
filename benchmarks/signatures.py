"""The signature of each search: the nodes that it takes on some fixed positions, and the moves that it finds there.

A change that should leave a search's play alone must keep its signature. One that alters the play on purpose writes
the new signatures with `python benchmarks/signatures.py > benchmarks/signatures.txt`, and its commit gives the match
that justifies it. The fixed opponents' signatures never change.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bonspiel.agents import Architecture, Limits, Network, Search, Solver, make_agent
from bonspiel.agents.games.reversi.endgame import endgame_search
from bonspiel.agents.loading import expert_for
from bonspiel.agents.search.meter import new_meter
from bonspiel.agents.search.solver import search_to_the_end
from bonspiel.envs import make_game
from bonspiel.envs.core import Array, Batch

POSITIONS = 12
MOVES_IN_A_ROW = 20


class Found(NamedTuple):
    nodes: int
    actions: Array


def positions(game: str, fewest_plies: int, most_plies: int) -> Batch:
    """Unfinished games after seeded random play."""
    games = Batch(make_game(game), POSITIONS)
    games.seed(0)
    games.play_randomly(np.linspace(fewest_plies, most_plies, POSITIONS).astype(int))
    return Batch.holding(games.game, games.states[games.unfinished()], seed=0)


def to_depth(spec: str, games: Batch) -> Found:
    agent = make_agent(spec, games.game)
    meter = new_meter()
    found = agent.search_to_depth(games, games.rows, agent.search_limits.depth, meter)
    return Found(meter["nodes"], found.actions)


def pure_mcts(games: Batch) -> Found:
    agent = make_agent("mcts:playouts=500", games.game)
    searches = [agent.search(games, games.rows[[row]]) for row in games.rows]
    actions = np.concatenate([found.actions for found, _ in searches])
    return Found(sum(len(nodes) for _, nodes in searches), actions)


def kr_uct(games: Batch) -> Found:
    found = make_agent("kr-uct:sims=40", games.game).search(games, games.rows)
    return Found(np.count_nonzero(found.visits), found.actions)


def expert(limits: Limits, games: Batch) -> Found:
    search = make_agent("expert", games.game).new_search(limits)
    found = search.run(games.states, limits)
    return Found(search.nodes, found.actions)


def expert_playing_on(limits: Limits, games: Batch) -> Found:
    """One game from the first position, with the table or the tree reused at each move, as it is on a clock."""
    search = make_agent("expert", games.game).new_search(limits)
    first = games.rows[:1]
    actions = []
    while len(actions) < MOVES_IN_A_ROW and not games.over(first).any():
        found = search.run(games.states[first], limits, reuse=True)
        games.play(first, found.actions)
        actions.append(found.actions[0])
    return Found(search.nodes, np.array(actions))


def arbitrary_nnue(games: Batch) -> Found:
    """Its weights are a few sixteenths, so that their sums are exact on every processor."""
    weights = Network(games.game, Architecture("nnue", width=16)).weights()
    rng = np.random.default_rng(0)
    arrays = {name: rng.integers(-2, 3, array.shape) / 16 for name, array in weights.arrays.items()}
    arrays["body.input_scales"][:] = 1
    limits = Limits(nodes=5000)
    search = expert_for(replace(weights, arrays=arrays, pvs=True)).new_search(limits)
    found = search.run(games.states, limits)
    return Found(search.nodes, found.actions)


def endgames(games: Batch) -> Found:
    nodes = 0
    actions = []
    for state in games.states:
        search = endgame_search(games.game, state)
        actions.append(search.run(state[None], Limits(), in_full=True).actions[0])
        nodes += search.nodes
    return Found(nodes, np.array(actions))


def whole_game(games: Batch) -> Found:
    nodes = sum(search_to_the_end(games.game, state[None])[1] for state in games.states)
    return Found(nodes, Solver(games.game).act(games, games.rows))


def arbitrary_evaluation(observations: Array, masks: Array) -> tuple[Array, Array]:
    """It is made of whole numbers, so that it is the same on every processor."""
    planes = observations.reshape(len(masks), -1).astype(np.int64)
    numbers = planes @ np.arange(planes.shape[1]) ** 2
    logits = (numbers[:, None] + 1) * np.arange(1, masks.shape[1] + 1) % 101 / 32
    return logits, (numbers % 61 - 30) / 64


def batched_puct(games: Batch, **settings: object) -> Found:
    search = Search(games.game, arbitrary_evaluation, 300, seed=0, **settings)
    found = search.run_arrays(games.states, explore=True)
    return Found(search.evaluations, found.actions)


class Case(NamedTuple):
    search: Callable[[Batch], Found]
    game: str
    fewest_plies: int
    most_plies: int


CASES = {
    "minimax": Case(partial(to_depth, "minimax:depth=3"), "reversi", 4, 58),
    "alphabeta in Reversi": Case(partial(to_depth, "alphabeta:depth=6"), "reversi", 4, 58),
    "alphabeta in the duel": Case(partial(to_depth, "alphabeta:depth=4"), "duel", 0, 20),
    "mcts": Case(pure_mcts, "reversi", 4, 58),
    "kr-uct": Case(kr_uct, "curling", 4, 15),
    "PVS by nodes": Case(partial(expert, Limits(nodes=100_000)), "reversi", 4, 52),
    "PVS by depth": Case(partial(expert, Limits(depth=9)), "reversi", 4, 52),
    "PVS with a reused table": Case(partial(expert_playing_on, Limits(depth=9)), "reversi", 8, 8),
    "PVS in endgames": Case(endgames, "reversi", 42, 57),
    "PVS in small endgames": Case(endgames, "reversi:size=6", 16, 28),
    "PVS at full depth": Case(whole_game, "reversi:size=4", 0, 8),
    "PVS with nnue": Case(arbitrary_nnue, "reversi", 4, 56),
    "PUCT in Gomoku": Case(partial(expert, Limits(nodes=2000)), "gomoku:size=15", 2, 70),
    "PUCT with a reused tree": Case(partial(expert_playing_on, Limits(nodes=500)), "gomoku:size=15", 2, 2),
    "PUCT in renju": Case(partial(expert, Limits(nodes=1000)), "gomoku:size=10,renju=true", 2, 40),
    "PUCT in batches": Case(partial(batched_puct, leaves_per_step=4), "reversi", 4, 58),
    "PUCT with tactics": Case(partial(batched_puct, tactics=True), "gomoku", 2, 45),
    "PUCT with a Gumbel root": Case(partial(batched_puct, root="gumbel"), "reversi", 4, 58),
    "PUCT with luck": Case(batched_puct, "openspiel:game=pig(winscore=20)", 1, 12),
}


def signature(name: str) -> str:
    case = CASES[name]
    games = positions(case.game, case.fewest_plies, case.most_plies)
    found = case.search(games)
    moves = " ".join(str(action).replace(" ", "") for action in found.actions.round(2).tolist())
    return f"{name}: {found.nodes} nodes; {moves}"


if __name__ == "__main__":
    for name in CASES:
        print(signature(name), flush=True)
