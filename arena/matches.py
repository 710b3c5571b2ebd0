"""Two agents play each opening from both seats."""

import contextlib
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bonspiel.agents import Agent, AgentSpec, make_agent
from bonspiel.arena.playing import Referee, Schedule
from bonspiel.arena.records.record import Record
from bonspiel.arena.records.writing import check_record_file, save_played
from bonspiel.arena.statistics import UNDECIDED, Sprt, score_interval
from bonspiel.arena.tables import Table, Tabular, shown_time
from bonspiel.envs.core import Game, GameSpec, Option, Range, game_spec, make_game
from bonspiel.envs.kernels import Array

MATCH_GAMES = Option("games", int, 200, Range(1, 1_000_000))
SEED = Option("seed", int, 0, Range(0, 2**63 - 1))
WORKERS = Option("workers", int, 1, Range(1, 256))
SPRT_ELO = Option("sprt_elo", float, 30.0, Range(1, 400))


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
    seconds_per_move: tuple[float, float] = field(default=(0.0, 0.0), compare=False)
    """For each agent, the wall time of its turns over its moves. Moves that it made in one batch share their time."""
    sprt: Sprt | None = None

    @property
    def mostly_repeats(self) -> bool:
        return self.distinct_games < self.games / 2

    def summary(self) -> dict[str, Any]:
        fields = {key: value for key, value in vars(self).items() if key not in ("records", "opening_lengths")}
        return fields | {
            "by_seat": [vars(seat) for seat in self.by_seat],
            "mostly_repeats": self.mostly_repeats,
            "sprt": self.sprt and vars(self.sprt),
        }

    def table(self) -> Table:
        tallies = zip(("moving first", "moving second", "in all"), (*self.by_seat, self), strict=True)
        score = f"Score {self.score:.1%}, 95% interval {self.interval[0]:.1%} to {self.interval[1]:.1%}"
        times = "Time a move: {} against {}".format(*map(shown_time, self.seconds_per_move))
        return Table(
            ("", "Games", "Wins", "Draws", "Losses", "Own forfeits", "Opponent's forfeits"),
            [(name, t.games, t.wins, t.draws, t.losses, t.forfeits, t.opponent_forfeits) for name, t in tallies],
            f"{self.agents[0]} against {self.agents[1]} at {self.game}",
            [score, times, *([self.sprt.sentence(self.agents[0])] if self.sprt else []), *self.caveats()],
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
    sprt: bool = False,
    sprt_elo: float = SPRT_ELO.default,
) -> MatchResult:
    """Play a match and score it for `first`. Without clocks, the result depends on the seed and never on `workers`.

    With `sprt` it stops before `games` once it is clear whether `first` is `sprt_elo` stronger, or no stronger.
    """
    game, games, sprt_elo = make_game(game), MATCH_GAMES.parse(games), SPRT_ELO.parse(sprt_elo)
    workers = WORKERS.parse(min(os.cpu_count() or 1, 256) if workers is None else workers)
    if record is not None:
        check_record_file(Path(record), game)
    with opened_agents(game, [first, second]) as agents:
        schedule = Schedule(game, games, SEED.parse(seed), opening_plies, openings)
        referee, test = Referee(schedule, agents, workers, on_progress), None
        for records in referee.rounds(in_stages=sprt):
            if sprt and (test := Sprt.of(_scores(records), sprt_elo)).verdict != UNDECIDED:
                break

    scores = _scores(records)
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
        opening_lengths=schedule.opening_lengths[: len(records)].tolist(),
        seconds_per_move=referee.seconds_per_move(),
        sprt=test,
    )
    if record is not None:
        save_played(Path(record), records, result)
    return result


def _scores(records: list[Record]) -> Array:
    """For the first agent."""
    scores = np.array([first_mover_score(each) for each in records])
    return np.where(np.arange(len(scores)) % 2, 1 - scores, scores)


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
