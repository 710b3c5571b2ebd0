"""Measure the shipped agents and the three levels again. Name games to measure only those.

GRhino's rows need `gtp-rhino`, from Debian's grhino package.
"""

import os
import shutil
import sys
import time

from timing import show_machine

from bonspiel.agents import make_agent
from bonspiel.arena import exam, match
from bonspiel.envs.core import Batch

RHINO = shutil.which("gtp-rhino", path=os.environ["PATH"] + os.pathsep + "/usr/games")
LEVELS = [("medium", "easy"), ("hard", "medium")]
PAIRINGS = {
    "tictactoe": [("pretrained", "perfect"), *LEVELS],
    "reversi": [
        ("pretrained", "alphabeta:depth=10"),
        *[("pretrained", f"gtp:command={RHINO} -l {level}") for level in (2, 3) if RHINO],
        *[("pretrained:solve=14", f"gtp:command={RHINO} -l 3")] * bool(RHINO),
        *LEVELS,
    ],
    "gomoku": [*(("pretrained", each) for each in ("mcts", "mcts:playouts=50000", "alphabeta:depth=4")), *LEVELS],
    "gomoku:size=15": [],
    "duel": [
        *[(agent, "alphabeta:depth=4") for agent in ("pretrained", "pretrained:sims=200")],
        ("pretrained", "perfect"),
        *LEVELS,
    ],
    "curling:ends=4": [("pretrained:ms=20", "kr-uct:ms=20")],
    "curling:physics=fcv1,ends=4": [("pretrained:ms=20", "kr-uct:ms=20")],
    "curling:doubles=true,ends=4": [("pretrained:ms=20", "kr-uct:ms=20")],
    "curling:physics=fcv1,doubles=true,ends=4": [("pretrained:ms=20", "kr-uct:ms=20")],
    "curling:ends=1": LEVELS,
}
_AGAINST_ITSELF = "expert:ms=10", "expert:ms=10"
_WITH_TWO_THREADS = "expert:ms=100,threads=2", "expert:ms=100"
ON_EVEN_OPENINGS = {
    "reversi": [_AGAINST_ITSELF, _WITH_TWO_THREADS],
    "gomoku": [_AGAINST_ITSELF],
    "gomoku:size=15": [_AGAINST_ITSELF, _WITH_TWO_THREADS],
}


def slowest_reply(game: str, spec: str) -> float:
    """Seconds, over the first 60 positions of a game between `hard` and `medium`, with the kernels compiled."""
    agent, seconds = make_agent(spec, game), []
    states = match(game, "hard", "medium", games=1).records[0].replay().states[:-1][:60]
    games = Batch.holding(agent.game, states)
    agent.act(games, games.rows[:1])
    for row in games.rows:
        start = time.perf_counter()
        agent.act(games, games.rows[row : row + 1])
        seconds.append(time.perf_counter() - start)
    return max(seconds)


def main() -> None:
    show_machine()
    for game, pairings in PAIRINGS.items():
        if sys.argv[1:] and game.partition(":")[0] not in sys.argv[1:]:
            continue
        even = [(*pair, "balanced") for pair in ON_EVEN_OPENINGS.get(game, ())]
        for first, second, openings in [*((*pair, None) for pair in pairings), *even]:
            start = time.perf_counter()
            result = match(game, first, second, openings=openings, workers=1 if openings else None)
            seconds = time.perf_counter() - start
            print(
                f"{game}: {first} scores {result.score:.1%} ({result.interval[0]:.1%} to {result.interval[1]:.1%}) "
                f"against {second}: +{result.wins} ={result.draws} -{result.losses}, {seconds:.0f} s",
                flush=True,
            )
        for spec in dict.fromkeys(first for first, _ in pairings):
            print(f"{game}: the slowest reply of {spec} takes {slowest_reply(game, spec):.2f} s", flush=True)
        if game in ("tictactoe", "duel"):
            print(f"{game}: {exam(game, 'pretrained').verdict()}", flush=True)


if __name__ == "__main__":
    main()
