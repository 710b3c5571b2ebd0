"""What the games of a match show: an interval for the score, and a test that stops the match early.

Games that share an opening are not independent, and between deterministic agents they are the very same game. So
both measures count the games as fewer, by the *design effect* of cluster sampling: the ratio of the score's variance
when whole openings are the units to its variance when pairs of games are.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

Z_95 = NormalDist().inv_cdf(0.975)
ELO_PER_LOGIT = 400 / math.log(10)
UNDECIDED = "undecided"
PRIOR_GAMES = 8
"""Few games, or few upsets, say little about the noise. So it is measured as if this many coin tosses came too."""
PRIOR_SQUARES = PRIOR_GAMES * 0.25
_SPRT_BOUND = math.log(0.95 / 0.05)
"""Wald's bound on the log likelihood ratio, for errors of 5% each way."""


@dataclass(frozen=True)
class Sprt:
    """A sequential probability ratio test of "no stronger" against "`elo` stronger". It errs on either in 5%."""

    elo: float
    log_likelihood_ratio: float
    verdict: str
    """stronger, not stronger, or undecided."""

    def sentence(self, agent: str) -> str:
        found = "the games ran out first" if self.verdict == UNDECIDED else f"{agent} is {self.verdict}"
        figures = f"LLR {self.log_likelihood_ratio:.2f}, bounds ±{_SPRT_BOUND:.2f}"
        return f"SPRT of 0 against {self.elo:g} Elo: {found} ({figures})"


class _SquaredErrors:
    """The sum over groups of games of (points - mean * games) ** 2, for a mean that is known only later."""

    def __init__(self) -> None:
        self._points_squared = 0.0
        self._points_by_games = 0.0
        self._games_squared = 0.0

    def add(self, points: float, games: int, times: int = 1) -> None:
        self._points_squared += times * points**2
        self._points_by_games += times * points * games
        self._games_squared += times * games**2

    def about(self, mean: float) -> float:
        return max(0.0, self._points_squared - 2 * mean * self._points_by_games + mean**2 * self._games_squared)


class Evidence:
    """One agent's results so far. It keeps running sums, so that a look costs the same after any number of games."""

    def __init__(self) -> None:
        self.games = 0
        self._points = 0.0
        self._courses: set[Hashable] = set()
        self._openings: dict[Hashable, tuple[float, int]] = {}  # the points and the games of each
        self._by_pair = _SquaredErrors()
        self._by_opening = _SquaredErrors()

    def add_pair(self, opening: Hashable, scores: Sequence[float], courses: Sequence[Hashable], seat: int = 0) -> None:
        """An opening's game from each seat, or from `seat` alone. Identical games have equal `courses`."""
        points = sum(scores)
        games = len(scores)
        self.games += games
        self._points += points
        self._courses.update(enumerate(courses, seat))
        self._by_pair.add(points, games)

        earlier_points, earlier_games = self._openings.get(opening, (0.0, 0))
        self._openings[opening] = earlier_points + points, earlier_games + games
        self._by_opening.add(earlier_points, earlier_games, times=-1)
        self._by_opening.add(*self._openings[opening])

    @property
    def score(self) -> float:
        return self._points / self.games

    @property
    def distinct_games(self) -> int:
        return len(self._courses)

    def design_effect(self) -> float:
        """The games that it takes to learn as much as from one with a new opening. It is n if each is played n times.

        The prior's games are taken to repeat as the real ones do. That settles it where all pairs end alike.
        """
        repeats = self.games / self.distinct_games
        by_opening = self._by_opening.about(self.score) + PRIOR_SQUARES * repeats
        by_pair = self._by_pair.about(self.score) + PRIOR_SQUARES
        return max(1.0, by_opening / by_pair)

    def _independent(self) -> tuple[float, float]:
        """The games, and the squared errors of their pairs, of a match that shows as much with no opening repeated."""
        effect = self.design_effect()
        return self.games / effect, self._by_pair.about(self.score) / effect

    def interval(self) -> tuple[float, float]:
        """A 95% interval for the score: Wilson's, for the number of coin tosses that would be as noisy as these games.

        Draws and lopsided openings lower the noise, and twin games raise it.
        """
        mean = self.score
        games, squares = self._independent()
        coin_variance = mean * (1 - mean)
        tosses = games * (games * coin_variance + PRIOR_SQUARES) / (squares + PRIOR_SQUARES)
        spread = Z_95**2 / tosses
        centre = (mean + spread / 2) / (1 + spread)
        half_width = math.sqrt(spread * coin_variance + spread**2 / 4) / (1 + spread)
        return max(0.0, min(mean, centre - half_width)), min(1.0, max(mean, centre + half_width))

    def sprt(self, elo: float) -> Sprt:
        """Test the games so far, by the normal approximation to the score."""
        gain = math.tanh(elo / ELO_PER_LOGIT / 2) / 2
        games, squares = self._independent()
        variance = (squares + PRIOR_SQUARES) / (games + PRIOR_GAMES)
        ratio = gain * games * (self.score - 0.5 - gain / 2) / variance
        if abs(ratio) < _SPRT_BOUND:
            return Sprt(elo, ratio, UNDECIDED)
        return Sprt(elo, ratio, "stronger" if ratio > 0 else "not stronger")
