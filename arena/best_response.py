"""Whether an agent can be beaten from the usual start: try every move against it, in both seats."""

import numpy as np

from bonspiel.agents import Agent, Solver
from bonspiel.agents.proving import ProvingAgent
from bonspiel.agents.searching import SearchAgent
from bonspiel.envs.core import ENDING, MOVER, Array, Batch, replayed

MOST_POSITIONS, _MOST_TO_SEARCH = 200_000, 5_000
"""For each seat; the second is for a network with a search. Past this the question stays open."""


def find_winning_line(agent: Agent, solver: Solver, seed: int) -> tuple[bool | None, list[str] | None]:
    settled = solver.best_response_tries(agent) > 0
    for seat in (0, 1) if settled else ():
        moves, whole_tree = _find_blunder(agent, solver, seat, seed)
        if moves is not None:
            return True, _play_out(moves, agent, solver, seat, seed)
        settled &= whole_tree
    return (False if settled else None), None


def _find_blunder(agent: Agent, solver: Solver, seat: int, seed: int) -> tuple[list[int] | None, bool]:
    """The shortest line after which the agent is lost, if any, and whether its whole tree was searched."""
    states, lines, searched = solver.game.start()[None], np.zeros((1, 0), np.int16), 0
    most = _MOST_TO_SEARCH if isinstance(agent.core(), SearchAgent | ProvingAgent) else MOST_POSITIONS
    while len(states):
        is_agents = states[:, MOVER] == seat
        if (searched := searched + is_agents.sum()) > most:
            return None, False
        games, parents, actions = _branch(states, is_agents, agent, solver, seed)
        games.play(games.rows, actions, by_caller=False)
        lines = np.column_stack([lines[parents], actions]).astype(np.int16)
        states, firsts = np.unique(games.states, axis=0, return_index=True)
        lines, tested = lines[firsts], np.flatnonzero(is_agents[parents[firsts]] | (states[:, ENDING] != 0))
        lost = solver.solve(states[tested]).values * np.where(states[tested, MOVER] == seat, 1, -1) < 0
        if lost.any():
            return lines[tested[lost.argmax()]].tolist(), False
        states, lines = states[going_on := states[:, ENDING] == 0], lines[going_on]
    return None, True


def _branch(states: Array, is_agents: Array, agent: Agent, solver: Solver, seed: int) -> tuple[Batch, Array, Array]:
    """A copy of each state for each move to try there: the agent's own, and every legal one of its opponent's."""
    game, tries = solver.game, solver.best_response_tries(agent)
    asked, others = np.flatnonzero(is_agents).repeat(tries), np.flatnonzero(~is_agents)
    places, replies = np.nonzero(Batch.holding(game, states, seed=None).masks(others))
    parents = np.concatenate([asked, others[places]])
    games = Batch.holding(game, states[parents], seed if len(asked) else None)
    batches = np.array_split(games.rows[: len(asked)], len(asked) // 4096 + 1)
    return games, parents, np.concatenate([*(agent.act(games, rows) for rows in batches if len(rows)), replies])


def _play_out(moves: list[int], agent: Agent, solver: Solver, seat: int, seed: int) -> list[str]:
    games = replayed(game := solver.game, moves=moves[:-1], seed=seed)
    actions = np.array(moves[-1:])
    while True:
        legal = games.legal(games.rows, actions)[0]
        games.play(games.rows, actions, by_caller=False)
        if games.over(games.rows)[0]:
            return [game.format_move(action) for action in games.trails[0].moves] + ["(illegal move)"] * (not legal)
        actions = (agent if games.movers(games.rows)[0] == seat else solver).act(games, games.rows)
