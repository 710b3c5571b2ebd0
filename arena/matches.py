"""Two agents play each opening from both seats."""

import contextlib
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bonspiel.agents import Agent, AgentSpec, make_agent
from bonspiel.arena.playing import Played, Referee
from bonspiel.arena.records.record import Record
from bonspiel.arena.records.writing import check_record_file, save_played
from bonspiel.arena.repeats import RepeatWatch
from bonspiel.arena.schedule import Schedule
from bonspiel.arena.statistics import UNDECIDED, Evidence, Sprt
from bonspiel.arena.tables import Table, Tabular, shown_time
from bonspiel.envs.core import Game, GameSpec, Option, Range, game_spec, make_game, usable_cores
from bonspiel.envs.kernels import Array

MATCH_GAMES = Option("games", int, 200, Range(1, 1_000_000))
SEED = Option("seed", int, 0, Range(0, 2**63 - 1))
WORKERS = Option("workers", int, 1, Range(1, 256))
SPRT_ELO = Option("sprt_elo", float, 30.0, Range(1, 400))


@dataclass(frozen=True)
class Tally:
    """The first agent's results. Its losses include its forfeits, and its wins the opponent's."""

    games: int
    wins: int
    draws: int
    losses: int
    forfeits: int
    opponent_forfeits: int

    @classmethod
    def of(cls, scores: Array, forfeited: Array) -> "Tally":
        won = scores == 1
        lost = scores == 0
        return cls(
            games=len(scores),
            wins=int(won.sum()),
            draws=int((scores == 0.5).sum()),
            losses=int(lost.sum()),
            forfeits=int((forfeited & lost).sum()),
            opponent_forfeits=int((forfeited & won).sum()),
        )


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
    effective_games: float
    """How many games, each pair with an opening of its own, would show as much as these do."""
    unplayed_repeats: int
    """The games that were asked for and left out, because they could only have repeated earlier ones."""
    opening_keys: list[int] = field(repr=False, compare=False)
    """A key for each record. Games from one opening have the same key, in every match of this process."""
    seconds_per_move: tuple[float, float] = field(default=(0.0, 0.0), compare=False)
    """For each agent, the wall time of its turns over its moves. Moves that it made in one batch share their time."""
    sprt: Sprt | None = None

    @property
    def mostly_repeats(self) -> bool:
        return self.distinct_games < (self.games + self.unplayed_repeats) / 2

    @property
    def opening_lengths(self) -> list[int]:
        """For each record, the moves that were its opening and not an agent's."""
        return [each.opening for each in self.records]

    def summary(self) -> dict[str, Any]:
        fields = {key: value for key, value in vars(self).items() if key not in ("records", "opening_keys")}
        return fields | {
            "by_seat": [vars(seat) for seat in self.by_seat],
            "mostly_repeats": self.mostly_repeats,
            "sprt": self.sprt and vars(self.sprt),
        }

    def table(self) -> Table:
        header = ("", "Games", "Wins", "Draws", "Losses", "Own forfeits", "Opponent's forfeits")
        tallies = {"moving first": self.by_seat[0], "moving second": self.by_seat[1], "in all": self}
        rows = [
            (name, tally.games, tally.wins, tally.draws, tally.losses, tally.forfeits, tally.opponent_forfeits)
            for name, tally in tallies.items()
        ]
        agent, opponent = self.agents
        low, high = self.interval
        own_time, opponents_time = self.seconds_per_move
        notes = [
            f"Score {self.score:.1%}, 95% interval {low:.1%} to {high:.1%}",
            f"Time a move: {shown_time(own_time)} against {shown_time(opponents_time)}",
        ]
        if self.sprt:
            notes.append(self.sprt.sentence(agent))
        return Table(header, rows, f"{agent} against {opponent} at {self.game}", notes + self.notes())

    def notes(self) -> list[str]:
        """What repeated games did to the match."""
        if self.unplayed_repeats:
            note = f"stopped after {self.games:,} games, since the other {self.unplayed_repeats:,} would repeat them"
        elif self.mostly_repeats or self.effective_games < self.games / 2:
            note = (
                f"{self.distinct_games:,} of the {self.games:,} games differ, and with their shared openings they "
                f"count as {self.effective_games:,.0f}"
            )
        else:
            return []
        return [f"{' against '.join(self.agents)}: {note}. For more evidence, give more --openings or --opening-plies."]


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
    It also stops when the games to come could only repeat those that it has played.
    """
    game = make_game(game)
    games = MATCH_GAMES.parse(games)
    sprt_elo = SPRT_ELO.parse(sprt_elo)
    workers = WORKERS.parse(min(usable_cores(), 256) if workers is None else workers)
    if record is not None:
        check_record_file(Path(record), game, [openings])
    with opened_agents(game, [first, second]) as agents:
        schedule = Schedule(game, games, SEED.parse(seed), opening_plies, openings)
        referee = Referee(schedule, agents, workers, on_progress)
        played, unplayed_repeats = _play(referee, sprt_elo if sprt else None)

    evidence = Evidence()
    _add_pairs(evidence, played)
    records = [each.record for each in played]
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
        interval=evidence.interval(),
        by_seat=(Tally.of(scores[::2], forfeited[::2]), Tally.of(scores[1::2], forfeited[1::2])),
        distinct_games=evidence.distinct_games,
        records=records,
        effective_games=len(played) / evidence.design_effect(),
        unplayed_repeats=unplayed_repeats,
        opening_keys=[each.opening for each in played],
        seconds_per_move=referee.seconds_per_move(),
        sprt=evidence.sprt(sprt_elo) if sprt else None,
    )
    if record is not None:
        save_played(Path(record), records, result)
    return result


def _play(referee: Referee, sprt_elo: float | None) -> tuple[list[Played], int]:
    """The games that count, and the number that were left out as repeats."""
    schedule = referee.schedule
    played: list[Played] = []
    evidence = Evidence()
    watch = RepeatWatch(schedule, referee.agents)
    with contextlib.closing(referee.rounds(in_stages=sprt_elo is not None)) as rounds:
        for new_games in rounds:
            played += new_games
            watch.add(new_games)
            if watch.only_repeats_remain():
                games = schedule.games_with_every_opening
                return played[:games], schedule.games - games
            if sprt_elo is not None:
                _add_pairs(evidence, new_games)
                if evidence.sprt(sprt_elo).verdict != UNDECIDED:
                    break
    return played, 0


def _add_pairs(evidence: Evidence, played: list[Played]) -> None:
    scores = _scores([each.record for each in played]).tolist()
    courses = [each.course for each in played]
    for at in range(0, len(played), 2):
        evidence.add_pair(played[at].opening, scores[at : at + 2], courses[at : at + 2])


def _scores(records: list[Record]) -> Array:
    """The first agent's score in each game. It moves first in the even ones."""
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
