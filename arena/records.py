"""Our own game records: a JSON object a line, which replays exactly."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from bonspiel.agents.storage import check_format, game_facts, replace_file, stored_game
from bonspiel.arena.text_files import numbered_lines
from bonspiel.envs.contract import ENDING, MOVER, Ending, finish, sign_of, winner_of
from bonspiel.envs.errors import InputError
from bonspiel.envs.games import Games, replayed

FORMAT = 1


@dataclass(frozen=True)
class Record:
    game: str
    game_version: int
    players: tuple[str, str]
    position: Any
    """Where the moves start; None for the usual start."""
    moves: list[Any]
    seed: int
    """Of the game's luck, such as the noise on a curling shot."""
    winner: int | None
    ending: str
    """After `forfeit`, the player to move made an illegal move or none."""

    @classmethod
    def of(cls, games: Games, row: int, players: tuple[str, str], seed: int) -> "Record":
        game, trail, state = games.game, games.trails[row], games.states[row]
        return cls(
            **game_facts(game),
            players=players,
            position=None if trail.start.tobytes() == games.start.tobytes() else game.format_position(trail.start),
            moves=[game.format_move(action) for action in trail.moves],
            seed=seed,
            winner=winner_of(state),
            ending=Ending(int(state[ENDING])).name.lower(),
        )

    def replay(self) -> Games:
        """The game at its end, as a batch of one. Raises if the moves or the result break the rules."""
        games = replayed(stored_game(asdict(self)), self.position, self.moves, self.seed)
        state = games.states[0]
        if self.ending == "forfeit" and not state[ENDING]:
            finish(state, -sign_of(state[MOVER]), Ending.FORFEIT)
        if winner_of(state) != self.winner:
            raise InputError(f"the record gives the winner as {self.winner}, but the moves give {winner_of(state)}")
        return games


def write_records(path: Path, records: Iterable[Record]) -> None:
    replace_file(path, "".join(json.dumps({"format": FORMAT, **vars(each)}) + "\n" for each in records).encode())


def read_records(path: str | Path) -> list[Record]:
    records = []
    for number, line in numbered_lines(Path(path)):
        try:
            fields = json.loads(line)
            check_format(fields.pop("format"), FORMAT, "it")
            records.append(Record(**fields | {"players": tuple(fields["players"])}))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"{path}, line {number}, is not a game record: {error}") from None
    return records
