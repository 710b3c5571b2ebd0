"""What a match reports."""

from dataclasses import dataclass, field
from typing import Any

from bonspiel.arena.records.record import Record
from bonspiel.arena.statistics import Sprt
from bonspiel.arena.tables import Table, Tabular, shown_time
from bonspiel.envs.kernels import Array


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
    numbers: list[int] = field(repr=False)
    """Each record's place in the match. The first agent is player 0 in the even ones."""
    effective_games: float
    """How many games, each pair with an opening of its own, would show as much as these do."""
    unplayed_repeats: int
    """The games that were asked for and left out, because they could only have repeated earlier ones."""
    unplayed: int
    """The games that were left out because a player's own code failed. They are not scored."""
    failure: str | None = field(compare=False)
    """The last error of those games."""
    illegal_replies: tuple[int, int]
    """Each agent's, whether it was asked again or forfeited."""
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
        fields = {key: value for key, value in vars(self).items() if key not in ("records", "numbers", "opening_keys")}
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
        """What repeated games, failures and illegal replies did to the match."""
        notes = self._notes_of_repeats()
        if any(self.illegal_replies):
            notes.append("illegal replies, {:,} against {:,}.".format(*self.illegal_replies))
        if self.unplayed:
            notes.append(f"{self.unplayed:,} games are unplayed, and --resume plays them. {self.failure}")
        return [f"{' against '.join(self.agents)}: {note}" for note in notes]

    def _notes_of_repeats(self) -> list[str]:
        if self.unplayed_repeats:
            note = f"stopped after {self.games:,} games, since the other {self.unplayed_repeats:,} would repeat them"
        elif self.mostly_repeats or self.effective_games < self.games / 2:
            note = (
                f"{self.distinct_games:,} of the {self.games:,} games differ, and with their shared openings they "
                f"count as {self.effective_games:,.0f}"
            )
        else:
            return []
        return [f"{note}. For more evidence, give more --openings or --opening-plies."]
