"""The text of one game in GGF, the format of the Reversi servers and of NBoard."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bonspiel.envs.core import MOVER, Array, InputError
from bonspiel.envs.reversi.rules import Reversi

_TAG = re.compile(r"\b([A-Za-z]{1,8})\s{0,8}\[([^\]]*)\]?")


class GgfGame(NamedTuple):
    spec: str
    position: str | None
    moves: list[str]
    movers: list[int]
    tags: dict[str, str]


def parse_ggf(text: str) -> GgfGame:
    pairs = [(name.upper(), value) for name, value in _TAG.findall(text)]
    tags = dict(pairs)
    if tags.get("GM", "").strip().lower() not in ("othello", "reversi"):
        raise InputError(f"GGF is read only for GM[Othello], and this has GM[{tags.get('GM', '')!r:.30}]")
    if "a" in tags.get("TY", "").lower():
        raise InputError("it is a game of anti-Reversi, which Bonspiel does not play")
    board = re.fullmatch(r"\s*([0-9]+)\s+(.*)", tags.get("BO", ""), re.DOTALL)
    if not board:
        raise InputError("it has no starting board, such as BO[8 ... *]")
    size, position = board.groups()
    turns = [(name, value) for name, value in pairs if name in ("B", "W")]
    moves = [move_in(value) for _, value in turns]
    movers = ["BW".index(name) for name, _ in turns]
    return GgfGame(f"reversi:size={size}", position, moves, movers, tags)


def move_in(text: str) -> str:
    """The move alone, without the evaluation and the time that may follow it."""
    return re.split(r"[/\s]", text.strip(), maxsplit=1)[0]


def move_text(game: Reversi, action: int) -> str:
    return "PA" if action == game.pass_action() else game.format_move(action).upper()


def format_ggf(game: Reversi, start: Array, actions: Sequence[int], tags: Mapping[str, str]) -> str:
    position = game.format_position(start).replace("X", "*")
    properties = ["GM[Othello]"]
    properties += [f"{name}[{_plain(value)}]" for name, value in tags.items()]
    properties += [f"TY[{game.size}]", f"BO[{game.size} {position}]"]
    for ply, action in enumerate(actions, int(start[MOVER])):
        colour = "BW"[ply % 2]
        properties.append(f"{colour}[{move_text(game, action)}]")
    return f"(;{''.join(properties)};)"


def _plain(value: str) -> str:
    """GGF has no escapes, so a value's square brackets become round ones."""
    return " ".join(value.split()).replace("[", "(").replace("]", ")")
