"""A round robin, rated by one fit to all its games."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from bonspiel.agents import AgentSpec, named
from bonspiel.arena.elo import RatedGames, fit_elo
from bonspiel.arena.matches import MATCH_GAMES, SEED, MatchResult, first_mover_score, match, opened_agents
from bonspiel.arena.plots import save_figure
from bonspiel.arena.records.names import shareable_names
from bonspiel.arena.records.writing import check_record_file, save_played
from bonspiel.arena.tables import Table, Tabular, shown_time
from bonspiel.envs.core import Game, GameSpec, InputError, game_spec, make_game


@dataclass(frozen=True)
class Rating:
    agent: str
    elo: float
    """The field's mean is 0."""
    interval: tuple[float, float]
    scores: list[float | None]
    """Against each agent, in the order of the ratings."""
    seconds_per_move: float = field(default=0.0, compare=False)
    """The mean of its matches'."""


@dataclass(frozen=True)
class TournamentResult(Tabular):
    """Elo ratings, and the matches behind them."""

    game: str
    ratings: list[Rating]
    """Best first."""
    first_move_elo: float
    matches: list[MatchResult]

    def summary(self) -> dict[str, Any]:
        ratings, matches = [vars(each) for each in self.ratings], [each.summary() for each in self.matches]
        return vars(self) | {"ratings": ratings, "matches": matches}

    def table(self) -> Table:
        places = [str(place) for place in range(1, len(self.ratings) + 1)]
        rows = [
            (place, each.agent, _elo(each), *map(_percent, each.scores), shown_time(each.seconds_per_move))
            for place, each in zip(places, self.ratings, strict=True)
        ]
        first_move = f"Moving first is worth {self.first_move_elo:z.0f} Elo."
        repeats = (note for each in self.matches for note in each.notes())
        return Table(("", "Agent", "Elo (95%)", *places, "Time a move"), rows, notes=[first_move, *repeats])

    def plot(self, path: str | Path) -> None:
        from matplotlib.figure import Figure

        ratings = self.ratings[::-1]
        figure = Figure(figsize=(8, 1.2 + 0.35 * len(ratings)), layout="constrained")
        axes = figure.add_subplot(title=self.game, xlabel="Elo, with 95% intervals")
        errors = [each.interval[1] - each.elo for each in ratings]
        axes.errorbar([each.elo for each in ratings], range(len(ratings)), xerr=errors, fmt="o", capsize=3)
        axes.set_yticks(range(len(ratings)), [each.agent for each in ratings], parse_math=False)
        axes.grid(alpha=0.3)
        save_figure(figure, Path(path) if Path(path).suffix else Path(f"{path}.png"), dpi=110)


def _elo(rating: Rating) -> str:
    return f"{rating.elo:z.0f} ± {rating.interval[1] - rating.elo:.0f}"


def _percent(score: float | None) -> str:
    return "" if score is None else f"{score:.0%}"


def tournament(
    game: GameSpec,
    agents: Sequence[AgentSpec] | Mapping[str, AgentSpec],
    *,
    games: int = 100,
    seed: int = 0,
    opening_plies: int | None = None,
    openings: str | Path | None = None,
    workers: int | None = None,
    record: str | Path | None = None,
    on_progress: Callable[[int], None] | None = None,
) -> TournamentResult:
    """Every pair of agents plays a match of `games`, an even number. The keys of a dict are names for the table."""
    game, games = make_game(game), MATCH_GAMES.parse(games)
    if isinstance(agents, str) or len(agents) < 2 or games % 2:
        raise InputError("a tournament needs at least two agents, and an even number of games for each pair")
    if record is not None:
        check_record_file(Path(record), game, [openings])
    specs = [named(*each) for each in agents.items()] if isinstance(agents, Mapping) else agents
    common: dict[str, Any] = {"opening_plies": opening_plies, "openings": openings, "workers": workers}
    pairs = list(itertools.combinations(range(len(specs)), 2))
    result = rate_pairs(game, specs, pairs, games, seed, on_progress=on_progress, **common)
    if record is not None:
        save_played(Path(record), [played for each in result.matches for played in each.records], result)
    return result


def rate_pairs(
    game: Game, agents: Sequence[AgentSpec], pairs: Sequence[tuple[int, int]], games: int, seed: int, **options: Any
) -> TournamentResult:
    """Each pair of places in `agents` plays a match with these options."""
    seeds = np.random.default_rng(SEED.parse(seed)).integers(2**53, size=len(pairs))
    with opened_agents(game, agents) as players:
        matches = [
            match(game, players[one], players[other], games=games, seed=each, **options)
            for (one, other), each in zip(pairs, seeds, strict=True)
        ]
    # Agents whose names differ only in their folders must be told apart in all the records, and not match by match.
    names = shareable_names(*(player.name for player in players))
    for (one, other), played in zip(pairs, matches, strict=True):
        seatings = itertools.cycle([(names[one], names[other]), (names[other], names[one])])
        played.records[:] = [replace(record, players=next(seatings)) for record in played.records]

    elos, errors, first_move = fit_elo(len(players), _rated_games(pairs, matches))
    pair_scores = {pair: each.score for pair, each in zip(pairs, matches, strict=True)}
    pair_scores |= {(other, one): 1 - score for (one, other), score in pair_scores.items()}
    order = np.argsort(-elos).tolist()
    intervals = list(zip((elos - errors).tolist(), (elos + errors).tolist(), strict=True))
    against = [[pair_scores.get((one, other)) for other in order] for one in range(len(players))]
    times, owners = np.ravel([each.seconds_per_move for each in matches]), np.ravel(pairs)
    seconds = (np.bincount(owners, times, len(players)) / np.bincount(owners, None, len(players)).clip(min=1)).tolist()
    ratings = [Rating(players[one].name, float(elos[one]), intervals[one], against[one], seconds[one]) for one in order]
    return TournamentResult(game_spec(game), ratings, first_move, matches)


def _rated_games(pairs: Sequence[tuple[int, int]], matches: list[MatchResult]) -> RatedGames:
    lengths = [each.games for each in matches]
    seatings = [np.tile([pair, pair[::-1]], (games // 2, 1)) for pair, games in zip(pairs, lengths, strict=True)]
    first, second = np.concatenate(seatings).T
    scores = np.array([first_mover_score(record) for each in matches for record in each.records])
    weights = np.repeat([each.effective_games / each.games for each in matches], lengths)
    # Hashes differ between processes, so the openings are numbered as they come, and the sums repeat exactly.
    numbers: dict[int, int] = {}
    openings = np.array([numbers.setdefault(key, len(numbers)) for each in matches for key in each.opening_keys])
    return RatedGames(first, second, scores, weights, openings)
