"""SGF, for each board game whose profile has an SGF number. Only the main line is read."""

import re
import string
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from sgfmill import sgf_grammar

from bonspiel.arena.profile import ArenaProfile, arena_profiles
from bonspiel.arena.records.dates import parse_date
from bonspiel.arena.records.entries import (
    RESIGNING,
    Entry,
    check_movers,
    numbered_entries,
    replay_to_a_foul,
    resigned,
    warn_of_unread_result,
    with_result,
)
from bonspiel.arena.records.record import Record, Replay
from bonspiel.arena.records.results import Reason, StatedResult
from bonspiel.arena.records.sgf_games import sgf_games
from bonspiel.arena.records.text import Source
from bonspiel.envs.core import EMPTY, MOVER, SIDES, Array, BoardGame, Game, InputError, game_name, game_spec, sign_of

_COLOURS = ("B", "W")
_SET_UP = {"AE": EMPTY, "AB": SIDES[0], "AW": SIDES[1]}
"""The properties that set up a position, and what each puts on its cells."""
_OPENING_MOVE = "opening move"
"""The comment with which tournament managers mark the moves of an opening."""
_REASONS: dict[str, Reason] = {"R": "resignation", "T": "time", "F": "forfeit"}
_WIN = re.compile(r"([BW])(?:LACK|HITE)?(?: ?\+ ?(?:([0-9]{1,6}(?:\.[0-9]{1,6})?)|([RTF])[A-Z ]*)?)?")
"""A winner, and then perhaps a margin or the first letter of a reason, as in `B+4.5` and `White+Resign`."""
_Node = dict[str, list[bytes]]


class _MainLine(NamedTuple):
    set_up: list[_Node]
    """The nodes before the first move that place stones, or that say whose turn it is."""
    moves: list[str]
    movers: list[int]
    opening: int
    """How many of the first moves are marked as an opening."""
    resigner: int | None


def read_sgf(source: Source, given: Game | None) -> Iterator[Entry]:
    """`given` supplies what a game leaves unsaid."""
    profiles = [each for each in arena_profiles(given) if each.sgf_number]
    read = partial(_read_game, profiles=profiles, given=given)
    return numbered_entries(source.name, sgf_games(source.content), read)


def _read_game(text: bytes, place: str, profiles: list[ArenaProfile], given: Game | None) -> Replay:
    nodes = _parse_nodes(text)
    root = nodes[0]
    game = _game_of(root, profiles, given)
    line = _main_line(game, nodes)
    record = Record(
        game=game_spec(game),
        game_version=game.version,
        position=_position(game, line) if line.set_up else None,
        players=(_text(root, "PB"), _text(root, "PW")),
        moves=line.moves,
        date=parse_date(_text(root, "DT")),
    )
    played = replay_to_a_foul(record)
    check_movers(played, line.moves, line.movers)
    played = _with_opening(played, line.moves[: line.opening])
    if line.resigner is not None:
        return resigned(played, line.resigner)
    return with_result(played, _parse_result(root, place), place)


def _parse_nodes(text: bytes) -> list[_Node]:
    try:
        tree = sgf_grammar.parse_sgf_game(text)
        nodes: list[_Node] = list(sgf_grammar.main_sequence_iter(tree))
    except ValueError as error:
        raise InputError(f"this is not whole SGF: {error}") from None
    if any("" in node for node in nodes):
        raise InputError("the names of SGF's properties are in capitals")
    return nodes


def _main_line(game: BoardGame, nodes: list[_Node]) -> _MainLine:
    set_up = []
    moves: list[str] = []
    movers = []
    opening = 0
    for node in nodes:
        places_stones = not node.keys().isdisjoint(_SET_UP)
        if places_stones and moves:
            raise InputError(f"it adds or removes stones after move {len(moves)}")
        if (places_stones or "PL" in node) and not moves:
            set_up.append(node)
        for name, values in node.items():
            if name not in _COLOURS:
                continue
            for value in values:
                moves.append(_move(game, _decoded(value)))
                movers.append(_COLOURS.index(name))
            if opening == len(moves) - 1 and _text(node, "C") == _OPENING_MOVE:
                opening += 1
    if moves and moves[-1] in RESIGNING:
        return _MainLine(set_up, moves[:-1], movers[:-1], opening, resigner=movers[-1])
    return _MainLine(set_up, moves, movers, opening, resigner=None)


def _decoded(points: bytes) -> str:
    return points.decode(errors="replace").strip().lower()


def _text(node: _Node, name: str) -> str:
    if name not in node:
        return ""
    return sgf_grammar.simpletext_value(node[name][0]).decode(errors="replace").strip()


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
    found = _WIN.fullmatch(text.upper())
    if not found:
        warn_of_unread_result(text, place)
        return None
    colour, margin, reason = found.groups()
    winner = _COLOURS.index(colour)
    if "time forfeit" in _text(root, "TE"):  # some managers write every win as +1, and give the reason here
        return StatedResult(winner, "time")
    if margin and float(margin):
        return StatedResult.of_lead(float(margin) * sign_of(winner))
    return StatedResult(winner, _REASONS.get(reason))


