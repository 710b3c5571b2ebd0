"""How often the arena's intervals and tests are right, on simulated agents that replay their openings.

Each opening has a lead for one seat, and luck that is the same whenever it is replayed. The truth is the score over
all the openings that could have been drawn. No match is stopped for its repeats, so this tests the statistics alone.
"""

import time

import numpy as np
from scipy.special import expit

from bonspiel.arena.statistics import ELO_PER_LOGIT, UNDECIDED, Evidence
from bonspiel.envs.kernels import Array

MATCHES = 2000
PAIRS_BETWEEN_LOOKS = 8


def simulated_pairs(rng: np.random.Generator, elo: float, openings: int, games: int, fresh: float = 0.0) -> Array:
    """The first agent's scores, as [pair, seat]. A share `fresh` of the games do not repeat their opening's first."""
    chance = expit(elo / ELO_PER_LOGIT)
    tilts = rng.uniform(-0.25, 0.25, (openings, 1)) * [1, -1]
    order = np.arange(games // 2) % openings
    luck = rng.random((openings, 2))[order]
    luck = np.where(rng.random(luck.shape) < fresh, rng.random(luck.shape), luck)
    return (luck < chance + tilts[order]).astype(float)


def add_pair(evidence: Evidence, number: int, scores: list[float], openings: int) -> None:
    opening = number % openings
    evidence.add_pair(opening, scores, [(opening, score) for score in scores])


def evidence_of(pairs: Array, openings: int) -> Evidence:
    evidence = Evidence()
    for number, scores in enumerate(pairs.tolist()):
        add_pair(evidence, number, scores, openings)
    return evidence


def verdict_of(pairs: Array, openings: int, sprt_elo: float) -> str:
    evidence = Evidence()
    for number, scores in enumerate(pairs.tolist(), 1):
        add_pair(evidence, number - 1, scores, openings)
        if number % PAIRS_BETWEEN_LOOKS == 0 and (verdict := evidence.sprt(sprt_elo).verdict) != UNDECIDED:
            return verdict
    return UNDECIDED


def coverage(openings: int, games: int, fresh: float, elo: float = 30, matches: int = MATCHES) -> float:
    rng = np.random.default_rng(0)
    truth = expit(elo / ELO_PER_LOGIT)
    covered = 0
    for _ in range(matches):
        low, high = evidence_of(simulated_pairs(rng, elo, openings, games, fresh), openings).interval()
        covered += low <= truth <= high
    return covered / matches


def error_rate(openings: int, games: int, fresh: float, elo: float, sprt_elo: float, matches: int = MATCHES) -> float:
    """`elo` is the truth: 0 or `sprt_elo`."""
    rng = np.random.default_rng(0)
    wrong = "not stronger" if elo else "stronger"
    all_pairs = (simulated_pairs(rng, elo, openings, games, fresh) for _ in range(matches))
    return sum(verdict_of(pairs, openings, sprt_elo) == wrong for pairs in all_pairs) / matches


def main() -> None:
    print("openings  games  fresh  coverage  SPRT's worst error rate at 10, 30 and 100 Elo")
    for openings in (50, 200):
        for games, fresh in ((2 * openings, 0), (3 * openings, 0), (800, 0), (4000, 0), (4000, 0.5)):
            errors = [max(error_rate(openings, games, fresh, elo, gain) for elo in (0, gain)) for gain in (10, 30, 100)]
            shown = "  ".join(f"{rate:.1%}" for rate in errors)
            print(f"{openings:8}{games:7}{fresh:7}{coverage(openings, games, fresh):10.1%}  {shown}", flush=True)
    for games in (10_000, 100_000, 1_000_000):
        pairs = simulated_pairs(np.random.default_rng(0), 0, 200, games)
        started = time.perf_counter()
        verdict = verdict_of(pairs, 200, sprt_elo=1)
        microseconds = (time.perf_counter() - started) / games * 1e6
        print(f"An SPRT that is {verdict} after {games:,} games: {microseconds:.2f} µs a game")


if __name__ == "__main__":
    main()
