"""How the games of a match are shared among threads, and timed."""

import contextlib
import threading
import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bonspiel.agents import Agent
from bonspiel.agents.stopwatch import seconds_off_the_clock
from bonspiel.agents.torch_threads import one_torch_thread, single_core_threads
from bonspiel.arena.failures import Failures
from bonspiel.arena.records.journal import Journal
from bonspiel.arena.records.record import Record, Replay
from bonspiel.arena.schedule import Schedule
from bonspiel.envs.core import Batch
from bonspiel.envs.kernels import Array, Threads, check_interrupt

_LARGEST_BATCH = 512
_LEAST_PAIRS_IN_A_STAGE = 8
_TRIES_OF_A_GAME = 3
"""A game in which a player's own code fails is begun so many times, and then left unplayed."""


class Played(NamedTuple):
    """A finished game, with hashes that say which others it is like. They hold only within one process."""

    number: int
    """Its place in the schedule."""
    record: Record
    opening: int
    """Of the position in which the agents took over, up to symmetry."""
    start: int
    """Of that position exactly."""
    course: int
    """Of all that happened."""
    has_random_choices: bool
    """Whether an agent drew a random number."""


class _Openings:
    """The games of a batch before the agents take over."""

    def __init__(self, schedule: Schedule, games: Batch) -> None:
        self.lengths = [len(trail.moves) for trail in games.trails]
        self._keys = schedule.position_keys(games)
        self._starts = [hash(state.tobytes()) for state in games.states]

    def played(self, row: int, number: int, record: Record, last_state: Array, has_random_choices: bool) -> Played:
        own_moves = repr(record.moves[record.opening :])
        course = hash((self._starts[row], own_moves, last_state.tobytes()))
        return Played(number, record, self._keys[row], self._starts[row], course, has_random_choices)


class _PlayedBatch(NamedTuple):
    games: list[Played]
    turns: Array  # [agent] -> seconds, moves


