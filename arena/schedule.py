"""How the games of a match start."""

import functools
from pathlib import Path

import numpy as np

from bonspiel.arena.profile import ArenaProfile
from bonspiel.arena.records.files import read_starts
from bonspiel.envs.core import Batch, BoardGame, Game, InputError, Permutations, Start, game_spec
from bonspiel.envs.core.batch import OPENING_PLIES
from bonspiel.envs.kernels import Array, Purpose, reseed

BALANCED = "balanced"
_PAIRS_AT_ONCE = 4096
"""Openings are compared in batches of this many, which bounds the memory that a long match needs."""


def _openings_file(game: Game, given: str | Path) -> str | Path:
    if not isinstance(given, str) or given.strip().lower() != BALANCED:
        return given
    file = ArenaProfile.own(game).balanced_openings()
    if not file.is_file():
        shipped = ", ".join(sorted(each.stem.replace(",", ":", 1) for each in file.parent.glob("*.txt")))
        raise InputError(f"there are no balanced openings for {game_spec(game)}, but only for {shipped}")
    return file


class Schedule:
    """The opening and the seed of every game. Games 2k and 2k + 1 are a pair, and share their opening."""

    def __init__(self, game: Game, games: int, seed: int, plies: int | None, file: str | Path | None) -> None:
        self.game = game
        self.games = games
        self._symmetries = game.symmetries() if isinstance(game, BoardGame) else None
        rng = np.random.default_rng(seed)
        self.seeds, self.opening_seeds = rng.integers(2**53, size=(2, games)).tolist()
        default_plies = game.match_opening_plies if file is None else 0
        self.random_plies = OPENING_PLIES.parse(default_plies if plies is None else plies)
        starts = [Start(game.start())] if file is None else read_starts(game, _openings_file(game, file))
        shuffled = [starts[place] for place in rng.permutation(len(starts))]
        self.starts = [Start(start.state, self.random_plies, start.trail) for start in shuffled]

    def open(self, numbers: Array) -> Batch:
        """The games with these numbers, after their openings."""
        games = Batch(self.game, len(numbers), trails=True)
        games.seed([self.seeds[number] for number in numbers])
        # A pair's random plies come from a seed that it shares. Afterwards each game gets its own stream back.
        choice = games.choice.copy()
        pairs = numbers // 2
        reseed(games.choice, [self.opening_seeds[pair] for pair in pairs], Purpose.CHOICE)
        chosen = pairs % len(self.starts)
        for start in np.unique(chosen):
            games.restart(np.flatnonzero(chosen == start), self.starts[start])
        games.choice = choice
        return games

    @functools.cached_property
    def games_with_every_opening(self) -> int:
        """The number of games after which no new opening comes."""
        pairs = np.arange(0, self.games, 2)
        if not self.random_plies:
            pairs = pairs[: len(self.starts)]
        first_games: dict[bytes, int] = {}
        for at in range(0, len(pairs), _PAIRS_AT_ONCE):
            numbers = pairs[at : at + _PAIRS_AT_ONCE]
            for number, state in zip(numbers.tolist(), self.open(numbers).states, strict=True):
                first_games.setdefault(state.tobytes(), number)
        return min(max(first_games.values()) + 2, self.games)

    def position_keys(self, games: Batch) -> list[int]:
        """A hash of each game's position. Mirror images share one, since agents tend to play them alike."""
        if self._symmetries is None:
            return [hash(state.tobytes()) for state in games.states]
        movers = games.movers(games.rows)
        observations, _ = games.observe(games.rows, movers)
        if isinstance(self._symmetries, Permutations):
            canonical = self._symmetries.canonical(observations)
            observations = self._symmetries.turn_observations(observations, canonical)
        return [hash((mover, seen.tobytes())) for mover, seen in zip(movers.tolist(), observations, strict=True)]
