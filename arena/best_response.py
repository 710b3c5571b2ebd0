"""Whether an agent can be beaten from the usual start: try every move against it, in both seats."""

import numpy as np

from bonspiel.agents.agent import Agent
from bonspiel.agents.perfect import Perfect
from bonspiel.envs.board import BoardGame
from bonspiel.envs.compiling import Array
from bonspiel.envs.contract import ENDING, MOVER, RESULT, sign_of
from bonspiel.envs.duel.rules import Duel
from bonspiel.envs.games import Games, replayed
from bonspiel.envs.tictactoe.rules import TicTacToe

MOST_POSITIONS = 200_000
"""For each seat. Past this the question stays open."""
TRIES = 32
"""How often an agent that may vary its move is asked in each tic-tac-toe position."""


def find_winning_line(
    game: BoardGame, agent: Agent, solver: Perfect, seed: int
) -> tuple[bool | None, list[str] | None]:
    if not (isinstance(game, TicTacToe) or (isinstance(game, Duel) and agent.deterministic)):
        return None, None
    settled = True
    for seat in (0, 1):
        moves, whole_tree = _find_blunder(game, agent, solver, seat, seed)
        if moves is not None:
            return True, _play_out(game, moves, agent, solver, seat, seed)
        settled &= whole_tree
    return (False if settled else None), None


def _find_blunder(
    game: BoardGame, agent: Agent, solver: Perfect, seat: int, seed: int
) -> tuple[list[int] | None, bool]:
    """The shortest line after which the agent is lost, if any, and whether its whole tree was searched."""
    states, lines, searched = game.start()[None], np.zeros((1, 0), np.int16), 0
    while len(states):
        agent_moves = states[0, MOVER] == seat
        searched += len(states) * agent_moves
        if searched > MOST_POSITIONS:
            return None, False
        games, parents, actions = _branch(game, states, agent if agent_moves else None, seed)
        games.play(games.rows, actions, by_caller=False)
        lines = np.column_stack([lines[parents], actions]).astype(np.int16)
        states, firsts = np.unique(games.states, axis=0, return_index=True)
        lines, over = lines[firsts], states[:, ENDING] != 0
        if agent_moves:
            lost = np.where(over, states[:, RESULT] * sign_of(seat) < 0, solver.solve(states)[0] > 0)
            if lost.any():
                return lines[lost.argmax()].tolist(), False
        states, lines = states[~over], lines[~over]
    return None, True


def _branch(game: BoardGame, states: Array, agent: Agent | None, seed: int) -> tuple[Games, Array, Array]:
    """A copy of each state for each move to try there: the agent's own, or with no agent every legal one."""
    if agent is None:
        games = Games.holding(game, states, seed=None)
        parents, actions = np.nonzero(games.observe(games.rows, games.movers(games.rows))[1])
        return Games.holding(game, states[parents], seed=None), parents, np.ascontiguousarray(actions)
    parents = np.repeat(np.arange(len(states)), 1 if agent.deterministic else TRIES)
    games = Games.holding(game, states[parents], seed)
    batches = np.array_split(games.rows, len(games) // 4096 + 1)
    return games, parents, np.concatenate([agent.act(games, rows) for rows in batches])


def _play_out(game: BoardGame, moves: list[int], agent: Agent, solver: Perfect, seat: int, seed: int) -> list[str]:
    games = replayed(game, moves=moves[:-1], seed=seed)
    actions = np.array(moves[-1:])
    while True:
        legal = games.legal(games.rows, actions)[0]
        games.play(games.rows, actions, by_caller=False)
        if games.over(games.rows)[0]:
            return [game.format_move(action) for action in games.trails[0].moves] + ["(illegal move)"] * (not legal)
        actions = (agent if games.movers(games.rows)[0] == seat else solver).act(games, games.rows)
