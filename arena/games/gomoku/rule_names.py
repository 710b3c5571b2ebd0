"""The rules of Gomoku, as records and tournaments name them."""

import re

_NUMBERED = {"0": "freestyle", "1": "standard", "4": "renju", "5": "renju"}
"""Gomocup's numbers add 1 for exactly five and 4 for renju."""


def rule_named(text: str) -> dict[str, bool] | None:
    """The options of the rule that a tournament's name, or a record's note of its rules, mentions."""
    found = re.search(r"\b(renju|rif|standard|free[- ]?style)(?![a-z])", text.lower())
    return dict(exact=found[1] == "standard", renju=found[1] in ("renju", "rif")) if found else None


def rule_numbered(number: str) -> dict[str, bool] | None:
    """The options of one of Gomocup's rules."""
    return rule_named(_NUMBERED.get(number, ""))
