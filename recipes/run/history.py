"""The agents that a run has kept, rated on one scale."""

from pathlib import Path
from typing import NamedTuple

from bonspiel.agents import named
from bonspiel.agents.agent import Sims
from bonspiel.agents.storage import history_file, kept_iterations, stored_game
from bonspiel.agents.trained import agent_from, weights_for
from bonspiel.arena.matches import MATCH_GAMES
from bonspiel.arena.tournaments import rate_pairs
from bonspiel.envs.core import InputError, Option
from bonspiel.recipes.run.folder import read_description, read_rows

_GAPS = (1, 2, 4)
"""Each agent plays those that are this many places after it. Wider gaps would be one-sided, and tell little."""
_SIMS = Option.annotated("sims", Sims)


class CheckpointRating(NamedTuple):
    """One agent of a run's history, which plays as `run:checkpoint=ITERATION,path=...`."""

    iteration: int
    seconds: float
    elo: float
    """Over the run's first agent."""
    interval: tuple[float, float]
    """The 95% interval of its distance from the mean of them all."""


def rate_history(
    run: str | Path, *, games: int = 100, sims: int = 0, seed: int = 0, workers: int | None = None
) -> list[CheckpointRating]:
    """Rate a run's kept agents by one Elo fit to matches of `games` between near neighbours."""
    run, games, sims = Path(run), MATCH_GAMES.parse(games), _SIMS.parse(sims)
    game, seconds = stored_game(read_description(run)), {row["iteration"]: row["seconds"] for row in read_rows(run)}
    if len(kept := kept_iterations(run)) < 2:
        raise InputError(f"{run} has kept fewer than two agents; train it with --history")
    agents = [named(str(each), agent_from(weights_for(game, history_file(run, each)), sims)) for each in kept]
    pairs = [(place, place + gap) for gap in _GAPS for place in range(len(kept) - gap)]
    plies = max(game.match_opening_plies, 2)  # since these agents always play the same
    result = rate_pairs(game, agents, pairs, games + games % 2, seed, opening_plies=plies, workers=workers)
    ratings = sorted(result.ratings, key=lambda each: int(each.agent))
    zero = ratings[0].elo
    return [
        CheckpointRating(
            number, seconds.get(number, 0.0), each.elo - zero, (each.interval[0] - zero, each.interval[1] - zero)
        )
        for number, each in zip(kept, ratings, strict=True)
    ]
