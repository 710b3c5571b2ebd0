"""Does Gomoku's expert prove every win by a chain of fours? The puzzles come from games, by a plain solver.

That solver shares only the game's rules with the expert.
"""

import contextlib
import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from bonspiel.agents import make_agent
from bonspiel.arena import match
from bonspiel.envs import make_game
from bonspiel.envs.core import MOVER, RESULT, Array, Batch, sign_of
from bonspiel.envs.core.lines import CELLS
from bonspiel.envs.gomoku.rules import Gomoku
from bonspiel.envs.gomoku.threats import windows_of
from bonspiel.envs.kernels import cached, kernel

GAMES = [f"gomoku:size=15{rule}" for rule in ("", ",exact=true", ",renju=true")]
MOST_FOURS = 15
MOST_POSITIONS = 1000
"""A position is left out if the plain solver must look at more."""


@kernel
def _makes_line(game: Gomoku, state: Array, cell: int, player: int) -> bool:
    return game.makes_line(state, cell, player + 1)


@kernel
def _forbids(game: Gomoku, state: Array, cell: int, player: int) -> bool:
    return game.forbids(state, cell, player)


@cached
def _gaps(cells: Array, windows: Array, player: int, lacking: int) -> Array:
    is_gap = np.zeros(len(cells), np.bool_)
    for window in range(len(windows)):
        own = empty = 0
        for place in range(5):
            own += cells[windows[window, place]] == player + 1
            empty += cells[windows[window, place]] == 0
        if empty == lacking and own + empty == 5:
            for cell in windows[window]:
                is_gap[cell] = cells[cell] == 0
    return np.flatnonzero(is_gap)


class TooHardError(Exception):
    pass


class PlainSolver:
    def __init__(self, game: Gomoku, state: Array, most_positions: float = math.inf) -> None:
        self.most_positions = most_positions
        self.game = game
        self.state = state.copy()
        self.cells = self.state[CELLS:]
        self.windows = windows_of(game.size, game.connect).cells
        self.attacker = int(state[MOVER])
        self.failures: dict[bytes, int] = {}
        """For a position, the most fours that were not enough."""

    def gaps(self, player: int, lacking: int) -> list[int]:
        """The empty cells of the player's windows that lack so many stones."""
        return _gaps(self.cells, self.windows, player, lacking).tolist()

    def wins(self, player: int) -> list[int]:
        return [cell for cell in self.gaps(player, 1) if _makes_line(self.game, self.state, cell, player)]

    def has_chain(self, fours: int) -> bool:
        """Whether the attacker, who is to move, wins with at most so many."""
        if self.wins(self.attacker):
            return True
        key = self.cells.tobytes()
        threats = self.wins(1 - self.attacker)
        if self.failures.get(key, 0) >= fours or len(threats) > 1:
            return False
        if any(self.begins_chain(cell, fours) for cell in threats or self.gaps(self.attacker, 2)):
            return True
        self.failures[key] = fours
        if len(self.failures) > self.most_positions:
            raise TooHardError
        return False

    def begins_chain(self, cell: int, fours: int) -> bool:
        if _forbids(self.game, self.state, cell, self.attacker):
            return False
        self.cells[cell] = self.attacker + 1
        wins = self.wins(self.attacker)
        is_won = len(wins) > 1 or (len(wins) == 1 and _forbids(self.game, self.state, wins[0], 1 - self.attacker))
        if len(wins) == 1 and not is_won:
            self.cells[wins[0]] = 2 - self.attacker
            is_won = self.has_chain(fours - 1)
            self.cells[wins[0]] = 0
        self.cells[cell] = 0
        return is_won


class Puzzle(NamedTuple):
    fours: int
    """Of its shortest chain."""
    state: Array


def puzzles(spec: str, games: int, count: int) -> list[Puzzle]:
    """The longest that arise when one to three random moves are made in a long game."""
    game = make_game(spec)
    records = match(game, "expert:nodes=200", "expert:nodes=250", games=games, openings="balanced", workers=1).records
    blunders = Batch.holding(game, np.concatenate([record.replay().states[30:-1] for record in records]), seed=0)
    blunders.play_randomly(1 + blunders.rows % 3)
    found = []
    for state in blunders.states[blunders.unfinished()]:
        solver = PlainSolver(game, state, MOST_POSITIONS)
        with contextlib.suppress(TooHardError):
            if solver.has_chain(MOST_FOURS):
                found.append(Puzzle(next(filter(solver.has_chain, range(MOST_FOURS + 1))), state))
    return sorted(found, key=lambda puzzle: -puzzle.fours)[:count]


def verdict(spec: str, puzzle: Puzzle) -> str:
    """The expert may find a win that begins with a three. That one must then be won against its own defence."""
    expert = make_agent("expert", spec)
    games = Batch.holding(expert.game, puzzle.state[None].copy())
    analysis = expert.analyse(games, 0)
    if not analysis.plies or analysis.value != 1:
        return "missed"
    if PlainSolver(expert.game, puzzle.state).begins_chain(analysis.best, (analysis.plies - 1) // 2):
        return "proved, and the plain solver agrees"
    while not games.over(games.rows)[0]:
        games.play(games.rows, expert.act(games, games.rows))
    is_won = games.states[0, RESULT] == sign_of(puzzle.state[MOVER])
    return "proved by other threats, and won" if is_won else "falsely proved"


def main() -> None:
    for spec in GAMES:
        found = puzzles(spec, games=400, count=100)
        print(f"{spec}, by the number of fours: {dict(sorted(Counter(each.fours for each in found).items()))}")
        print(f"  {dict(Counter(verdict(spec, puzzle) for puzzle in found))}", flush=True)


if __name__ == "__main__":
    main()
