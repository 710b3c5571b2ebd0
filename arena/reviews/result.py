"""A review, as data and as tables."""

from dataclasses import dataclass, field
from typing import Any

from bonspiel.arena.profile import ArenaProfile
from bonspiel.arena.records.record import Replay
from bonspiel.arena.tables import Table, Tabular
from bonspiel.envs.core import Game, sign_of

WIN_PROBABILITY = "win probability"


@dataclass(frozen=True)
class ReviewedMove:
    """All its figures are for the mover, in the unit of its review."""

    move: Any
    mover: int
    best: Any
    """The move itself, where no other is better."""
    loss: float
    exact: bool
    """Whether the loss is that against perfect play."""
    value: float
    """Of the position, with the best move."""
    line: list[Any] = field(hash=False)
    """The better move, and how the agent would go on from it. It is empty where there is no better move."""
    mistake: bool
    words: str
    best_words: str
    call: float | None = None
    """In curling: the part of the loss that came from the choice of shot."""
    throw: float | None = None
    """The rest of it, which is negative where the stone came out better than could be expected."""


@dataclass(frozen=True)
class PlayerSummary:
    """It leaves out the moves of an opening, and passes, since the player did not choose them."""

    name: str
    side: str
    moves: int
    best_moves: int
    mistakes: int
    loss: float
    mean_loss: float
    worst: int | None
    """The number of the move that lost most, counting from 1."""
    call: float | None = None
    throw: float | None = None


@dataclass(frozen=True)
class Review(Tabular):
    replay: Replay = field(repr=False, compare=False)
    number: int
    """Of the game in its file, counting from 1."""
    agent: str
    unit: str
    """Of all its values and losses: `win probability`, or a game's own, such as `discs`."""
    moves: list[ReviewedMove] = field(hash=False)
    players: tuple[PlayerSummary, PlayerSummary]

    def summary(self) -> dict[str, Any]:
        return {
            "game": self.replay.record.game,
            "number": self.number,
            "agent": self.agent,
            "unit": self.unit,
            "players": [_known_fields(player) for player in self.players],
            "moves": [_known_fields(move) for move in self.moves],
        }

    def curve(self) -> list[float]:
        """Player 0's value before each move, and after the last."""
        values = [(move.mover, move.value) for move in self.moves]
        values += [(move.mover, move.value - move.loss) for move in self.moves[-1:]]
        if self.unit == WIN_PROBABILITY:
            return [1 - value if mover else value for mover, value in values]
        return [value * sign_of(mover) for mover, value in values]

    def _shown(self, amount: float) -> str:
        return _shown(amount, self.unit)

    def title(self) -> str:
        record = self.replay.record
        # repr escapes control codes.
        names = [" against ".join(map(repr, record.players))] if any(record.players) else []
        return ", ".join([f"Game {self.number}: {record.game}", *names, f"reviewed by {self.agent} in {self.unit}"])

    def table(self) -> Table:
        """A row for each player."""
        header = ["Side", "Moves", "Best moves", "Mistakes", "Total loss", "Mean loss", "Worst move"]
        rows = []
        for player in self.players:
            losses = self._shown(player.loss), self._shown(player.mean_loss)
            counts = player.moves, player.best_moves, player.mistakes
            rows.append([player.side, *counts, *losses, player.worst or "", *self._parts(player)])
        return Table([*header, *self._names_of_parts()], rows)

    def table_of_moves(self) -> Table:
        header = ["No.", "Side", "Move", "Value", "Loss", *self._names_of_parts(), "Notes", "Better"]
        rows = []
        for ply, move in enumerate(self.moves):
            marks = {"mistake": move.mistake, "exact": move.exact, "opening": ply < self.replay.record.opening}
            notes = ", ".join(name for name, holds in marks.items() if holds)
            figures = self._shown(move.value), self._shown(move.loss) if move.loss else "", *self._parts(move)
            rows.append([ply + 1, self.players[move.mover].side, move.words, *figures, notes, line_in_words(move)])
        return Table(header, rows, self.title())

    def _names_of_parts(self) -> list[str]:
        return [] if self.players[0].call is None else ["Call", "Throw"]

    def _parts(self, losses: ReviewedMove | PlayerSummary) -> list[str]:
        return [self._shown(part) for part in (losses.call, losses.throw) if part is not None]

    def _repr_html_(self) -> str:
        return self.table_of_moves().html() + self.table().html()


def unit_of(game: Game) -> str:
    return ArenaProfile.of(game).margin_unit or WIN_PROBABILITY


def loss_in_words(move: ReviewedMove, unit: str) -> str:
    """It goes on from the name of a move or of its player."""
    if not move.loss and not move.line:
        return "lost nothing"
    amount = _shown(abs(move.loss), unit)
    text = f"{'gained' if move.loss < 0 else 'lost'} {'exactly ' * move.exact}{amount} {unit}"
    if move.call is None or move.throw is None:
        return text
    throw = f"the throw {'won back' if move.throw < 0 else 'lost'} {_shown(abs(move.throw), unit)}"
    return f"{text}: the call lost {_shown(move.call, unit)}, and {throw}"


def _shown(amount: float, unit: str) -> str:
    return f"{amount:z.1%}" if unit == WIN_PROBABILITY else f"{amount:z.1f}"


def line_in_words(move: ReviewedMove) -> str:
    return " ".join([move.best_words, *map(str, move.line[1:])]) if move.line else ""


def _known_fields(facts: ReviewedMove | PlayerSummary) -> dict[str, Any]:
    """Only curling has calls and throws."""
    return {name: fact for name, fact in vars(facts).items() if fact is not None or name not in ("call", "throw")}
