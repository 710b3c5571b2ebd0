"""Our own game records: a JSON object a line, which replays exactly."""

import functools
import io
import warnings
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bonspiel.arena.profile import ArenaProfile
from bonspiel.arena.records.names import shareable_players
from bonspiel.arena.records.results import StatedResult
from bonspiel.envs.core import (
    GAMES,
    Batch,
    Game,
    InputError,
    Option,
    Range,
    Start,
    Trail,
    checked_actions,
    located,
    replayed,
)
from bonspiel.envs.core.batch import IllegalReply
from bonspiel.envs.core.header import ENDING, MOVER, Ending, finish, sign_of, winner_of
from bonspiel.envs.kernels import Array
from bonspiel.envs.render.notebook import png_of
from bonspiel.storage.output_files import check_writable, write_file
from bonspiel.storage.versions import check_format, game_facts, stored_game

FORMAT = 1
"""Raise it when a key changes its meaning. A new key that may be left out does not need that."""
_LEFT_OUT_IF_EMPTY = ("outcomes", "opening", "result", "date", "illegal_replies")
_IN_A_SUMMARY = ("opening", "result", "date", "illegal_replies")
_OPENING = Option("opening", int, 0, Range(0, 2**31))
_SEED = Option("seed", int, 0, Range(0, 2**64))
# A file has thousands of records of one game, and setting that game up would cost more than replaying them.
_new_game = functools.lru_cache(64)(replayed)


@functools.lru_cache(64)
def _named_game(spec: str, version: int, *_registered: object) -> Game:
    return stored_game({"game": spec, "game_version": version})


@dataclass(frozen=True)
class Record:
    """One game, as it is stored."""

    game: str
    game_version: int = 0
    players: tuple[str, str] = ("", "")
    position: Any = None
    """Where the moves start; None for the usual start."""
    moves: Any = ()
    seed: int = 0
    """The seed of the game's luck."""
    winner: int | None = None
    ending: str | None = None
    """After `forfeit`, the player to move made an illegal move or none. If None, the result is read from the board."""
    outcomes: list[dict[str, Any]] | None = None
    """What another simulator logged for the first moves, in a game that has such logs."""
    opening: int = 0
    """How many of the first moves were an opening, and not the players' own choice."""
    result: StatedResult | None = None
    """What its file says where the board does not show it, as after a resignation."""
    date: str | None = None
    """The day of the game, as in `2021-01-02`, or as much of that as is known."""
    illegal_replies: tuple[IllegalReply, ...] = ()

    @classmethod
    def of(cls, games: Batch, row: int, players: tuple[str, str], seed: int, opening: int = 0) -> "Record":
        game = games.game
        trail = games.trails[row]
        state = games.states[row]
        has_usual_start = trail.start.tobytes() == games.start.tobytes()
        return cls(
            **game_facts(game),
            players=players,
            position=None if has_usual_start else game.format_position(trail.start),
            moves=list(map(games.single.format_move, trail.moves)),
            seed=seed,
            winner=winner_of(state),
            ending=game.ending_name(state),
            opening=int(opening),
            illegal_replies=trail.illegal_replies,
        )

    @classmethod
    def from_json(cls, fields: Any) -> "Record":
        try:
            check_format(fields["format"], FORMAT, "it")
            first, second = map(str, fields.get("players", ("", "")))
            own: dict[str, Any] = {**fields, "players": (first, second)}
            del own["format"]
            if own.get("result") is not None:
                own["result"] = StatedResult(**own["result"])
            own["illegal_replies"] = tuple(IllegalReply(**each) for each in own.get("illegal_replies") or ())
            if not isinstance(own.get("date"), str | None):
                raise ValueError(f"its date is text, not {own['date']!r:.40}")
            return cls(**own)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"this is not a game record: {error}") from None

    def to_json(self) -> dict[str, Any]:
        fields = {key: value for key, value in vars(self).items() if value or key not in _LEFT_OUT_IF_EMPTY}
        if self.result:
            fields["result"] = asdict(self.result)
        if self.illegal_replies:
            fields["illegal_replies"] = [asdict(each) for each in self.illegal_replies]
        return {"format": FORMAT, **fields}

    def shareable(self) -> "Record":
        """The same record with no local path or engine command in its players' names."""
        return replace(self, players=shareable_players(self.players))

    def replay(self) -> "Replay":
        """Raises if the moves or the result break the rules."""
        seed = 0 if self.seed is None else _SEED.parse(self.seed)
        games = self._at_its_start(seed)
        state = games.states[0]
        visited = [state.copy()]
        unused_luck = games.chance.copy()
        try:
            games.game.check_start(state)
        except InputError as error:  # earlier versions played from such positions, and their records must open
            warnings.warn(str(error), stacklevel=2)
        logged = self._play_logged(games, visited) if self.outcomes else 0
        unlogged_moves = self.moves[logged:] if logged else self.moves
        games.play_listed(0, unlogged_moves, visited, first_number=logged + 1)
        if self.seed is None and (games.chance != unused_luck).any():
            raise InputError("its seed is null, and these moves depend on luck; give the seed that it was played with")
        if self.ending == "forfeit" and not state[ENDING]:
            finish(state, -sign_of(state[MOVER]), Ending.FORFEIT)
            visited[-1] = state.copy()
        if self.ending is not None and winner_of(state) != self.winner:
            raise InputError(f"the record gives the winner as {self.winner}, but the moves give {winner_of(state)}")
        opening = min(_OPENING.parse(self.opening), len(visited) - 1) if self.opening else 0
        record = Record.of(games, 0, self.players, seed, opening)
        record = replace(
            record, outcomes=self.outcomes, result=self.result, date=self.date, illegal_replies=self.illegal_replies
        )
        return Replay(record, games, np.array(visited), np.array(games.trails[0].moves))

    def _at_its_start(self, seed: int) -> Batch:
        if isinstance(self.game, str) and isinstance(self.game_version, int):
            # The registered games are part of the cache's key, since a name may be registered again.
            game = _named_game(self.game, self.game_version, *GAMES.entries.values())
        else:
            game = stored_game(vars(self))
        games = _new_game(game).copy()
        if seed:
            games.seed(seed)
        if self.position is not None:
            games.restart(games.rows, Start(game.parse_position(self.position)))
        return games

    def _play_logged(self, games: Batch, visited: list[Array]) -> int:
        if not (isinstance(self.outcomes, list) and isinstance(self.moves, list)):
            raise InputError("a record's outcomes are a list beside its list of moves")
        profile = ArenaProfile.of(games.game)
        for number, (move, outcome) in enumerate(zip(self.moves, self.outcomes, strict=False), 1):
            with located(f"move {number}"):
                if games.over(games.rows)[0]:
                    raise InputError("the game is already over")
                if not isinstance(outcome, dict):
                    raise InputError("its outcome is wrong")
                games.trails[0].moves.append(checked_actions(games.action_space, move, ()).tolist())
                profile.play_logged(games.states[0], outcome)
            visited.append(games.states[0].copy())
        return len(visited) - 1


