"""SGF, for each board game whose profile has an SGF number. Only the main line is read."""

import itertools
import re
import string
from collections.abc import Iterator
from typing import Any

from sgfmill import sgf_grammar

from bonspiel.arena.profile import ArenaProfile, arena_profiles
from bonspiel.arena.records.entries import Entry, check_movers, entry, forfeited, replay_to_a_foul
from bonspiel.arena.records.record import Record, Replay
from bonspiel.arena.records.text import Source
from bonspiel.envs.core import EMPTY, ENDING, MOVER, SIDES, BoardGame, Game, InputError, game_name, game_spec

_COLOURS = "BW"
_SET_UP = {"AE": EMPTY, "AB": SIDES[0], "AW": SIDES[1]}
_UNENDED_VALUE = re.compile(rb"\s*\[")
_Node = dict[str, list[bytes]]


def read_sgf(source: Source, given: Game | None) -> Iterator[Entry]:
    """`given` supplies what a game leaves unsaid."""
    start, profiles = 0, [each for each in arena_profiles(given) if each.sgf_number]
    for number in itertools.count(1):
        tokens, end = sgf_grammar.tokenise(source.content, start)
        if not tokens:
            return
        yield entry(f"{source.name}, game {number}", _read_game, source.content[start:end], profiles, given)
        if tokens[-1][0] == "I" and _UNENDED_VALUE.match(source.content, end):
            return
        start = end


def _read_game(text: bytes, profiles: list[ArenaProfile], given: Game | None) -> Replay:
    try:
        nodes: list[_Node] = list(sgf_grammar.main_sequence_iter(sgf_grammar.parse_sgf_game(text)))
    except ValueError as error:
        raise InputError(f"this is not whole SGF: {error}") from None
    if any("" in node for node in nodes):
        raise InputError("the names of SGF's properties are in capitals")
    root, game = nodes[0], _game_of(nodes[0], profiles, given)
    set_up, moves, movers = list[_Node](), list[str](), list[int]()
    for node in nodes:
        if node.keys() & {*_SET_UP, "PL"} and not moves:
            set_up.append(node)
        elif node.keys() & _SET_UP:
            raise InputError(f"it adds or removes stones after move {len(moves)}")
        for colour in (name for name in node if name in tuple(_COLOURS)):
            moves += [_move(game, value.decode(errors="replace").strip().lower()) for value in node[colour]]
            movers += [_COLOURS.index(colour)] * len(node[colour])

    position = _position(game, set_up, movers) if set_up else None
    players = _text(root, "PB"), _text(root, "PW")
    played = replay_to_a_foul(Record(game_spec(game), game.version, players, position, moves))
    check_movers(played, moves, movers)
    state = played.states[-1]
    is_forfeit = not state[ENDING] and _text(root, "RE").upper().startswith(f"{_COLOURS[1 - state[MOVER]]}+F")
    return forfeited(played) if is_forfeit else played


def _text(root: _Node, name: str) -> str:
    encoding = root.get("CA", [b"utf-8"])[0].decode(errors="replace")
    try:
        return sgf_grammar.simpletext_value(root.get(name, [b""])[0]).decode(encoding, "replace").strip()
    except (LookupError, ValueError):
        raise InputError(f"its character set {encoding!r:.40} is unknown") from None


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
    facts |= dict(PB=record.players[0], PW=record.players[1], RE=_result(played))
    root = {name: [sgf_grammar.escape_text(str(fact).encode(errors="replace"))] for name, fact in facts.items() if fact}
    if record.position is not None:
        usual, cells = game.cells(game.start()), game.cells(start)
        for name, piece in _SET_UP.items():
            listed = (cell for cell, own in enumerate(cells) if own == piece and {own, usual[cell]} != {EMPTY})
            root |= {name: points} if (points := [_point(game, cell) for cell in listed]) else {}
        root["PL"] = [_COLOURS[start[MOVER]].encode()]
    turns = zip(played.states[:, MOVER].tolist(), played.actions.tolist(), strict=False)
    tree = sgf_grammar.Coarse_game_tree()
    tree.sequence = [root, *({_COLOURS[mover]: [_point(game, game.cell_of(action))]} for mover, action in turns)]
    return sgf_grammar.serialise_game_tree(tree).decode()


def _point(game: BoardGame, cell: int | None) -> bytes:
    places = () if cell is None else divmod(cell, game.board_shape()[1])[::-1]
    return "".join(string.ascii_lowercase[place] for place in places).encode()


def _result(played: Replay) -> str:
    record = played.record
    if record.winner is None:
        return "" if record.ending == "none" else "0"
    margin = played.summary().get("margin")
    return f"{_COLOURS[record.winner]}+{'F' if record.ending == 'forfeit' else abs(margin) if margin else ''}"
