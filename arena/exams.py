"""Mistakes counted against the exact solution."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bonspiel.agents.agent import Agent
from bonspiel.agents.perfect import MoveValues, Perfect
from bonspiel.agents.registry import AgentSpec
from bonspiel.agents.reversi_endgame import empty_cells
from bonspiel.arena.best_response import find_winning_line
from bonspiel.arena.matches import SEED, opened_agents
from bonspiel.envs.board import BoardGame
from bonspiel.envs.checking import Option, Range
from bonspiel.envs.compiling import Array
from bonspiel.envs.contract import LAST_MOVE, Game
from bonspiel.envs.duel.rules import PLIES_LEFT, Duel
from bonspiel.envs.errors import InputError
from bonspiel.envs.games import Games
from bonspiel.envs.registry import GameSpec, game_spec, make_game
from bonspiel.envs.reversi.rules import Reversi

_POSITIONS = Option("positions", int, 1000, Range(1, 10_000))
_MOST_EMPTIES, _LONGEST_DUEL_WALK = 12, 60


@dataclass(frozen=True)
class DepthResult:
    depth: int
    positions: int
    mistakes: int


@dataclass(frozen=True)
class ExamResult:
    game: str
    agent: str
    positions: int
    mistakes: int
    mistake_rate: float
    depth_unit: str
    by_depth: list[DepthResult]
    beatable: bool | None
    """None where the agent's whole tree was not searched, and no way to beat it turned up."""
    line: list[str] | None
    """A game from the usual start that it loses."""

    def summary(self) -> dict[str, Any]:
        return vars(self) | {"by_depth": [vars(each) for each in self.by_depth]}

    def verdict(self) -> str:
        text = (
            f"It threw away a win or a draw in {self.mistakes} of {self.positions} positions ({self.mistake_rate:.1%})."
        )
        if self.line:
            return f"{text} It can be beaten: {' '.join(self.line)}"
        return text if self.beatable is None else f"{text} It cannot be beaten from the usual start, in either seat."


def has_exam(game: Game) -> bool:
    return Perfect.plays(game)


def exam(game: GameSpec, agent: AgentSpec, *, positions: int = 1000, seed: int = 0) -> ExamResult:
    """Ask for a move in solved positions where a mistake is possible, spread evenly over the depths of tactic.

    The depth of a won position is the plies to the win, and of a drawn one the plies of the slowest loss on
    offer. In Reversi it is the number of empty cells.
    """
    game, positions, seed = make_game(game), _POSITIONS.parse(positions), SEED.parse(seed)
    if not has_exam(game):
        raise InputError(f"{game_spec(game)} has no exam; tictactoe, duel and reversi do")
    assert isinstance(game, BoardGame)
    with opened_agents(game, [agent]) as (candidate,):
        solver, rng = Perfect(game), np.random.default_rng(seed)
        games, rows = _random_positions(game, positions, rng, candidate)
        moves = solver.move_values(games.states[rows])
        outcomes = np.where(moves.legal, np.sign(moves.values), -2)
        wrong = outcomes < outcomes.max(axis=1, keepdims=True)
        depths = _depths(game, games.states[rows], moves, wrong)
        chosen = _spread_over(depths, np.flatnonzero((wrong & moves.legal).any(axis=1)), positions)

        actions = candidate.act(games, rows[chosen]) if len(chosen) else chosen
        mistaken = wrong[chosen, actions] | ~games.legal(rows[chosen], actions)
        beatable, line = find_winning_line(game, candidate, solver, seed)
    by_depth = [
        DepthResult(int(depth), int((depths[chosen] == depth).sum()), int(mistaken[depths[chosen] == depth].sum()))
        for depth in np.unique(depths[chosen])
    ]
    mistakes, unit = int(mistaken.sum()), "empty cells" if isinstance(game, Reversi) else "plies"
    rate = mistakes / max(len(chosen), 1)
    return ExamResult(game_spec(game), candidate.name, len(chosen), mistakes, rate, unit, by_depth, beatable, line)


def _random_positions(game: BoardGame, wanted: int, rng: np.random.Generator, agent: Agent) -> tuple[Games, Array]:
    """Games after random play, and the rows of those that are unfinished and unlike the rest."""
    cells = int(np.prod(game.board_shape()))
    if isinstance(game, Reversi):  # few positions hold a choice between outcomes, but all are slow to solve
        lengths = cells - 4 - rng.integers(2, _MOST_EMPTIES, 5 * wanted, endpoint=True)
    else:
        lengths = rng.integers(_LONGEST_DUEL_WALK if isinstance(game, Duel) else cells, size=30 * wanted)
    games = Games(game, len(lengths), trails=agent.needs_trail)
    games.seed(int(rng.integers(2**53)))
    games.play_randomly(lengths)
    rows = np.flatnonzero(~games.over(games.rows))
    boards = np.delete(games.states[rows], [LAST_MOVE, PLIES_LEFT] if isinstance(game, Duel) else LAST_MOVE, axis=1)
    return games, rows[np.sort(np.unique(boards, axis=0, return_index=True)[1])]


def _depths(game: BoardGame, states: Array, moves: MoveValues, wrong: Array) -> Array:
    if isinstance(game, Reversi):
        return np.array([empty_cells(game, state) for state in states])
    best = np.arange(len(states)), moves.ranks().argmax(axis=1)
    return np.where(moves.values[best] > 0, moves.plies[best], (moves.plies * wrong).max(axis=1))


def _spread_over(depths: Array, candidates: Array, wanted: int) -> Array:
    """The first candidate of each depth, then the second of each, and so on."""
    turns = np.zeros(len(candidates), int)
    for depth in np.unique(depths[candidates]):
        turns[depths[candidates] == depth] = np.arange((depths[candidates] == depth).sum())
    return candidates[np.argsort(turns, kind="stable")[:wanted]]
