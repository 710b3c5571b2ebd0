"""A result that a file states, where the board cannot show it."""

import math
from dataclasses import dataclass
from typing import Literal, Self, get_args

Reason = Literal["resignation", "time", "forfeit", "agreement"]


@dataclass(frozen=True)
class StatedResult:
    winner: int | None
    """None for a draw."""
    reason: Reason | None = None
    margin: float | None = None
    """The winner's lead, if the file gives one."""

    def __post_init__(self) -> None:
        if self.winner is not None and (type(self.winner) is not int or self.winner not in (0, 1)):
            raise ValueError(f"its result's winner is 0, 1 or null, not {self.winner!r:.40}")
        if self.reason not in (None, *get_args(Reason)):
            raise ValueError(f"its result's reason is one of {', '.join(get_args(Reason))}, not {self.reason!r:.40}")
        if self.margin is not None and not (isinstance(self.margin, int | float) and 0 < self.margin < 1e9):
            raise ValueError(f"its result's margin is a number above 0, not {self.margin!r:.40}")

    @classmethod
    def of_lead(cls, lead: float, reason: Reason | None = None) -> Self:
        """From player 0's lead, which is negative where player 1 won."""
        if lead == 0:
            return cls(None, reason)
        margin = abs(lead)
        return cls(0 if lead > 0 else 1, reason, int(margin) if margin == math.floor(margin) else margin)

    def __str__(self) -> str:
        text = "drawn" if self.winner is None else f"player {self.winner} wins"
        if self.margin is not None:
            text += f" by {self.margin:g}"
        return f"{text} ({self.reason})" if self.reason else text