class Referee:
    """Plays a schedule's games. The first agent is player 0 in the even ones. `names` are the agents' in records."""

    def __init__(
        self,
        schedule: Schedule,
        agents: Sequence[Agent],
        names: Sequence[str],
        journal: Journal,
        workers: int,
        on_progress: Callable[[int], None] | None,
    ) -> None:
        self.schedule = schedule
        self.agents = agents
        self.on_progress = on_progress
        self._names = names
        self._journal = journal
        self._resumed = self._resumed_games(journal.claim(schedule.seeds))
        self._turns = np.zeros((2, 2))
        # A player that we wait for gets a game, and a thread, for each of its calls. Its opponent keeps its own limit.
        limits = [agent.calls_at_once or (workers if agent.threadsafe else 1) for agent in agents]
        self._calls_at_once = max(agent.calls_at_once for agent in agents)
        self._thread_count = self._calls_at_once or min(limits)
        self._gates = [threading.Semaphore(limit) for limit in limits]
        self.failures = Failures(_TRIES_OF_A_GAME, self._calls_at_once)

    def _seating(self, number: int) -> tuple[str, str]:
        first, second = self._names
        return (second, first) if number % 2 else (first, second)

    def _resumed_games(self, stored: dict[int, Replay]) -> dict[int, Played]:
        if not stored:
            return {}
        games = self.schedule.open(np.array(list(stored)))
        openings = _Openings(self.schedule, games)
        resumed = {}
        for row, (number, replay) in enumerate(stored.items()):
            begun = Record.of(games, row, self._seating(number), self.schedule.seeds[number], openings.lengths[row])
            self._journal.check_goes_on_from(begun, replay.record)
            record = replace(replay.record, players=begun.players)
            resumed[number] = openings.played(row, number, record, replay.states[-1], has_random_choices=False)
        return resumed

    def rounds(self, in_stages: bool) -> Generator[list[Played], None, None]:
        """The games in order, some pairs at a time, without those that are left unplayed. Closing this ends the play.

        With `in_stages`, a round is short, and the next does not begin before it is asked for.
        """
        games = self.schedule.games
        one_at_a_time = any(agent.plays_one_game for agent in self.agents)
        least = 1 if one_at_a_time else max(agent.least_batch for agent in self.agents)
        stage = 2 * max(least, self._calls_at_once, _LEAST_PAIRS_IN_A_STAGE) if in_stages else games
        # Batches are made without regard to the workers, since a network's rounding can depend on its batch.
        size = 1 if one_at_a_time else min(max(stage // 8, least), _LARGEST_BATCH)
        if self.on_progress and self._resumed:
            self.on_progress(len(self._resumed))
        with one_torch_thread():
            for agent in self.agents:
                agent.prepare()
        with one_torch_thread(), contextlib.closing(single_core_threads(self._thread_count)) as threads:
            for first in range(0, games, stage):
                numbers = range(first, min(first + stage, games))
                with contextlib.closing(self._blocks(threads, numbers, size)) as blocks:
                    if in_stages:
                        yield [played for block in blocks for played in block]
                    else:
                        yield from blocks

    def _blocks(self, threads: Threads, numbers: range, size: int) -> Generator[list[Played], None, None]:
        """A block is `size` pairs, played as one batch for each seating."""
        blocks = [numbers[at : at + 2 * size] for at in range(0, len(numbers), 2 * size)]
        batches = [block[seat::2] for block in blocks for seat in (0, 1)]
        with threads.started(self._complete, batches) as results:
            for _ in blocks:
                first, second = next(results), next(results)
                self._turns += first.turns + second.turns
                yield sorted(first.games + second.games, key=lambda played: played.number)

    def seconds_per_move(self) -> tuple[float, float]:
        seconds, moves = self._turns.T
        first, second = (seconds / moves.clip(min=1)).tolist()
        return first, second

    def _complete(self, numbers: range) -> _PlayedBatch:
        """Play those of some games that were not resumed."""
        resumed = [self._resumed[number] for number in numbers if number in self._resumed]
        missing = [number for number in numbers if number not in self._resumed]
        if resumed:
            self.failures.note_earlier_success()
        new = self.failures.attempt(partial(self._play, missing)) if missing else None
        return _PlayedBatch(resumed + new.games, new.turns) if new else _PlayedBatch(resumed, np.zeros((2, 2)))

    def _play(self, numbers: list[int]) -> _PlayedBatch:
        games = self.schedule.open(np.array(numbers))
        openings = _Openings(self.schedule, games)
        unused_choices = games.choice.copy()
        sessions = [agent.new_session() for agent in self.agents]
        order = (1, 0) if numbers[0] % 2 else (0, 1)
        names = self._seating(numbers[0])

        def finished(row: int) -> Played:
            record = Record.of(games, row, names, self.schedule.seeds[numbers[row]], openings.lengths[row])
            has_random_choices = bool(games.choice[row, 0] != unused_choices[row, 0])
            return openings.played(row, numbers[row], record, games.states[row], has_random_choices)

        batch = _PlayedBatch([], np.zeros((2, 2)))
        while len(rows := games.unfinished()):
            movers = games.movers(rows)
            for seat, which in enumerate(order):
                due = rows[movers == seat]
                if len(due):
                    with self._gates[which]:
                        check_interrupt()
                        actions, seconds = _timed_turn(sessions[which], games, due)
                    batch.turns[which] += seconds, len(due)
                    games.play(due, actions, by_caller=False)
            ended = [finished(row) for row in rows[games.over(rows)].tolist()]
            batch.games.extend(ended)
            if ended:
                self._journal.add([each.record for each in ended])
            if self.on_progress:
                self.on_progress(len(ended))
        return batch


def _timed_turn(agent: Agent, games: Batch, rows: Array) -> tuple[Array, float]:
    excused_before = seconds_off_the_clock()
    started = time.perf_counter()
    actions = agent.act(games, rows)
    elapsed = time.perf_counter() - started
    return actions, elapsed - (seconds_off_the_clock() - excused_before)
