"""Make the shipped even openings again: random ones that `expert` finds level, first in a short search and then a long.

Name games to make only theirs.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bonspiel.agents import Limits, make_agent
from bonspiel.arena import ArenaProfile
from bonspiel.envs.core import Array, Batch, sign_of
from bonspiel.recipes.run.starts import play_in_squares


class Sieve(NamedTuple):
    plies: range
    area: int
    """The side of a square, anywhere on the board, that holds all the moves."""
    most_values: dict[int, float]
    """By the nodes of a search, the furthest that its value may be from the centre."""
    centre: float = 0
    """The first player's value where the chances are even. Reversi's second player gains by having the last move."""


_STONES = Sieve(range(3, 8), 6, {100: 0.3, 1000: 0.15, 15_000: 0.08})
SIEVES = {"reversi": Sieve(range(8, 9), 8, {3000: 3, 500_000: 1.5}, centre=1.3)}
SIEVES |= {f"gomoku{options}": _STONES for options in ("", ":size=15", ":size=15,renju=true", ":size=20")}
_FOLDER = Path(__file__).parent.parent / "arena" / "openings"
OPENINGS, _AT_A_TIME = 200, 200


def canonical(games: Batch, rows: Array) -> Array:
    planes, symmetries = games.observe(rows, games.movers(rows))[0], games.game.symmetries()
    return symmetries.turn_observations(planes, symmetries.canonical(planes))


def make(spec: str, sieve: Sieve) -> None:
    expert, rng, found = make_agent("expert", spec), np.random.default_rng(0), {}
    while len(found) < OPENINGS:
        games = Batch(expert.game, _AT_A_TIME, trails=True)
        play_in_squares(games, rng.choice(sieve.plies, len(games)), sieve.area, rng)
        rows = games.unfinished()
        for nodes, most in sieve.most_values.items():
            limits = Limits(nodes=nodes)
            values = expert.new_search(limits, for_analysis=True).run(games.states[rows], limits, in_full=True).values
            rows = rows[abs(values * sign_of(games.movers(rows)) - sieve.centre) <= most]
        for row, planes in zip(rows, canonical(games, rows), strict=True):
            found.setdefault(planes.tobytes(), " ".join(map(expert.game.format_move, games.trails[row].moves)))
    file = _FOLDER / ArenaProfile.of(expert.game).balanced_openings().name
    file.write_text("\n".join([*found.values()][:OPENINGS]) + "\n")
    print(f"Wrote {file}", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or SIEVES:
        make(name, SIEVES[name])
