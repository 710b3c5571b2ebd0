"""What the readers of files share: a bad game is one entry of its file, and does not stop the rest."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from bonspiel.agents.storage import stored_game
from bonspiel.arena.profile import ArenaProfile
from bonspiel.arena.records.record import Record, Replay
from bonspiel.envs.core import ENDING, MOVER, Array, InputError

Entry = Replay | InputError


def entry(place: str, read: Callable[..., Replay], *arguments: Any) -> Entry:
    try:
        return read(*arguments)
    except InputError as error:
        return InputError(f"{place}: {error}")


def forfeited(unfinished: Replay) -> Replay:
    """The same game, lost by the player to move."""
    return replace(unfinished.record, ending="forfeit", winner=1 - int(unfinished.states[-1, MOVER])).replay()


def replay_to_a_foul(record: Record, is_foul: Callable[[Array, Any], bool] | None = None) -> Replay:
    """A last move that is a foul forfeits the game. By default the game's profile says which illegal moves are."""
    try:
        return record.replay()
    except InputError:
        with contextlib.suppress(InputError):
            game = stored_game(vars(record))
            moves = game.split_moves(record.moves) if isinstance(record.moves, str) else record.moves
            before, is_foul = replace(record, moves=moves[:-1]).replay(), is_foul or ArenaProfile.of(game).is_foul
            state = before.states[-1]
            if not state[ENDING] and isinstance(moves[-1], str) and is_foul(state, game.parse_move(moves[-1])):
                return forfeited(before)
        raise


def check_movers(played: Replay, moves: Sequence[str], movers: Sequence[int]) -> None:
    """For formats that say whose each move is. They may leave passes out."""
    game, passing, parse_move = played.game, played.game.pass_action(), played.games.single.parse_move
    found = played.states[:-1, MOVER][played.actions != passing].tolist()
    stated = [each for each in enumerate(zip(moves, movers, strict=True), 1) if parse_move(each[1][0]) != passing]
    for (number, (move, mover)), turn in zip(stated, found, strict=False):
        if mover != turn:
            raise InputError(f"move {number}, {move!r}, is {game.side_names[mover]}'s, but it is not their turn")