class Replay(NamedTuple):
    """A record that keeps to the rules."""

    record: Record
    """With its passes written out, and the result that the board shows."""
    games: Batch
    """The game at its end, as a batch of one."""
    states: Array
    """Before each move, and after the last."""
    actions: Array

    @property
    def game(self) -> Game:
        return self.games.game

    def start_at(self, ply: int) -> Start:
        """The position after so many moves, with the moves that led to it."""
        return Start(self.states[ply], trail=Trail(self.states[0], self.actions[:ply].tolist()))

    def after_opening(self) -> "Replay":
        """The same game with only the states and actions of the players' own moves, for learning from."""
        opening = self.record.opening
        return self._replace(states=self.states[opening:], actions=self.actions[opening:])

    def best_known_result(self) -> StatedResult | None:
        """The result that its file states, or else the board's. It is None if the game is simply unfinished."""
        record = self.record
        if record.result or record.ending == "none":
            return record.result
        if record.ending == "forfeit":
            return StatedResult(record.winner, "forfeit")
        margins = ArenaProfile.of(self.game).margins(self.states[-1])
        return StatedResult.of_lead(margins[0]) if margins else StatedResult(record.winner)

    def summary(self) -> dict[str, Any]:
        record = self.record
        facts = {key: getattr(record, key) for key in ("game", "players", "moves", "winner", "ending")}
        facts |= {key: value for key, value in record.to_json().items() if key in _IN_A_SUMMARY}
        return facts | ArenaProfile.of(self.game).summary(self.states[-1])

    def _repr_png_(self) -> bytes:
        return png_of(self.game, self.states[-1])

    def save_gif(self, path: str | Path, seconds: float = 0.6) -> None:
        """A frame for each position."""
        check_writable(Path(path))
        first, *rest = (self.game.draw(state) for state in self.states)
        milliseconds = 1000 * seconds
        durations = [milliseconds] * len(rest) + [4 * milliseconds]  # the last position stays up for longer
        film = io.BytesIO()
        first.save(film, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
        write_file(Path(path), film.getvalue())
