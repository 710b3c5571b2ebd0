"""Two agents play each opening from both seats."""

import contextlib
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bonspiel.agents import Agent, AgentSpec, make_agent
from bonspiel.arena.records.files import read_starts
from bonspiel.arena.records.record import Record
from bonspiel.arena.records.writing import check_record_file, save_played
from bonspiel.arena.statistics import score_interval
from bonspiel.arena.tables import Table, Tabular
from bonspiel.envs.core import Batch, Game, GameSpec, Option, Range, Start, game_spec, make_game
from bonspiel.envs.core.batch import OPENING_PLIES
from bonspiel.envs.kernels import Array, Purpose, Threads, check_interrupt, reseed

MATCH_GAMES = Option("games", int, 200, Range(1, 1_000_000))
SEED = Option("seed", int, 0, Range(0, 2**63 - 1))
WORKERS = Option("workers", int, 1, Range(1, 256))


@dataclass(frozen=True)
class Tally:
    """For the first agent. Its losses include its forfeits, and its wins the opponent's."""

    games: int
    wins: int
    draws: int
    losses: int
    forfeits: int
    opponent_forfeits: int

    @classmethod
    def of(cls, scores: Array, forfeited: Array) -> "Tally":
        counts = scores == 1, scores == 0.5, scores == 0, forfeited & (scores == 0), forfeited & (scores == 1)
        return cls(len(scores), *(int(each.sum()) for each in counts))


@dataclass(frozen=True)
class MatchResult(Tally, Tabular):
    """A match, scored for the first agent. `interval` is the 95% interval of `score`."""

    game: str
    agents: tuple[str, str]
    score: float
    interval: tuple[float, float]
    by_seat: tuple[Tally, Tally]
    distinct_games: int
    records: list[Record] = field(repr=False)
    """The first agent is player 0 in the even ones."""
    opening_lengths: list[int] = field(default_factory=list, repr=False)
    """For each record, the moves that were its opening and not an agent's."""

    @property
    def mostly_repeats(self) -> bool:
        return self.distinct_games < self.games / 2

    def summary(self) -> dict[str, Any]:
        fields = {key: value for key, value in vars(self).items() if key not in ("records", "opening_lengths")}
        return fields | {"by_seat": [vars(seat) for seat in self.by_seat], "mostly_repeats": self.mostly_repeats}

    def table(self) -> Table:
        tallies = zip(("moving first", "moving second", "in all"), (*self.by_seat, self), strict=True)
        score = f"Score {self.score:.1%}, 95% interval {self.interval[0]:.1%} to {self.interval[1]:.1%}"
        return Table(
            ("", "Games", "Wins", "Draws", "Losses", "Own forfeits", "Opponent's forfeits"),
            [(name, t.games, t.wins, t.draws, t.losses, t.forfeits, t.opponent_forfeits) for name, t in tallies],
            f"{self.agents[0]} against {self.agents[1]} at {self.game}",
            [score, *self.caveats()],
        )

    def caveats(self) -> list[str]:
        repeats = (
            f"{' against '.join(self.agents)}: the games were mostly repeats ({self.distinct_games} distinct of "
            f"{self.games}), so the interval means little. Try more --opening-plies."
        )
        return [repeats] * self.mostly_repeats


