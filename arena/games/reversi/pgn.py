"""The text form of WTHOR's games."""

import re
from collections.abc import Iterator

from bonspiel.arena import Record, Replay, Source
from bonspiel.envs.core import located


def read_pgn(source: Source) -> Iterator[Replay]:
    games: list[tuple[dict[str, str], list[str]]] = []
    for _, line in source.lines():
        if tag := re.fullmatch(r'\[\s*(\w+)\s+"(.*)"\s*\]', line):
            if not games or games[-1][1] or tag[1].lower() in games[-1][0]:
                games.append(({}, []))
            games[-1][0][tag[1].lower()] = tag[2]
        elif games:  # what comes before the first tag is a title
            games[-1][1].append(re.sub(r"(?<!\w)(\d+\.+|\d+-\d+|\*)", " ", line))
    for number, (tags, lines) in enumerate(games, 1):
        with located(f"{source.name}, game {number}"):
            players = tags.get("black", ""), tags.get("white", "")
            replayed = Record("reversi", players=players, moves=" ".join(lines)).replay()
        yield replayed
