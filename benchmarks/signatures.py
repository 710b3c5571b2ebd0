"""The signature of each search: the nodes that it takes on some fixed positions, and the moves that it finds there.

A change that should leave a search's play alone must keep its signature. One that alters the play on purpose writes
the new signatures with `python benchmarks/signatures.py > benchmarks/signatures.txt`, and its commit gives the match
that justifies it. The fixed opponents' signatures never change.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from bonspiel.agents import Search, make_agent
from bonspiel.agents.games.reversi.endgame import solve_endgame
from bonspiel.agents.search import solver
from bonspiel.agents.search.budget import new_meter
from bonspiel.envs import make_game
from bonspiel.envs.core import Array, Batch

POSITIONS = 12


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
    found = agent._to_depth(games, games.rows, agent.depth, meter)
    return Found(meter["nodes"], found.actions)


def pure_mcts(games: Batch) -> Found:
    agent = make_agent("mcts:playouts=500", games.game)
    found = [agent.search(games, games.rows[[row]]) for row in games.rows]
    return Found(sum(len(each.tree) for each in found), np.concatenate([each.actions for each in found]))


def kr_uct(games: Batch) -> Found:
    found = make_agent("kr-uct:sims=40", games.game).search(games, games.rows)
    return Found(np.count_nonzero(found.visits), found.actions)


def expert(nodes: int, games: Batch) -> Found:
    agent = make_agent(f"expert:nodes={nodes}", games.game)
    budget = agent.budget()
    memory = agent.new_memory(budget)
    found = agent.search(games.states, budget, memory)
    return Found(memory.meter["nodes"], found.actions)


def expert_to_depth(depth: int, games: Batch) -> Found:
    agent = make_agent("expert", games.game)
    agent.depth = depth
    budget = agent.budget()
    memory = agent.new_memory(budget)
    found = agent.search(games.states, budget, memory)
    return Found(memory.meter["nodes"], found.actions)


def endgames(games: Batch) -> Found:
    solved = [solve_endgame(games.game, state) for state in games.states]
    return Found(sum(each.nodes for each in solved), np.array([each.action for each in solved]))


def whole_game(games: Batch) -> Found:
    nodes = 0
    kernel = solver._solve_all

    def counting(game, states, stack, scores):
        nonlocal nodes
        is_solved = kernel(game, states, stack, scores)
        nodes += stack.nodes[0]
        return is_solved

    solver._solve_all = counting
    for state in games.states:
        solver.Solver(games.game, 0).solve(state[None])
    solver._solve_all = kernel
    return Found(nodes, solver.Solver(games.game, 0).act(games, games.rows))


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
    "PVS by nodes": Case(partial(expert, 100_000), "reversi", 4, 52),
    "PVS by depth": Case(partial(expert_to_depth, 9), "reversi", 4, 52),
    "PVS in endgames": Case(endgames, "reversi", 42, 57),
    "PVS in small endgames": Case(endgames, "reversi:size=6", 16, 28),
    "PVS at full depth": Case(whole_game, "reversi:size=4", 0, 8),
    "PUCT in Gomoku": Case(partial(expert, 2000), "gomoku:size=15", 2, 70),
    "PUCT in renju": Case(partial(expert, 1000), "gomoku:size=10,renju=true", 2, 40),
    "PUCT in batches": Case(partial(batched_puct, leaves_per_step=4), "reversi", 4, 58),
    "PUCT with tactics": Case(partial(batched_puct, tactics=True), "gomoku", 2, 45),
    "PUCT with a Gumbel root": Case(partial(batched_puct, root="gumbel"), "reversi", 4, 58),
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
