"""A round robin, rated by one fit to all its games."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bonspiel.agents import AgentSpec, named
from bonspiel.arena.elo import EloFit, RatedGames, fit_elo
from bonspiel.arena.match_result import MatchResult
from bonspiel.arena.matches import MATCH_GAMES, SEED, first_mover_score, opened_agents, play_match, worker_count
from bonspiel.arena.playing import Referee
from bonspiel.arena.plots import save_figure
from bonspiel.arena.records.journal import Journal
from bonspiel.arena.records.names import shareable_names
from bonspiel.arena.records.writing import check_record_file
from bonspiel.arena.schedule import Schedule
from bonspiel.arena.tables import Table, Tabular, shown_time
from bonspiel.envs.core import Game, GameSpec, InputError, game_spec, make_game

_Pairs = Sequence[tuple[int, int]]
"""For each match, the places of its two agents in a list."""


@dataclass(frozen=True)
class Rating:
    agent: str
    elo: float
    """The mean of all the agents' ratings is 0."""
    interval: tuple[float, float]
    scores: list[float | None]
    """Its score against each agent, in the order of the ratings."""
    seconds_per_move: float = field(default=0.0, compare=False)
    """The mean over its matches."""


@dataclass(frozen=True)
class TournamentResult(Tabular):
    """Elo ratings, and the matches behind them."""

    game: str
    ratings: list[Rating]
    """The best agent comes first."""
    first_move_elo: float
    matches: list[MatchResult]

    def summary(self) -> dict[str, Any]:
        ratings = [vars(each) for each in self.ratings]
        matches = [each.summary() for each in self.matches]
        return vars(self) | {"ratings": ratings, "matches": matches}

    def table(self) -> Table:
        places = [str(place) for place in range(1, len(self.ratings) + 1)]
        header = ("", "Agent", "Elo (95%)", *places, "Time a move")
        rows = []
        for place, rating in zip(places, self.ratings, strict=True):
            scores = [_percent(score) for score in rating.scores]
            rows.append((place, rating.agent, _elo(rating), *scores, shown_time(rating.seconds_per_move)))
        notes = [f"Moving first is worth {self.first_move_elo:z.0f} Elo."]
        for each in self.matches:
            notes += each.notes()
        return Table(header, rows, notes=notes)

    def plot(self, path: str | Path) -> None:
        from matplotlib.figure import Figure

        ratings = self.ratings[::-1]
        figure = Figure(figsize=(8, 1.2 + 0.35 * len(ratings)), layout="constrained")
        axes = figure.add_subplot(title=self.game, xlabel="Elo, with 95% intervals")
        heights = range(len(ratings))
        elos = [each.elo for each in ratings]
        errors = [each.interval[1] - each.elo for each in ratings]
        axes.errorbar(elos, heights, xerr=errors, fmt="o", capsize=3)
        axes.set_yticks(heights, [each.agent for each in ratings], parse_math=False)
        axes.grid(alpha=0.3)
        file = Path(path) if Path(path).suffix else Path(f"{path}.png")
        save_figure(figure, file, dpi=110)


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
    resume: bool = False,
    on_progress: Callable[[int], None] | None = None,
) -> TournamentResult:
    """Every pair of agents plays a match of `games`, an even number. The keys of a dict are names for the table."""
    game = make_game(game)
    games = MATCH_GAMES.parse(games)
    if isinstance(agents, str) or len(agents) < 2 or games % 2:
        raise InputError("a tournament needs at least two agents, and an even number of games for each pair")
    if record is not None:
        check_record_file(Path(record), game, [openings])
    journal = Journal(record, resume)
    specs = [named(name, agent) for name, agent in agents.items()] if isinstance(agents, Mapping) else agents
    pairs = list(itertools.combinations(range(len(specs)), 2))
    result = rate_pairs(
        game,
        specs,
        pairs,
        games,
        seed,
        opening_plies=opening_plies,
        openings=openings,
        workers=workers,
        journal=journal,
        on_progress=on_progress,
    )
    records = [played for each in result.matches for played in each.records]
    journal.finish(records, result, is_complete=not any(each.unplayed for each in result.matches))
    return result


