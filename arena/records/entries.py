"""What the readers of files share: a bad game is one entry of its file, and does not stop the rest."""

import contextlib
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, AnyStr

from bonspiel.arena.profile import ArenaProfile
from bonspiel.arena.records.record import Record, Replay
from bonspiel.arena.records.results import StatedResult
from bonspiel.envs.core import ENDING, MOVER, Array, InputError
from bonspiel.storage.versions import stored_game

Entry = Replay | InputError
_PROPERTY = re.compile(r"\b(GM|FF|SZ|BO)\[|[;\]]\s{0,8}[BW]\[")

RESIGNING = ("resign", "resigns", "resigned")
"""What people and sites write in place of a last move."""
_RESIGNATION = re.compile(rf"({'|'.join(RESIGNING)})\.?(\s{{1,9}}[-+:/0-9]{{1,9}})?\s*$", re.IGNORECASE)
"""A score may follow it."""


def entry(place: str, read: Callable[..., Replay], *arguments: Any) -> Entry:
    try:
        return read(*arguments)
    except InputError as error:
        return InputError(f"{place}: {error}")


def numbered_entries(
    file: str, texts: Iterable[AnyStr | InputError], read: Callable[[AnyStr, str], Replay]
) -> Iterator[Entry]:
    """`read` gets each game's text and its place. An error stands for a game whose text could not be had."""
    for number, text in enumerate(texts, 1):
        place = f"{file}, game {number}"
        if isinstance(text, InputError):
            yield InputError(f"{place}: {text}")
        else:
            yield entry(place, read, text, place)


def games_without_a_start(between: str, follows_whole_game: bool) -> Iterator[InputError]:
    """An error for each game that broke off in the text between the games of a file. That text may also be a title."""
    count = between.count("GM[")
    if not count and follows_whole_game and _PROPERTY.search(between):
        count = 1
    for _ in range(count):
        yield InputError("its start is damaged: a game starts with (;")


def with_result(played: Replay, stated: StatedResult | None, place: str | None) -> Replay:
    """Keep what a file's result adds to the board. One that contradicts the board gets a warning, if it has a place."""
    if stated is None:
        return played
    state = played.states[-1]
    if not state[ENDING]:
        if stated.reason == "forfeit" and stated.winner == 1 - state[MOVER]:
            return forfeited(played)
        return played._replace(record=replace(played.record, result=stated))

    margins = [abs(margin) for margin in ArenaProfile.of(played.game).margins(state)]
    same_winner = stated.winner == played.record.winner
    same_margin = stated.margin is None or not margins or stated.margin in margins
    if same_winner and same_margin and stated.reason in (None, played.record.ending):
        return played
    # On a server, a player who has run out of time plays on, and loses whatever the board shows.
    is_explained = stated.reason == "time" or (same_winner and stated.reason is not None)
    if place and not is_explained:
        shown = played.best_known_result()
        warnings.warn(f"{place}: its result is '{stated}', but its moves give '{shown}'", stacklevel=2)
    return played._replace(record=replace(played.record, result=stated))


def warn_of_unread_result(text: str, place: str | None) -> None:
    if place and text.strip().lower() not in ("", "?", "*", "void", "unknown"):
        warnings.warn(f"{place}: cannot read the result {text!r:.40}, so it is left out", stacklevel=2)


def forfeited(unfinished: Replay) -> Replay:
    """The same game, lost by the player to move."""
    loser = int(unfinished.states[-1, MOVER])
    return replace(unfinished.record, ending="forfeit", winner=1 - loser).replay()


def resigned(played: Replay, loser: int) -> Replay:
    return with_result(played, StatedResult(1 - loser, "resignation"), None)


def replay_transcript(record: Record) -> Replay:
    """Moves that are text may end with a foul, or with a word by which the player to move resigns."""
    found = _RESIGNATION.search(record.moves) if isinstance(record.moves, str) else None
    if not found:
        return replay_to_a_foul(record)
    played = replace(record, moves=record.moves[: found.start()]).replay()
    return resigned(played, int(played.states[-1, MOVER]))


def replay_to_a_foul(record: Record, is_foul: Callable[[Array, Any], bool] | None = None) -> Replay:
    """A last move that is a foul forfeits the game. By default the game's profile says which illegal moves are."""
    try:
        return record.replay()
    except InputError:
        with contextlib.suppress(InputError):
            before = _before_a_last_foul(record, is_foul)
            if before is not None:
                return forfeited(before)
        raise


def _before_a_last_foul(record: Record, is_foul: Callable[[Array, Any], bool] | None) -> Replay | None:
    """The game without its last move, if that move is a foul."""
    game = stored_game(vars(record))
    moves = game.split_moves(record.moves) if isinstance(record.moves, str) else record.moves
    before = replace(record, moves=moves[:-1]).replay()
    state = before.states[-1]
    is_foul = is_foul or ArenaProfile.of(game).is_foul
    if not state[ENDING] and isinstance(moves[-1], str) and is_foul(state, game.parse_move(moves[-1])):
        return before
    return None


def check_movers(played: Replay, moves: Sequence[str], movers: Sequence[int]) -> None:
    """Check a file's word on whose each move is. The file may leave passes out, so they are skipped on both sides."""
    game = played.game
    passing = game.pass_action()
    parse_move = played.games.single.parse_move
    true_movers = played.states[:-1, MOVER][played.actions != passing].tolist()
    places = [place for place, move in enumerate(moves) if parse_move(move) != passing]
    for place, true_mover in zip(places, true_movers, strict=False):
        if movers[place] != true_mover:
            side = game.side_names[movers[place]]
            raise InputError(f"move {place + 1}, {moves[place]!r}, is {side}'s, but it is not their turn")
