"""Reversi's PGN, as WTHOR's text form and Edax have it."""

import re
import textwrap
from collections.abc import Iterator

from bonspiel.arena import Record, Replay, Source
from bonspiel.arena.games.reversi.ggf import stated_margin
from bonspiel.arena.records.entries import Entry, entry, forfeited
from bonspiel.envs.core import EMPTY, ENDING, MOVER, InputError, game_spec
from bonspiel.envs.reversi.rules import Reversi

_LONGEST_VALUE = 500
# Not every program escapes the quotes in a name.
_VALUE = rf'(?:[^"\\\n]++|\\.|"(?!\s{{0,8}}\])){{0,{2 * _LONGEST_VALUE}}}+'
_TAG_OR_COMMENT = re.compile(rf'\[\s*+(\w++)\s++"({_VALUE})"\s*+\]|\{{[^{{}}]*+\}}|;.*')
_FORFEIT = "rules infraction"
_Tags = list[tuple[str, str]]


def read_pgn(source: Source) -> Iterator[Entry]:
    for number, (tags, moves) in enumerate(_games_in(source.text()), 1):
        yield entry(f"{source.name}, game {number}", _read_game, dict(tags), moves)


def _games_in(text: str) -> Iterator[tuple[_Tags, str]]:
    """A game starts at a tag that follows moves. What comes before the first tag is a title."""
    tags, moves, start = _Tags(), list[str](), 0
    for found in _TAG_OR_COMMENT.finditer(text):
        moves.append(text[start : found.start()])
        start = found.end()
        if found[1]:
            if tags and (listed := " ".join(moves).strip()):
                yield from _apart(tags, listed)
                tags = []
            tags.append((found[1].lower(), found[2]))
            moves.clear()
    if (listed := " ".join([*moves, text[start:]]).strip()) or tags:
        yield from _apart(tags, listed)


def _apart(tags: _Tags, moves: str) -> Iterator[tuple[_Tags, str]]:
    """One tag may be repeated within a game. Where both players' names are too, games without moves came first."""
    names, start = [name for name, _ in tags], 0
    if names and names.count(names[0]) == names.count("black") == names.count("white") > 1:
        for place, name in enumerate(names):
            if place and name == names[0]:
                yield tags[start:place], ""
                start = place
    yield tags[start:], moves


def _read_game(tags: dict[str, str], moves: str) -> Replay:
    spec, position = _parse_fen(tags["fen"]) if tags.get("fen") else ("reversi", None)
    players = _unescaped(tags.get("black", "")), _unescaped(tags.get("white", ""))
    played = Record(spec, Reversi.version, players, position, _main_line(moves)).replay()
    is_forfeit = tags.get("termination", "").lower() == _FORFEIT and not played.states[-1, ENDING]
    if is_forfeit and tags.get("result") == _score(lost := forfeited(played)):
        return lost
    return played


def _unescaped(value: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", value) if "\\" in value else value


def _main_line(moves: str) -> str:
    """Without variations, and without marks such as `!?` and `$1`."""
    if not any(mark in moves for mark in "()$!?"):
        return moves
    depth, kept = 0, []
    for part in re.split(r"([()])|\$[0-9]+|[!?]", moves):
        depth += (part == "(") - (part == ")")
        if depth < 0:
            break
        if part and part != ")" and not depth:
            kept.append(part)
    if depth:
        raise InputError("the brackets of its variations do not match")
    return " ".join(kept)


def _parse_fen(fen: str) -> tuple[str, str]:
    """Rows run from the last to the first, with `p` for Black, `P` for White and digits for empty cells."""
    board, side, *_ = *fen.split(), "", ""
    rows = [re.sub("[1-8]", lambda digit: EMPTY * int(digit[0]), row) for row in board.split("/")[::-1]]
    if side.lower() not in ("b", "w") or not all(re.fullmatch(f"[-pP]{{{len(rows)}}}", row) for row in rows):
        raise InputError(f"its FEN is not a square of p, P and digits, and then b or w: {fen!r:.90}")
    cells = "".join(rows).replace("p", "X").replace("P", "O")
    return f"reversi:size={len(rows)}", f"{cells} {'X' if side.lower() == 'b' else 'O'}"


def format_pgn(played: Replay) -> str:
    game, record, start = played.game, played.record, played.states[0]
    assert isinstance(game, Reversi)
    tags = dict(Event="?", Black=record.players[0], White=record.players[1], Result=_score(played))
    if record.position is not None or game_spec(game) != "reversi":
        cells = game.cells(start).replace("X", "p").replace("O", "P")
        board = "/".join(cells[at : at + game.size] for at in range(0, len(cells), game.size)[::-1])
        board = re.sub(f"{EMPTY}+", lambda run: str(len(run[0])), board)
        tags |= dict(SetUp="1", FEN=f"{board} {'bw'[start[MOVER]]} - - 0 1")
    if record.ending == "forfeit":
        tags["Termination"] = _FORFEIT
    moves = [move.upper() for move in record.moves if move != "pass"] + ["pass"] * (record.moves[-1:] == ["pass"])
    numbered = (f"{ply // 2 + 1}. {move}" if ply % 2 == 0 else move for ply, move in enumerate(moves))
    lines = [f'[{name} "{_escaped(value)}"]' for name, value in tags.items()]
    return "\n".join([*lines, "", textwrap.fill(" ".join([*numbered, tags["Result"]]), 79), "", ""])


def _escaped(value: str) -> str:
    return re.sub(r'(["\\])', r"\\\1", " ".join(value.split())[:_LONGEST_VALUE])


def _score(played: Replay) -> str:
    """Black's discs and White's, with the empty cells going to the winner, and all of them after a forfeit."""
    if played.record.ending == "none":
        return "*"
    assert isinstance(played.game, Reversi)
    cells, margin = played.game.size**2, stated_margin(played)
    return f"{(cells + margin) // 2}-{(cells - margin) // 2}"
