"""When a match can only repeat itself: its agents answer each opening with one game, and no new opening is to come."""

from collections.abc import Sequence

from bonspiel.agents import Agent
from bonspiel.arena.playing import Played
from bonspiel.arena.schedule import Schedule

_REPLAYS_AS_PROOF = 32
"""An engine or a function does not say whether it is deterministic. It counts as such after this many exact replays."""


class RepeatWatch:
    def __init__(self, schedule: Schedule, agents: Sequence[Agent]) -> None:
        self._schedule = schedule
        is_declared = all(agent.deterministic for agent in agents) and not schedule.game.has_chance
        # Random openings meet again by accident, and a match should not lose its last pair to that.
        self._replays_needed = 0 if is_declared and not schedule.random_plies else _REPLAYS_AS_PROOF
        self._courses: dict[tuple[int, int], int] = {}  # by seating and start
        self._games = 0
        self._replays_in_a_row = 0
        self._can_vary = False

    def add(self, games: Sequence[Played]) -> None:
        for played in games:
            if played.number != self._games:  # a game was left unplayed, and its opening may yet come again
                self._can_vary = True
            key = played.number % 2, played.start
            self._games += 1
            self._replays_in_a_row = self._replays_in_a_row + 1 if key in self._courses else 0
            first_course = self._courses.setdefault(key, played.course)
            if played.has_random_choices or played.course != first_course:
                self._can_vary = True

    def only_repeats_remain(self) -> bool:
        if self._can_vary or self._replays_in_a_row < self._replays_needed:
            return False
        return self._games >= self._schedule.games_with_every_opening