def match(
    game: GameSpec,
    first: AgentSpec,
    second: AgentSpec,
    *,
    games: int = 200,
    seed: int = 0,
    opening_plies: int | None = None,
    openings: str | Path | None = None,
    workers: int | None = None,
    record: str | Path | None = None,
    on_progress: Callable[[int], None] | None = None,
) -> MatchResult:
    """Play a match and score it for `first`. The result depends on the seed, and never on `workers`."""
    game, games = make_game(game), MATCH_GAMES.parse(games)
    workers = WORKERS.parse(min(os.cpu_count() or 1, 256) if workers is None else workers)
    if record is not None:
        check_record_file(Path(record), game)
    with opened_agents(game, [first, second]) as agents:
        schedule = _Schedule(game, games, SEED.parse(seed), opening_plies, openings)
        records = _play_all(schedule, agents, workers if all(a.threadsafe for a in agents) else 1, on_progress)

    seats = np.arange(games) % 2
    scores = np.array([first_mover_score(each) for each in records])
    scores = np.where(seats, 1 - scores, scores)
    forfeited = np.array([each.ending == "forfeit" for each in records])
    if forfeited.any():
        warnings.warn(
            f"{forfeited.sum()} games were forfeited: an agent ignored the action mask, or an engine failed.",
            stacklevel=2,
        )
    result = MatchResult(
        **vars(Tally.of(scores, forfeited)),
        game=game_spec(game),
        agents=(agents[0].name, agents[1].name),
        score=float(scores.mean()),
        interval=score_interval(scores),
        by_seat=(Tally.of(scores[::2], forfeited[::2]), Tally.of(scores[1::2], forfeited[1::2])),
        distinct_games=len({repr((number % 2, each.position, each.moves)) for number, each in enumerate(records)}),
        records=records,
        opening_lengths=schedule.opening_lengths.tolist(),
    )
    if record is not None:
        save_played(Path(record), records, result)
    return result


def first_mover_score(record: Record) -> float:
    return 0.5 if record.winner is None else 1.0 - record.winner


@contextlib.contextmanager
def opened_agents(game: Game, specs: Sequence[AgentSpec]) -> Iterator[list[Agent]]:
    """Agents for the specs. Those that are made here are closed afterwards."""
    with contextlib.ExitStack() as stack:
        agents = []
        for spec in specs:
            agent = make_agent(spec, game)
            agents.append(agent if agent is spec else stack.enter_context(agent))
        yield agents


class _Schedule:
    """The opening and the seed of every game."""

    def __init__(self, game: Game, games: int, seed: int, plies: int | None, file: str | Path | None) -> None:
        self.game, self.games, self.opening_lengths = game, games, np.zeros(games, int)
        rng = np.random.default_rng(seed)
        self.seeds, self.opening_seeds = rng.integers(2**53, size=(2, games)).tolist()
        default_plies = game.match_opening_plies if file is None else 0
        plies = OPENING_PLIES.parse(default_plies if plies is None else plies)
        starts = [Start(game.start())] if file is None else read_starts(game, file)
        self.starts = [Start(starts[i].state, plies, starts[i].trail) for i in rng.permutation(len(starts))]

    def batches(self, least: int) -> list[Array]:
        """Split without regard to the workers, since a network's rounding can depend on its batch."""
        size = min(max(self.games // 8, least), 512)
        seats = (np.arange(seat, self.games, 2) for seat in (0, 1))
        return [numbers[at : at + size] for numbers in seats for at in range(0, len(numbers), size)]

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


def _play_all(
    schedule: _Schedule, agents: list[Agent], workers: int, on_progress: Callable[[int], None] | None
) -> list[Record]:
    records: dict[int, Record] = {}

    def play(numbers: Array) -> None:
        games, seated = schedule.open(numbers), agents[::-1] if numbers[0] % 2 else agents
        while len(rows := games.unfinished()):
            check_interrupt()
            movers = games.movers(rows)
            for seat, agent in enumerate(seated):
                if len(due := rows[movers == seat]):
                    games.play(due, agent.act(games, due), by_caller=False)
            if on_progress:
                on_progress(int(games.over(rows).sum()))
        for row, number in enumerate(numbers):
            records[number] = Record.of(games, row, (seated[0].name, seated[1].name), schedule.seeds[number])

    # Threads are enough: kernels, torch and waiting for an engine all release the interpreter's lock.
    with _one_torch_thread(), contextlib.closing(Threads(workers)) as threads:
        threads.map(play, schedule.batches(max(agent.core().least_batch for agent in agents)))
    return [records[number] for number in range(schedule.games)]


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
