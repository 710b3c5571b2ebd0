"""Curling as a game: its rules, with their notation and drawing."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from bonspiel.envs.core import Array, InputError, parse_json
from bonspiel.envs.curling import words
from bonspiel.envs.curling.calls import action_of_words, words_for
from bonspiel.envs.curling.encodings import Mirror
from bonspiel.envs.curling.positions import format_position, parse_position
from bonspiel.envs.curling.rules import CurlingRules

if TYPE_CHECKING:
    from PIL.Image import Image

_WORD = re.compile("[a-zA-Z]{2}")


class Curling(CurlingRules):
    """Teams throw eight stones each in an end. The team nearest the centre scores one for each stone in the rings that
    beats the other team's best, and throws first in the next end. Guards in front of the rings are safe from the first
    few stones. Pick a spot: a draw stops there, and a tap, hit or peel runs through it, each harder than the last.
    No throw is perfect. In doubles, the team with the hammer first places a stone for each side, and each team then
    throws five, of which the first three in all may remove no stone."""

    allocates = False
    needs_compiling = True

    def parse_position(self, position: object) -> Array:
        return parse_position(self, position)

    def format_position(self, state: Array) -> dict[str, Any]:
        return format_position(self, state)

    def symmetries(self) -> Mirror:
        return Mirror()

    def split_moves(self, text: str) -> list[Any]:
        return parse_json(text)

    def parse_move(self, move: str) -> Any:
        raise InputError("a curling move is three numbers")

    def format_move(self, action: Iterable[float]) -> list[float]:
        return [float(number) for number in action]

    def describe(self, state: Array) -> str:
        from bonspiel.envs.curling.drawing import describe

        return describe(self, state)

    def describe_rules(self) -> str:
        return words.describe_rules(self)

    def describe_position(self, state: Array) -> str:
        return words.describe_position(self, state)

    def describe_move(self, state: Array, action: Array) -> str:
        return words_for(self, state, action)

    def describe_legal_moves(self, state: Array, actions: list[int]) -> str:
        return words.describe_legal_moves(self, state)

    def moves_in(self, state: Array, text: str) -> list[Any]:
        """A call in a curler's words, or else the three numbers of an action."""
        call = text.strip(" *.")
        return [action_of_words(self, state, call)] if _WORD.search(call) else super().moves_in(state, text)

    def draw(self, state: Array) -> "Image":
        from bonspiel.envs.curling.drawing import draw

        return draw(self, state)
