"""The positions of an exam, with their right moves."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bonspiel.agents import Solver
from bonspiel.agents.profile import has_solver, solver_class
from bonspiel.arena.matches import SEED
from bonspiel.envs.core import (
    Array,
    Batch,
    BoardGame,
    Game,
    GameSpec,
    InputError,
    Option,
    Range,
    State,
    game_spec,
    make_game,
    prompt_for,
)
from bonspiel.storage.output_files import as_json_lines, check_outputs, write_file

POSITIONS = Option("positions", int, 1000, Range(1, 10_000))
_RESULT_NAMES = {1: "win", 0: "draw", -1: "loss"}
_ILLEGAL = -2
"""The outcome of an illegal move, which is worse than any other."""


class Questions(NamedTuple):
    games: Batch
    rows: Array
    """The games that are asked about. The other arrays have a row for each of these."""
    outcomes: Array
    """For each action, the mover's result with perfect play after it."""
    depths: Array

    def is_right(self) -> Array:
        """For each action, whether it keeps the best result."""
        return self.outcomes == self.outcomes.max(axis=1, keepdims=True)

    def as_dicts(self) -> list[dict[str, Any]]:
        """The games must have kept their trails."""
        is_right = self.is_right()
        return [self._as_dict(index, is_right[index]) for index in range(len(self.rows))]

    def _as_dict(self, index: int, is_right: Array) -> dict[str, Any]:
        state = State.of(self.games, self.rows[index])

        def named(actions: Iterable[int]) -> list[str]:
            return list(map(self.games.single.format_move, actions))

        return {
            "game": game_spec(state.game),
            "position": str(state),
            "moves": named(state.history()),
            "prompt": prompt_for(state),
            "legal_moves": named(state.legal_actions()),
            "right_moves": named(np.flatnonzero(is_right).tolist()),
            "result": _RESULT_NAMES[int(self.outcomes[index].max())],
            "depth": int(self.depths[index]),
        }


def exam_questions(
    game: GameSpec, *, positions: int = 1000, seed: int = 0, out: str | Path | None = None
) -> list[dict[str, Any]]:
    """The positions that `exam` asks about, each with its prompt and its right moves. `out` gets them as JSON lines."""
    positions = POSITIONS.parse(positions)
    seed = SEED.parse(seed)
    check_outputs([out], [])
    questions = set_questions(examiner_for(make_game(game)), positions, seed, trails=True).as_dicts()
    if out is not None:
        write_file(Path(out), as_json_lines(questions))
    return questions


def examiner_for(game: Game) -> Solver:
    if game.has_chance:
        raise InputError(f"{game_spec(game)} has no exam, since it has luck and no move in it can be proved wrong")
    if not has_solver(game):
        raise InputError(f"{game_spec(game)} has no exam, since no solver takes it on; try a smaller board")
    assert isinstance(game, BoardGame)
    return solver_class(game)(game)


def set_questions(solver: Solver, count: int, seed: int, trails: bool) -> Questions:
    """Solved positions where a mistake is possible, spread evenly over the depths of `Solver.exam_depths`."""
    games, rows = _random_positions(solver, count, np.random.default_rng(seed), trails)
    moves = solver.move_values(games.states[rows])
    outcomes = np.where(moves.legal, np.sign(moves.values), _ILLEGAL)
    is_wrong = moves.legal & (outcomes < outcomes.max(axis=1, keepdims=True))
    depths = solver.exam_depths(games.states[rows], moves)
    chosen = _spread_over(depths, np.flatnonzero(is_wrong.any(axis=1)), count)
    return Questions(games, rows[chosen], outcomes[chosen], depths[chosen])


def _random_positions(solver: Solver, wanted: int, rng: np.random.Generator, trails: bool) -> tuple[Batch, Array]:
    """Games after random play, and the rows of those that are unfinished and unlike the rest."""
    lengths = solver.exam_plies(wanted, rng)
    games = Batch(solver.game, len(lengths), trails=trails)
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
