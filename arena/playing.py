"""How the games of a match are shared among threads, and timed."""

import contextlib
import time
from collections.abc import Callable, Generator
from typing import NamedTuple

import numpy as np

from bonspiel.agents import Agent
from bonspiel.agents.stopwatch import seconds_off_the_clock
from bonspiel.agents.torch_threads import one_torch_thread, single_core_threads
from bonspiel.arena.records.names import shareable_names
from bonspiel.arena.records.record import Record
from bonspiel.arena.schedule import Schedule
from bonspiel.envs.core import Batch
from bonspiel.envs.kernels import Array, Threads, check_interrupt

_LARGEST_BATCH = 512
_LEAST_PAIRS_IN_A_STAGE = 8


class Played(NamedTuple):
    """A finished game, with hashes that say which others it is like. They hold only within one process."""

    record: Record
    opening: int
    """Of the position in which the agents took over, up to symmetry."""
    start: int
    """Of that position exactly."""
    course: int
    """Of all that happened."""
    has_random_choices: bool
    """Whether an agent drew a random number."""


class _PlayedBatch(NamedTuple):
    games: dict[int, Played]  # by number
    turns: Array  # [agent] -> seconds, moves


class Referee:
    """Plays a schedule's games. The first agent is player 0 in the even ones."""

    def __init__(
        self, schedule: Schedule, agents: list[Agent], workers: int, on_progress: Callable[[int], None] | None
    ) -> None:
        self.schedule = schedule
        self.agents = agents
        self.on_progress = on_progress
        self.workers = workers if all(agent.threadsafe for agent in agents) else 1
        self._names = shareable_names(*(agent.name for agent in agents))
        self._turns = np.zeros((2, 2))

    def rounds(self, in_stages: bool) -> Generator[list[Played], None, None]:
        """The games in order, some pairs at a time. Closing this ends the play.

        With `in_stages`, a round is short, and the next does not begin before it is asked for.
        """
        games = self.schedule.games
        one_at_a_time = any(agent.plays_one_game for agent in self.agents)
        least = 1 if one_at_a_time else max(agent.least_batch for agent in self.agents)
        stage = 2 * max(least, _LEAST_PAIRS_IN_A_STAGE) if in_stages else games
        # Batches are made without regard to the workers, since a network's rounding can depend on its batch.
        size = 1 if one_at_a_time else min(max(stage // 8, least), _LARGEST_BATCH)
        with one_torch_thread():
            for agent in self.agents:
                agent.prepare()
        with one_torch_thread(), contextlib.closing(single_core_threads(self.workers)) as threads:
            for first in range(0, games, stage):
                numbers = np.arange(first, min(first + stage, games))
                with contextlib.closing(self._blocks(threads, numbers, size)) as blocks:
                    if in_stages:
                        yield [played for block in blocks for played in block]
                    else:
                        yield from blocks

    def _blocks(self, threads: Threads, numbers: Array, size: int) -> Generator[list[Played], None, None]:
        """A block is `size` pairs, played as one batch for each seating."""
        blocks = [numbers[at : at + 2 * size] for at in range(0, len(numbers), 2 * size)]
        batches = [block[seat::2] for block in blocks for seat in (0, 1) if seat < len(block)]
        with threads.started(self._play, batches) as results:
            for block in blocks:
                played: dict[int, Played] = {}
                while len(played) < len(block):
                    batch = next(results)
                    played |= batch.games
                    self._turns += batch.turns
                yield [played[number] for number in block.tolist()]

    def seconds_per_move(self) -> tuple[float, float]:
        seconds, moves = self._turns.T
        first, second = (seconds / moves.clip(min=1)).tolist()
        return first, second

    def _play(self, numbers: Array) -> _PlayedBatch:
        games = self.schedule.open(numbers)
        opening_lengths = [len(trail.moves) for trail in games.trails]
        openings = self.schedule.position_keys(games)
        starts = [hash(state.tobytes()) for state in games.states]
        unused_choices = games.choice.copy()

        sessions = [agent.new_session() for agent in self.agents]
        order = (1, 0) if numbers[0] % 2 else (0, 1)
        turns = np.zeros((2, 2))
        while len(rows := games.unfinished()):
            check_interrupt()
            movers = games.movers(rows)
            for seat, which in enumerate(order):
                due = rows[movers == seat]
                if len(due):
                    actions, seconds = _timed_turn(sessions[which], games, due)
                    turns[which] += seconds, len(due)
                    games.play(due, actions, by_caller=False)
            if self.on_progress:
                self.on_progress(int(games.over(rows).sum()))

        names = self._names[order[0]], self._names[order[1]]
        played = {}
        for row, number in enumerate(numbers.tolist()):
            record = Record.of(games, row, names, self.schedule.seeds[number], opening_lengths[row])
            own_moves = repr(games.trails[row].moves[opening_lengths[row] :])
            course = hash((starts[row], own_moves, games.states[row].tobytes()))
            has_random_choices = bool(games.choice[row, 0] != unused_choices[row, 0])
            played[number] = Played(record, openings[row], starts[row], course, has_random_choices)
        return _PlayedBatch(played, turns)


def _timed_turn(agent: Agent, games: Batch, rows: Array) -> tuple[Array, float]:
    excused_before = seconds_off_the_clock()
    started = time.perf_counter()
    actions = agent.act(games, rows)
    elapsed = time.perf_counter() - started
    return actions, elapsed - (seconds_off_the_clock() - excused_before)
