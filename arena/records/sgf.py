"""SGF, for each board game whose profile has an SGF number. Only the main line is read."""

import re
import string
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from sgfmill import sgf_grammar

from bonspiel.arena.profile import ArenaProfile, arena_profiles
from bonspiel.arena.records.dates import parse_date
from bonspiel.arena.records.entries import (
    Entry,
    check_movers,
    numbered_entries,
    replay_to_a_foul,
    warn_of_unread_result,
    with_result,
)
from bonspiel.arena.records.record import Record, Replay
from bonspiel.arena.records.results import Reason, StatedResult
from bonspiel.arena.records.sgf_games import sgf_games
from bonspiel.arena.records.text import Source
from bonspiel.envs.core import EMPTY, MOVER, SIDES, BoardGame, Game, InputError, game_name, game_spec, sign_of

_COLOURS = "BW"
_SET_UP = {"AE": EMPTY, "AB": SIDES[0], "AW": SIDES[1]}
_OPENING_MOVE = "opening move"
"""The comment with which tournament managers mark the moves of an opening."""
_REASONS: dict[str, Reason] = {"R": "resignation", "T": "time", "F": "forfeit"}
_WIN = re.compile(r"([BW])(?:LACK|HITE)?(?: ?\+ ?(?:([0-9]{1,6}(?:\.[0-9]{1,6})?)|([RTF])[A-Z ]*)?)?")
_Node = dict[str, list[bytes]]


def read_sgf(source: Source, given: Game | None) -> Iterator[Entry]:
    """`given` supplies what a game leaves unsaid."""
    profiles = [each for each in arena_profiles(given) if each.sgf_number]
    read = partial(_read_game, profiles=profiles, given=given)
    return numbered_entries(source.name, sgf_games(source.content), read)


def _read_game(text: bytes, place: str, profiles: list[ArenaProfile], given: Game | None) -> Replay:
    try:
        nodes: list[_Node] = list(sgf_grammar.main_sequence_iter(sgf_grammar.parse_sgf_game(text)))
    except ValueError as error:
        raise InputError(f"this is not whole SGF: {error}") from None
    if any("" in node for node in nodes):
        raise InputError("the names of SGF's properties are in capitals")
    root, game = nodes[0], _game_of(nodes[0], profiles, given)
    set_up, moves, movers = list[_Node](), list[str](), list[int]()
    marked = 0
    for node in nodes:
        if node.keys() & {*_SET_UP, "PL"} and not moves:
            set_up.append(node)
        elif node.keys() & _SET_UP:
            raise InputError(f"it adds or removes stones after move {len(moves)}")
        for colour in (name for name in node if name in tuple(_COLOURS)):
            moves += [_move(game, value.decode(errors="replace").strip().lower()) for value in node[colour]]
            movers += [_COLOURS.index(colour)] * len(node[colour])
            if marked == len(moves) - 1 and "C" in node and _text(node, "C") == _OPENING_MOVE:
                marked += 1

    position = _position(game, set_up, movers) if set_up else None
    players = _text(root, "PB"), _text(root, "PW")
    date = parse_date(_text(root, "DT"))
    played = replay_to_a_foul(Record(game_spec(game), game.version, players, position, moves, date=date))
    check_movers(played, moves, movers)
    return with_result(_with_opening(played, moves[:marked]), _parse_result(root, place), place)


def _text(node: _Node, name: str) -> str:
    return sgf_grammar.simpletext_value(node[name][0]).decode(errors="replace").strip() if name in node else ""


def _with_opening(played: Replay, marked: list[str]) -> Replay:
    """A record counts the passes that a file may leave out."""
    moves = played.record.moves
    length = 0
    for move in marked:
        if move != "pass" and moves[length : length + 1] == ["pass"]:
            length += 1
        length += 1
    return played._replace(record=replace(played.record, opening=min(length, len(moves))))


def _parse_result(root: _Node, place: str) -> StatedResult | None:
    text = _text(root, "RE")
    if text.upper() in ("0", "DRAW", "JIGO"):
        return StatedResult(None)
    if not (found := _WIN.fullmatch(text.upper())):
        warn_of_unread_result(text, place)
        return None
    winner = _COLOURS.index(found[1])
    if "time forfeit" in _text(root, "TE"):  # some managers write every win as +1, and give the reason here
        return StatedResult(winner, "time")
    if found[2] and float(found[2]):
        return StatedResult.of_lead(float(found[2]) * sign_of(winner))
    return StatedResult(winner, _REASONS.get(found[3]))