def rate_pairs(
    game: Game,
    agents: Sequence[AgentSpec],
    pairs: _Pairs,
    games: int,
    seed: int,
    *,
    opening_plies: int | None,
    workers: int | None,
    openings: str | Path | None = None,
    journal: Journal | None = None,
    on_progress: Callable[[int], None] | None = None,
) -> TournamentResult:
    """Each pair of places in `agents` plays a match."""
    seeds = np.random.default_rng(SEED.parse(seed)).integers(2**53, size=len(pairs)).tolist()
    workers = worker_count(workers)
    journal = journal or Journal()
    with opened_agents(game, agents) as players:
        names = [player.name for player in players]
        # Agents whose names differ only in their folders must be told apart in all the records, not match by match.
        shareable = shareable_names(*names)
        referees = []
        for pair, each in zip(pairs, seeds, strict=True):
            schedule = Schedule(game, games, each, opening_plies, openings)
            opponents = [players[place] for place in pair]
            names_in_records = [shareable[place] for place in pair]
            referees.append(Referee(schedule, opponents, names_in_records, journal, workers, on_progress))
        journal.check_all_are_claimed()
        matches = list(map(play_match, referees))
    fit = fit_elo(len(names), _rated_games(pairs, matches))
    return TournamentResult(game_spec(game), _ratings(names, fit, pairs, matches), fit.first_move, matches)


def _ratings(names: list[str], fit: EloFit, pairs: _Pairs, matches: list[MatchResult]) -> list[Rating]:
    scores = _scores_by_pair(pairs, matches)
    seconds = _mean_seconds_per_move(len(names), pairs, matches)
    best_first = np.argsort(-fit.ratings).tolist()
    ratings = []
    for one in best_first:
        elo = float(fit.ratings[one])
        half_width = float(fit.half_widths[one])
        against = [scores.get((one, other)) for other in best_first]
        ratings.append(Rating(names[one], elo, (elo - half_width, elo + half_width), against, seconds[one]))
    return ratings


def _scores_by_pair(pairs: _Pairs, matches: list[MatchResult]) -> dict[tuple[int, int], float]:
    """The first agent's score for each pair that met, in both orders."""
    scores = {pair: played.score for pair, played in zip(pairs, matches, strict=True)}
    return scores | {(other, one): 1 - score for (one, other), score in scores.items()}


def _mean_seconds_per_move(agents: int, pairs: _Pairs, matches: list[MatchResult]) -> list[float]:
    owners = np.ravel(pairs)
    seconds = np.ravel([played.seconds_per_move for played in matches])
    totals = np.bincount(owners, weights=seconds, minlength=agents)
    counts = np.bincount(owners, minlength=agents)
    return (totals / counts.clip(min=1)).tolist()


def _rated_games(pairs: _Pairs, matches: list[MatchResult]) -> RatedGames:
    seatings = []
    scores = []
    weights = []
    opening_keys = []
    for pair, played in zip(pairs, matches, strict=True):
        records = dict(zip(played.numbers, played.records, strict=True))
        keys = {number // 2: key for number, key in zip(played.numbers, played.opening_keys, strict=True)}
        for pair_number, key in keys.items():
            seatings += [pair, pair[::-1]]
            opening_keys += [key, key]
            for record in records.get(2 * pair_number), records.get(2 * pair_number + 1):
                scores.append(first_mover_score(record) if record else 0.5)
                weights.append(played.effective_games / played.games if record else 0.0)
    # Hashes differ between processes, so the openings are numbered as they come, and the sums repeat exactly.
    numbers: dict[int, int] = {}
    openings = [numbers.setdefault(key, len(numbers)) for key in opening_keys]
    first, second = np.array(seatings).T
    return RatedGames(first, second, np.array(scores), np.array(weights), np.array(openings))
