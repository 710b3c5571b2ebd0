"""The games of a match: how they start, and how they are shared among threads and timed."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from bonspiel.agents import Agent
from bonspiel.arena.profile import ArenaProfile
from bonspiel.arena.records.files import read_starts
from bonspiel.arena.records.record import Record
from bonspiel.envs.core import Batch, Game, InputError, Start, game_spec
from bonspiel.envs.core.batch import OPENING_PLIES
from bonspiel.envs.kernels import Array, Purpose, Threads, check_interrupt, reseed

BALANCED = "balanced"
_LARGEST_BATCH, _LEAST_PAIRS_IN_A_STAGE = 512, 8


def _openings_file(game: Game, given: str | Path) -> str | Path:
    if not isinstance(given, str) or given.strip().lower() != BALANCED:
        return given
    if not (file := ArenaProfile.own(game).balanced_openings()).is_file():
        shipped = ", ".join(sorted(each.stem.replace(",", ":", 1) for each in file.parent.glob("*.txt")))
        raise InputError(f"there are no balanced openings for {game_spec(game)}, but only for {shipped}")
    return file


class Schedule:
    """The opening and the seed of every game."""

    def __init__(self, game: Game, games: int, seed: int, plies: int | None, file: str | Path | None) -> None:
        self.game, self.games, self.opening_lengths = game, games, np.zeros(games, int)
        rng = np.random.default_rng(seed)
        self.seeds, self.opening_seeds = rng.integers(2**53, size=(2, games)).tolist()
        default_plies = game.match_opening_plies if file is None else 0
        plies = OPENING_PLIES.parse(default_plies if plies is None else plies)
        starts = [Start(game.start())] if file is None else read_starts(game, _openings_file(game, file))
        self.starts = [Start(starts[i].state, plies, starts[i].trail) for i in rng.permutation(len(starts))]

    def open(self, numbers: Array) -> Batch:
        games = Batch(self.game, len(numbers), trails=True)
        games.seed([self.seeds[number] for number in numbers])
        choice = games.choice.copy()
        reseed(games.choice, [self.opening_seeds[number // 2] for number in numbers], Purpose.CHOICE)
        chosen = numbers // 2 % len(self.starts)
        for start in np.unique(chosen):
            games.restart(np.flatnonzero(chosen == start), self.starts[start])
        games.choice, self.opening_lengths[numbers] = choice, [len(trail.moves) for trail in games.trails]
        return games


class Referee:
    """Plays a schedule's games. The first agent is player 0 in the even ones."""

    def __init__(
        self, schedule: Schedule, agents: list[Agent], workers: int, on_progress: Callable[[int], None] | None
    ) -> None:
        self.schedule, self.agents, self.on_progress = schedule, agents, on_progress
        self.workers = workers if all(agent.threadsafe for agent in agents) else 1
        self._records: dict[int, Record] = {}
        self._turns: list[Array] = []

    def rounds(self, in_stages: bool) -> Iterator[list[Record]]:
        """All the games so far, after each stage of some pairs, or just once at the end."""
        games, cores = self.schedule.games, [agent.core() for agent in self.agents]
        one_at_a_time = any(core.plays_one_game for core in cores)
        least = 1 if one_at_a_time else max(core.least_batch for core in cores)
        stage = 2 * max(least, _LEAST_PAIRS_IN_A_STAGE) if in_stages else games
        # Batches are made without regard to the workers, since a network's rounding can depend on its batch.
        size = 1 if one_at_a_time else min(max(stage // 8, least), _LARGEST_BATCH)
        with _one_torch_thread():
            for agent in self.agents:
                agent.prepare()
        for first in range(0, games, stage):
            seats = (np.arange(first + seat, min(first + stage, games), 2) for seat in (0, 1))
            batches = [numbers[at : at + size] for numbers in seats for at in range(0, len(numbers), size)]
            # Threads are enough: kernels, torch and waiting for an engine all release the interpreter's lock.
            with _one_torch_thread(), contextlib.closing(Threads(self.workers)) as threads:
                self._turns += threads.map(self._play, batches)
            yield [self._records[number] for number in range(len(self._records))]

    def seconds_per_move(self) -> tuple[float, float]:
        seconds, moves = np.sum(self._turns, axis=0).T
        first, second = (seconds / moves.clip(min=1)).tolist()
        return first, second

    def _play(self, numbers: Array) -> Array:
        """Returns each agent's seconds and moves."""
        games, order, turns = self.schedule.open(numbers), (1, 0) if numbers[0] % 2 else (0, 1), np.zeros((2, 2))
        while len(rows := games.unfinished()):
            check_interrupt()
            movers = games.movers(rows)
            for seat, which in enumerate(order):
                if len(due := rows[movers == seat]):
                    started, actions = time.perf_counter(), self.agents[which].act(games, due)
                    turns[which] += time.perf_counter() - started, len(due)
                    games.play(due, actions, by_caller=False)
            if self.on_progress:
                self.on_progress(int(games.over(rows).sum()))
        names = self.agents[order[0]].name, self.agents[order[1]].name
        for row, number in enumerate(numbers):
            self._records[number] = Record.of(games, row, names, self.schedule.seeds[number])
        return turns


@contextlib.contextmanager
def _one_torch_thread() -> Iterator[None]:
    torch = sys.modules.get("torch")
    threads = torch.get_num_threads() if torch else 0
    try:
        if torch:
            torch.set_num_threads(1)
        yield
    finally:
        if torch:
            torch.set_num_threads(threads)
