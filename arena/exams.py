"""Mistakes counted against the exact solution."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bonspiel.agents import Agent, AgentSpec, Solver
from bonspiel.agents.profile import has_solver, solver_class
from bonspiel.arena.best_response import find_winning_line
from bonspiel.arena.matches import SEED, opened_agents
from bonspiel.arena.tables import Table, Tabular
from bonspiel.envs.core import Array, Batch, BoardGame, GameSpec, InputError, Option, Range, game_spec, make_game

_POSITIONS = Option("positions", int, 1000, Range(1, 10_000))


@dataclass(frozen=True)
class DepthResult:
    depth: int
    positions: int
    mistakes: int


@dataclass(frozen=True)
class ExamResult(Tabular):
    """An agent's mistakes, in all and by depth."""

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

    def table(self) -> Table:
        rows = [(each.depth, each.positions, each.mistakes) for each in self.by_depth]
        return Table((self.depth_unit.capitalize(), "Positions", "Mistakes"), rows, notes=[self.verdict()])

    def verdict(self) -> str:
        share = f"{self.mistakes} of {self.positions} positions ({self.mistake_rate:.1%})"
        text = f"It threw away a win or a draw in {share}."
        if self.line:
            return f"{text} It can be beaten: {' '.join(self.line)}"
        return text if self.beatable is None else f"{text} It cannot be beaten from the usual start, in either seat."


def exam(game: GameSpec, agent: AgentSpec, *, positions: int = 1000, seed: int = 0) -> ExamResult:
    """Ask for a move in solved positions where a mistake is possible, spread evenly over the depths of tactic.

    The game's solver says what a depth is: see `Solver.exam_depths`.
    """
    game = make_game(game)
    positions = _POSITIONS.parse(positions)
    seed = SEED.parse(seed)
    if game.has_chance:
        raise InputError(f"{game_spec(game)} has no exam, since it has luck and no move in it can be proved wrong")
    if not has_solver(game):
        raise InputError(f"{game_spec(game)} has no exam, since no solver takes it on; try a smaller board")
    assert isinstance(game, BoardGame)
    with opened_agents(game, [agent]) as (candidate,):
        solver = solver_class(game)(game)
        rng = np.random.default_rng(seed)
        games, rows = _random_positions(solver, positions, rng, candidate)
        moves = solver.move_values(games.states[rows])
        outcomes = np.where(moves.legal, np.sign(moves.values), -2)
        wrong = outcomes < outcomes.max(axis=1, keepdims=True)
        depths = solver.exam_depths(games.states[rows], moves)
        chosen = _spread_over(depths, np.flatnonzero((wrong & moves.legal).any(axis=1)), positions)

        actions = candidate.act(games, rows[chosen]) if len(chosen) else chosen
        mistaken = wrong[chosen, actions] | ~games.legal(rows[chosen], actions)
        beatable, line = find_winning_line(candidate, solver, seed)
    by_depth = [
        DepthResult(int(depth), int((depths[chosen] == depth).sum()), int(mistaken[depths[chosen] == depth].sum()))
        for depth in np.unique(depths[chosen])
    ]
    mistakes = int(mistaken.sum())
    unit = solver.depth_unit
    rate = mistakes / max(len(chosen), 1)
    return ExamResult(game_spec(game), candidate.name, len(chosen), mistakes, rate, unit, by_depth, beatable, line)


def _random_positions(solver: Solver, wanted: int, rng: np.random.Generator, agent: Agent) -> tuple[Batch, Array]:
    """Games after random play, and the rows of those that are unfinished and unlike the rest."""
    lengths = solver.exam_plies(wanted, rng)
    games = Batch(solver.game, len(lengths), trails=agent.needs_trail or agent.reads_trail)
    games.seed(int(rng.integers(2**53)))
    games.play_randomly(lengths)
    rows = games.unfinished()
    boards = np.delete(games.states[rows], solver.ignored_entries, axis=1)
    _, first_of_each = np.unique(boards, axis=0, return_index=True)
    return games, rows[np.sort(first_of_each)]


def _spread_over(depths: Array, candidates: Array, wanted: int) -> Array:
    """The first candidate of each depth, then the second of each, and so on."""
    turns = np.zeros(len(candidates), int)
    for depth in np.unique(depths[candidates]):
        turns[depths[candidates] == depth] = np.arange((depths[candidates] == depth).sum())
    return candidates[np.argsort(turns, kind="stable")[:wanted]]
