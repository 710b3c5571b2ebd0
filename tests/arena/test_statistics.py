"""Intervals, the sequential test and ratings are right as often as they say, whether or not openings repeat."""

import itertools

import calibration
import numpy as np
import pytest

from bonspiel.arena.elo import RatedGames, fit_elo
from bonspiel.arena.statistics import ELO_PER_LOGIT, Evidence


def simulated_scores(rng, leads, draw_band, opening_spread):
    """Games 2k and 2k + 1 share an opening that favours one seat. `leads` are the first mover's, in logits."""
    luck = leads + np.repeat(rng.normal(0, opening_spread, len(leads) // 2), 2) + rng.logistic(size=len(leads))
    return np.where(abs(luck) < draw_band, 0.5, luck > 0)


def evidence_of(scores, openings):
    """Every game differs from the others."""
    evidence = Evidence()
    for number, pair in enumerate(np.reshape(scores, (-1, 2)).tolist()):
        evidence.add_pair(number % openings, pair, [number, number])
    return evidence


@pytest.mark.parametrize("openings", [1, 100])
@pytest.mark.parametrize(
    ("lead", "draw_band", "opening_spread"), [(0, 0, 0), (1, 0, 0), (2.5, 0, 0), (0.5, 1, 0), (0.5, 0.3, 2)]
)
def test_score_intervals_cover_the_truth(lead, draw_band, opening_spread, openings):
    def scores(games):
        swapped = np.arange(games) % 2
        first_movers = simulated_scores(rng, np.where(swapped, -lead, lead), draw_band, opening_spread)
        return np.where(swapped, 1 - first_movers, first_movers)

    rng = np.random.default_rng(0)
    truth = scores(2_000_000).mean()
    intervals = (evidence_of(scores(200), openings).interval() for _ in range(2000))
    assert 0.935 <= np.mean([low <= truth <= high for low, high in intervals]) <= 0.975


@pytest.mark.parametrize("scores", [[1, 0, 1, 1, 0.5, 0, 1, 1], [1] * 8, [1, 0] * 4])
def test_replays_add_nothing(scores):
    pairs = np.reshape(scores, (4, 2))
    once = calibration.evidence_of(pairs, openings=4)
    often = calibration.evidence_of(np.tile(pairs, (25, 1)), openings=4)
    assert often.interval() == pytest.approx(once.interval())
    assert often.sprt(30).log_likelihood_ratio == pytest.approx(once.sprt(30).log_likelihood_ratio)


def test_fresh_games_from_the_same_openings_do_count():
    low, high = evidence_of(np.random.default_rng(0).integers(2, size=4000), openings=50).interval()
    assert high - low < 0.04


@pytest.mark.parametrize(("openings", "games", "fresh"), [(50, 150, 0), (50, 1000, 0), (50, 1000, 0.5), (200, 800, 0)])
def test_intervals_cover_the_truth_when_openings_are_replayed(openings, games, fresh):
    assert 0.93 <= calibration.coverage(openings, games, fresh, matches=4000) <= 0.975


@pytest.mark.parametrize(("elo", "sprt_elo"), [(0, 10), (0, 100), (100, 100)])
def test_the_test_errs_no_more_when_openings_are_replayed(elo, sprt_elo):
    assert calibration.error_rate(50, 1000, 0, elo, sprt_elo, matches=1000) <= 0.06


def verdict_of(pairs):
    """Most tests end within the first pairs, and it takes longer to read all the pairs than to test those."""
    for count in (500, len(pairs)):
        verdict = calibration.verdict_of(pairs[:count], openings=len(pairs), sprt_elo=30)
        if verdict != "undecided":
            break
    return verdict


@pytest.mark.parametrize("draws", [0, 0.5])
@pytest.mark.parametrize(("elo", "wrong"), [(0, "stronger"), (30, "not stronger")])
def test_the_test_errs_about_as_often_as_it_says(elo, wrong, draws):
    rng = np.random.default_rng(0)
    score = 1 / (1 + np.exp(-elo / ELO_PER_LOGIT))
    verdicts = []
    for _ in range(600):
        scores = rng.choice([1, 0.5, 0], 20_000, p=[score - draws / 2, draws, 1 - score - draws / 2])
        verdicts.append(verdict_of(scores.reshape(-1, 2)))
    assert "undecided" not in verdicts
    assert 0.015 < verdicts.count(wrong) / 600 < 0.07


@pytest.mark.parametrize(("replays", "liking"), [(1, 0), (4, 0), (1, 1.5)])
def test_elo_intervals_cover_the_truth(replays, liking):
    """`liking` is the spread of how well an opening suits an agent, against every opponent."""

    def round_robin(openings):
        numbers = np.tile(np.arange(openings).repeat(2), len(pairs))
        first, second = np.concatenate([np.tile([pair, pair[::-1]], (openings, 1)) for pair in pairs]).T
        skills = strengths + rng.normal(0, liking, (openings, 4))
        scores = simulated_scores(rng, skills[numbers, first] - skills[numbers, second] + 0.4, 0, 0)
        games = RatedGames(first, second, scores, np.full(len(scores), 1 / replays), numbers)
        return fit_elo(4, RatedGames(*(np.tile(column, replays) for column in games)))

    rng = np.random.default_rng(0)
    strengths = np.array([-1.5, -0.2, 0.3, 1.4])
    pairs = list(itertools.combinations(range(4), 2))
    truth = round_robin(20_000).ratings if liking else strengths * ELO_PER_LOGIT
    fits = (round_robin(50) for _ in range(300))
    assert 0.93 <= np.mean([abs(fit.ratings - truth) <= fit.half_widths for fit in fits]) <= 0.97
