"""The day of a game, which each format writes in its own way."""

import re
from datetime import UTC, datetime

_YEAR_FIRST = re.compile(r"([0-9]{4})(?:[-./]([0-9]{1,2})(?:[-./]([0-9]{1,2}))?)?(?![0-9])")
_SECONDS_SINCE_1970 = re.compile(r"[0-9]{9,10}")


def parse_date(text: str) -> str | None:
    """Give a date as `2021-01-02`, `2021-01` or `2021`. One that does not start with its year is kept as it is."""
    text = text.strip()
    if not text.strip("?.-/"):
        return None
    if _SECONDS_SINCE_1970.fullmatch(text):
        return datetime.fromtimestamp(int(text), UTC).date().isoformat()
    found = _YEAR_FIRST.match(text)
    if found:
        return "-".join(part.zfill(2) for part in found.groups() if part)
    return text


def dotted_date(date: str, unknown_part: str | None = None) -> str:
    """Give a date as `2021.01.02`. `unknown_part` stands for a missing month or day."""
    found = _YEAR_FIRST.fullmatch(date)
    if not found:
        return date
    return ".".join(part for part in found.groups(unknown_part) if part)
