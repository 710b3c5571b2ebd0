"""The agents that a run has kept, rated on one scale."""

from pathlib import Path
from typing import NamedTuple

from bonspiel.agents import named
from bonspiel.agents.agent import Sims
from bonspiel.agents.loading import agent_from
from bonspiel.agents.trained import weights_for
from bonspiel.agents.weights import history_file, kept_iterations
from bonspiel.arena.matches import MATCH_GAMES
from bonspiel.arena.tournaments import rate_pairs
from bonspiel.envs.core import Game, InputError, Option
from bonspiel.recipes.run.folder import read_description, read_rows
from bonspiel.storage.versions import stored_game

_GAPS = (1, 2, 4)
"""Each agent plays those that are this many places after it. Wider gaps would be one-sided, and tell little."""
_MIN_OPENING_PLIES = 2
"""These agents always play the same, so only random openings make their games differ."""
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
    run = Path(run)
    games = MATCH_GAMES.parse(games)
    games += games % 2  # each opening is played from both seats
    sims = _SIMS.parse(sims)
    game = stored_game(read_description(run))
    seconds = {row["iteration"]: row["seconds"] for row in read_rows(run)}
    kept = kept_iterations(run)
    if len(kept) < 2:
        raise InputError(f"{run} has kept fewer than two agents; train it with --history")

    agents = [named(str(each), agent_from(weights_for(game, history_file(run, each)), sims)) for each in kept]
    pairs = [(place, place + gap) for gap in _GAPS for place in range(len(kept) - gap)]
    result = rate_pairs(game, agents, pairs, games, seed, opening_plies=rating_opening_plies(game), workers=workers)

    by_iteration = {int(rating.agent): rating for rating in result.ratings}
    zero = by_iteration[kept[0]].elo
    ratings = []
    for iteration in kept:
        rating = by_iteration[iteration]
        low, high = rating.interval
        interval = low - zero, high - zero
        ratings.append(CheckpointRating(iteration, seconds.get(iteration, 0.0), rating.elo - zero, interval))
    return ratings


def rating_opening_plies(game: Game) -> int:
    """For matches between a run's own agents."""
    return max(game.match_opening_plies, _MIN_OPENING_PLIES)
