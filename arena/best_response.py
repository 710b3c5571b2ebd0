"""Whether an agent can be beaten from the usual start: try every move against it, in both seats."""

import warnings
from typing import NamedTuple

import numpy as np

from bonspiel.agents import Agent, PlayerFailedError, Solver
from bonspiel.envs.core import ENDING, MOVER, Array, Batch, Trail, replayed

MOST_POSITIONS = 200_000
"""That the agent is asked about in each seat. Past this the question stays open."""
_MOST_POSITIONS_FOR_A_SLOW_AGENT = 5_000
_LARGEST_BATCH = 4096


class _Branches(NamedTuple):
    """A row for each move to try."""

    games: Batch
    """Before that move."""
    parents: Array
    actions: Array
    has_varied: bool
    """Whether the agent gave different moves in one position."""


def find_winning_line(agent: Agent, solver: Solver, seed: int) -> tuple[bool | None, list[str] | None]:
    """Whether it can be beaten, or None if that stays open, and the moves of a game that it loses."""
    if solver.best_response_tries(agent) == 0:
        return None, None
    is_settled = True
    for seat in (0, 1):
        try:
            moves, searched_whole_tree = _find_blunder(agent, solver, seat, seed)
            if moves is not None:
                return True, _play_out(moves, agent, solver, seat, seed)
        except PlayerFailedError as error:
            warnings.warn(f"whether it can be beaten stays open: {error}", stacklevel=3)
            return None, None
        is_settled = is_settled and searched_whole_tree
    return (False if is_settled else None), None


def _find_blunder(agent: Agent, solver: Solver, seat: int, seed: int) -> tuple[list[int] | None, bool]:
    """The shortest line after which the agent is lost, if any, and whether its whole tree was searched."""
    positions_left = _MOST_POSITIONS_FOR_A_SLOW_AGENT if agent.is_slow else MOST_POSITIONS
    states = solver.game.start()[None]
    lines = np.zeros((1, 0), np.int16)
    is_whole_tree = True
    while len(states):
        is_agents_turn = states[:, MOVER] == seat
        positions_left -= is_agents_turn.sum()
        if positions_left < 0:
            return None, False
        games, parents, actions, has_varied = _branch(states, lines, is_agents_turn, agent, solver, seed)
        if has_varied and agent.calls_at_once:  # it is asked too seldom to show all the moves that it might make
            is_whole_tree = False
        games.play(games.rows, actions, by_caller=False)

        # One line to each position is enough.
        states, firsts = np.unique(games.states, axis=0, return_index=True)
        lines = np.column_stack([lines[parents], actions]).astype(np.int16)[firsts]
        is_over = states[:, ENDING] != 0

        tested = np.flatnonzero(is_agents_turn[parents[firsts]] | is_over)
        for_movers = solver.solve(states[tested]).values
        is_lost = np.where(states[tested, MOVER] == seat, for_movers, -for_movers) < 0
        if is_lost.any():
            return lines[tested[is_lost.argmax()]].tolist(), False
        states = states[~is_over]
        lines = lines[~is_over]
    return None, is_whole_tree


def _branch(states: Array, lines: Array, is_agents_turn: Array, agent: Agent, solver: Solver, seed: int) -> _Branches:
    """The agent's own moves where it is to move, and every legal move elsewhere."""
    tries = solver.best_response_tries(agent)
    asked = np.flatnonzero(is_agents_turn).repeat(tries)
    others = np.flatnonzero(~is_agents_turn)
    places, replies = np.nonzero(Batch.holding(solver.game, states, seed=None).masks(others))
    parents = np.concatenate([asked, others[places]])
    games = Batch.holding(solver.game, states[parents], seed if len(asked) else None)
    if agent.may_read_trail():
        games.trails = [Trail(games.start, line) for line in lines[parents].tolist()]

    batches = np.array_split(games.rows[: len(asked)], len(asked) // _LARGEST_BATCH + 1)
    own_moves = [agent.act(games, rows) for rows in batches if len(rows)]
    actions = np.concatenate([*own_moves, replies])
    by_position = actions[: len(asked)].reshape(-1, tries)
    return _Branches(games, parents, actions, has_varied=bool((by_position != by_position[:, :1]).any()))


def _play_out(moves: list[int], agent: Agent, solver: Solver, seat: int, seed: int) -> list[str]:
    """The solver finishes the game. The last of `moves` is the agent's, and may be illegal."""
    games = replayed(solver.game, moves=moves[:-1], seed=seed)
    actions = np.array(moves[-1:])
    while True:
        is_legal = games.legal(games.rows, actions)[0]
        games.play(games.rows, actions, by_caller=False)
        if games.over(games.rows)[0]:
            break
        player = agent if games.movers(games.rows)[0] == seat else solver
        actions = player.act(games, games.rows)
    line = [solver.game.format_move(action) for action in games.trails[0].moves]
    if not is_legal:
        line.append("(illegal move)")
    return line
