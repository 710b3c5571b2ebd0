"""The rules of Gomoku, as records and tournaments name them."""

import re

from bonspiel.envs.gomoku.rules import Gomoku

_NUMBERED = {"0": "freestyle", "1": "standard", "4": "renju", "5": "renju", "8": "freestyle caro", "9": "standard caro"}
"""Gomocup's numbers add 1 for exactly five, 4 for renju and 8 for caro."""
NUMBERS_IN_WORDS = "0 (five or more), 1 (exactly five), 4 (renju), and 8 or 9 (caro)"


def rule_named(text: str) -> dict[str, bool] | None:
    """The options of the rule that a tournament's name, or a record's note of its rules, mentions."""
    found = re.search(r"\b(renju|rif|standard|free[- ]?style)(?![a-z])", text.lower())
    is_caro = bool(re.search(r"\bcaro(?![a-z])", text.lower()))
    if not found:
        return dict(exact=True, renju=False, caro=True) if is_caro else None  # as Gomocup's league plays it
    return dict(exact=found[1] == "standard", renju=found[1] in ("renju", "rif"), caro=is_caro)


def rule_numbered(number: str) -> dict[str, bool] | None:
    """The options of one of Gomocup's rules."""
    return rule_named(_NUMBERED.get(number, ""))


def name_of_rule(game: Gomoku) -> str:
    if game.renju:
        return "renju"
    return ("standard" if game.exact else "freestyle") + (" caro" if game.caro else "")