def _game_of(root: _Node, profiles: list[ArenaProfile], given: Game | None) -> BoardGame:
    number = _text(root, "GM")
    # Some programs write no game's number, or that of another game, such as Go's.
    is_sgf = bool(number) or "FF" in root or "SZ" in root
    names_none_of_ours = is_sgf and all(number != str(each.sgf_number) for each in profiles)
    for profile in profiles:
        is_given = profile.game is given
        if number == str(profile.sgf_number) or (names_none_of_ours and is_given):
            return profile.game_of_sgf(_text(root, "SZ"), _text(root, "RU"), is_given=is_given)
    known = dict.fromkeys(f"GM[{each.sgf_number}] ({game_name(each.game)})" for each in profiles)
    found = f"GM {number!r:.20}" if number else "no GM"
    advice = "if it is one of those, say which with --game"
    raise InputError(f"SGF is read only for {' and '.join(known)}, and this has {found}; {advice}")


def _move(game: BoardGame, point: str) -> str:
    """Some programs write a cell as players do, and a pass as `tt` or `pa`, which are cells on a large board."""
    if not point or (point in ("tt", "pa") and game.pass_action() is not None):
        return "pass"
    if not re.fullmatch("[a-z]{2}", point):
        return point
    column, row = point[0], point[1]
    return f"{column}{string.ascii_lowercase.index(row) + 1}"


def _position(game: BoardGame, line: _MainLine) -> str:
    cells = list(game.cells(game.start()))
    stated_mover = ""
    for node in line.set_up:
        stated_mover = _text(node, "PL").upper() or stated_mover
        for name, piece in _SET_UP.items():
            for value in node.get(name, []):
                for cell in _rectangle(game, _decoded(value)):
                    cells[cell] = piece
    if stated_mover in _COLOURS:
        mover = _COLOURS.index(stated_mover)
    elif line.movers:
        mover = line.movers[0]
    else:
        mover = 1 if cells.count(SIDES[0]) > cells.count(SIDES[1]) else 0
    return f"{''.join(cells)} {SIDES[mover]}"


def _rectangle(game: BoardGame, points: str) -> list[int]:
    """The cells of a point, or of two opposite corners with a colon between them."""
    _, columns = game.board_shape()
    first, _, last = points.partition(":")
    top, left = divmod(game.parse_cell(_move(game, first)), columns)
    bottom, right = divmod(game.parse_cell(_move(game, last or first)), columns)
    return [row * columns + column for row in range(top, bottom + 1) for column in range(left, right + 1)]


def format_sgf(played: Replay) -> str:
    game = played.game
    assert isinstance(game, BoardGame)
    root = _root_node(game, played)
    if played.record.position is not None:
        root |= _set_up_properties(game, played.states[0])
    tree = sgf_grammar.Coarse_game_tree()
    tree.sequence = [root, *_move_nodes(game, played)]
    return sgf_grammar.serialise_game_tree(tree).decode()


def _root_node(game: BoardGame, played: Replay) -> _Node:
    profile = ArenaProfile.of(game)
    black, white = played.record.players
    facts = {
        "FF": 4,
        "CA": "UTF-8",
        "GM": profile.sgf_number,
        "SZ": game.board_shape()[0],
        "RU": profile.sgf_rules(),
        "PB": black,
        "PW": white,
        "DT": played.record.date,
        "RE": _format_result(played),
    }
    return {name: [sgf_grammar.escape_text(str(fact).encode(errors="replace"))] for name, fact in facts.items() if fact}


def _set_up_properties(game: BoardGame, start: Array) -> _Node:
    """List every stone, and each cell that is empty here but not at the usual start."""
    cells = game.cells(start)
    usual = game.cells(game.start())
    listed = [cell for cell in range(len(cells)) if cells[cell] != EMPTY or usual[cell] != EMPTY]
    properties = {}
    for name, piece in _SET_UP.items():
        points = [_point(game, cell) for cell in listed if cells[cell] == piece]
        if points:
            properties[name] = points
    properties["PL"] = [_COLOURS[start[MOVER]].encode()]
    return properties


def _move_nodes(game: BoardGame, played: Replay) -> list[_Node]:
    movers = played.states[:, MOVER].tolist()
    nodes = []
    for ply, action in enumerate(played.actions.tolist()):
        node = {_COLOURS[movers[ply]]: [_point(game, game.cell_of(action))]}
        if ply < played.record.opening:
            node["C"] = [_OPENING_MOVE.encode()]
        nodes.append(node)
    return nodes


def _point(game: BoardGame, cell: int | None) -> bytes:
    """A letter for the column and one for the row. A pass has no cell, and is empty."""
    if cell is None:
        return b""
    row, column = divmod(cell, game.board_shape()[1])
    return f"{string.ascii_lowercase[column]}{string.ascii_lowercase[row]}".encode()


def _format_result(played: Replay) -> str:
    result = played.best_known_result()
    if result is None:
        return ""
    if result.winner is None:
        return "0"
    letters = {reason: letter for letter, reason in _REASONS.items()}
    if result.reason in letters:
        return f"{_COLOURS[result.winner]}+{letters[result.reason]}"
    return f"{_COLOURS[result.winner]}+{result.margin or ''}"