def _game_of(root: _Node, profiles: list[ArenaProfile], given: Game | None) -> BoardGame:
    number = _text(root, "GM")
    for profile in profiles:
        if number == str(profile.sgf_number) or (not number and profile.game is given and root.keys() & {"FF", "SZ"}):
            return profile.game_of_sgf(_text(root, "SZ"), _text(root, "RU"), is_given=profile.game is given)
    known = " and ".join(dict.fromkeys(f"GM[{each.sgf_number}] ({game_name(each.game)})" for each in profiles))
    raise InputError(f"SGF is read only for {known}, and this has {f'GM {number!r:.20}' if number else 'no GM'}")


def _move(game: BoardGame, point: str) -> str:
    """Some programs write a cell as players do, and a pass as `tt` or `pa`, which are cells on a large board."""
    if not point or (point in ("tt", "pa") and game.pass_action() is not None):
        return "pass"
    return f"{point[0]}{ord(point[1]) - ord('a') + 1}" if re.fullmatch("[a-z]{2}", point) else point


def _position(game: BoardGame, set_up: list[_Node], movers: list[int]) -> str:
    columns, cells, stated = game.board_shape()[1], list(game.cells(game.start())), ""
    for node in set_up:
        stated = _text(node, "PL").upper() or stated
        for name, piece in _SET_UP.items():
            for value in node.get(name, []):
                first, _, last = value.decode(errors="replace").strip().lower().partition(":")  # of a rectangle
                (top, left), (bottom, right) = (
                    divmod(game.parse_cell(_move(game, corner)), columns) for corner in (first, last or first)
                )
                for row in range(top, bottom + 1):
                    cells[row * columns + left : row * columns + right + 1] = piece * (right + 1 - left)
    by_count = [int(cells.count(SIDES[0]) > cells.count(SIDES[1]))]
    mover = _COLOURS.index(stated) if stated in tuple(_COLOURS) else (movers or by_count)[0]
    return f"{''.join(cells)} {SIDES[mover]}"


def format_sgf(played: Replay) -> str:
    game: Any = played.game
    record, profile, start = played.record, ArenaProfile.of(game), played.states[0]
    facts = dict(FF=4, CA="UTF-8", GM=profile.sgf_number, SZ=game.board_shape()[0], RU=profile.sgf_rules())
    facts |= dict(PB=record.players[0], PW=record.players[1], DT=record.date, RE=_format_result(played))
    root = {name: [sgf_grammar.escape_text(str(fact).encode(errors="replace"))] for name, fact in facts.items() if fact}
    if record.position is not None:
        usual, cells = game.cells(game.start()), game.cells(start)
        for name, piece in _SET_UP.items():
            listed = (cell for cell, own in enumerate(cells) if own == piece and {own, usual[cell]} != {EMPTY})
            root |= {name: points} if (points := [_point(game, cell) for cell in listed]) else {}
        root["PL"] = [_COLOURS[start[MOVER]].encode()]
    turns = zip(played.states[:, MOVER].tolist(), played.actions.tolist(), strict=False)
    tree = sgf_grammar.Coarse_game_tree()
    nodes = [{_COLOURS[mover]: [_point(game, game.cell_of(action))]} for mover, action in turns]
    for node in nodes[: record.opening]:
        node["C"] = [_OPENING_MOVE.encode()]
    tree.sequence = [root, *nodes]
    return sgf_grammar.serialise_game_tree(tree).decode()


def _point(game: BoardGame, cell: int | None) -> bytes:
    places = () if cell is None else divmod(cell, game.board_shape()[1])[::-1]
    return "".join(string.ascii_lowercase[place] for place in places).encode()


def _format_result(played: Replay) -> str:
    if (result := played.best_known_result()) is None:
        return ""
    if result.winner is None:
        return "0"
    letters = {reason: letter for letter, reason in _REASONS.items()}
    if result.reason in letters:
        return f"{_COLOURS[result.winner]}+{letters[result.reason]}"
    return f"{_COLOURS[result.winner]}+{result.margin or ''}"
