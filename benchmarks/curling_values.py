"""Whether curling's numbers can be trusted: last stones, calibration, the swing of a graph, and elite play.

python benchmarks/curling_values.py last-stones [GAME] [AGENT ...]
python benchmarks/curling_values.py calibration [GAME] [AGENT] [GAMES]
python benchmarks/curling_values.py elite [GAME] [AGENT] [GAMES]
"""

import sys
from itertools import pairwise

import numpy as np
import torch
from scipy.ndimage import gaussian_filter, maximum_filter

from bonspiel.agents import make_agent
from bonspiel.agents.games.curling.aims import aim_of, noise_in_aims, write_action
from bonspiel.agents.games.curling.appraisal import appraise
from bonspiel.agents.games.curling.evaluator import ShotEvaluator
from bonspiel.envs.core import MOVER, RESULT, Array, Batch, make_game, sign_of
from bonspiel.envs.curling.entries import SCORES, SHOT
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.kernels import kernel

SEED = 0
POSITIONS = 100
TRUE_THROWS = 10_000
CELL = 0.5
"""Of the dense search, in standard deviations of the noise."""
ELITE_ENDS = np.array([2.0, 4.6, 14.3, 13.1, 34.4, 23.0, 8.6])
"""The hammer's score from -3 or less to 3 or more, in percent. These are from mikecalc/curling-shot-metrics."""
ELITE_WINS = {(10, 0): 62.6, (5, 0): 63.4, (1, 0): 79.6, (5, -1): 43.9, (2, -2): 12.9}
"""By ends left and the hammer's lead."""


def curling(spec: str) -> Curling:
    game = make_game(spec)
    assert isinstance(game, Curling)
    return game


def evaluator_of(spec: str, game: Curling) -> ShotEvaluator:
    evaluator = make_agent(spec, game).guide()
    assert isinstance(evaluator, ShotEvaluator)
    return evaluator.judge()


def self_play(game: Curling, spec: str, count: int, seed: int) -> tuple[Array, Array, Array, Array]:
    """The game, the state and the action of each move, and each game's last state."""
    agent = make_agent(spec, game)
    games = Batch(game, count)
    games.seed(seed)
    turns = []
    while len(rows := games.unfinished()):
        turns.append((rows, games.states[rows], agent.act(games, rows)))
        games.play(rows, turns[-1][2])
    numbers, states, actions = map(np.concatenate, zip(*turns, strict=True))
    return numbers, states, actions, games.states


def chances_after(evaluator: ShotEvaluator, game: Curling, state: Array, actions: Array, seed: int) -> Array:
    """The hammer's chance of winning after each of some last stones, played through the game's own rules."""
    games = Batch.holding(game, np.tile(state, (len(actions), 1)), seed)
    games.play(games.rows, actions)
    points = games.states[:, SCORES : SCORES + 2] - state[SCORES : SCORES + 2]
    against_the_hammer = (points @ (-1, 1) * sign_of(state[MOVER])).astype(int)
    return 1 - evaluator.win_probabilities.by_score(state[None])[0, against_the_hammer + 8]


@kernel
def _write_actions(game: Curling, aims: Array, spin: float, actions: Array) -> None:
    for index in range(len(aims)):
        write_action(game.ice(), aims[index], spin, actions[index])


def dense_search(evaluator: ShotEvaluator, state: Array) -> Array:
    """Every line and weight is thrown exactly and blurred by the noise. The highest peaks then get real throws."""
    game = evaluator.game
    line, weight = noise_in_aims(game, int(state[MOVER]))
    lightest, heaviest = (aim_of(game.ice(), 0.0, along).imag for along in (-0.8, 1.0))
    aims = np.arange(-42, 42, CELL * line) + 1j * np.arange(heaviest, lightest, -CELL * weight)[:, None]
    actions = np.empty((2, aims.size, 3))
    for turn, spin in enumerate((1.0, -1.0)):
        _write_actions(game, aims.ravel(), spin, actions[turn])
    shots = actions.reshape(-1, 3)
    exact = chances_after(evaluator, game._replace(noise=0.0), state, shots, 0).reshape(2, *aims.shape)
    blurred = gaussian_filter(exact, (0, 1 / CELL, 1 / CELL), mode="nearest")
    peaks = np.flatnonzero(blurred == maximum_filter(blurred, (1, 3, 3)))
    finalists = shots[peaks[np.argsort(-blurred.ravel()[peaks])[:12]]]
    means = chances_after(evaluator, game, state, finalists.repeat(2000, axis=0), 1).reshape(-1, 2000).mean(axis=1)
    return finalists[means.argmax()]


def last_stones(spec: str = "curling:ends=4", *agents: str, seed: int = SEED) -> None:
    """The positions are the last stones of self-played games in which the end's score still matters."""
    game = curling(spec)
    agents = agents or ("pretrained", "pretrained:sims=15000")
    evaluator = evaluator_of(agents[0], game)
    _, states, _, _ = self_play(game, "pretrained:sims=100", POSITIONS // 2, seed)
    states = states[states[:, SHOT] == 15]
    stakes = evaluator.win_probabilities.by_score(states)
    states = np.random.default_rng(seed).permutation(states[stakes[:, 10] - stakes[:, 6] > 0.2])[:POSITIONS]

    def truth(state: Array, action: Array) -> float:
        return float(100 * chances_after(evaluator, game, state, np.tile(action, (TRUE_THROWS, 1)), 10**6).mean())

    best = np.array([truth(state, dense_search(evaluator, state)) for state in states])
    print(f"{spec}, {len(states)} last stones, in points of win probability")
    for name in agents:
        agent = make_agent(name, game)
        games = Batch.holding(game, states, seed)
        found = [agent.analyse(games, row) for row in games.rows]
        true = np.array([truth(state, each.best) for state, each in zip(states, found, strict=True)])
        errors = abs(np.array([50 + 50 * (each.value or 0) for each in found]) - true)
        losses = best - true
        print(
            f"{name}: the report is off by {errors.mean():.2f}, and at most {errors.max():.2f}; the shot loses "
            f"{losses.mean():.2f} ± {1.96 * losses.std() / len(losses) ** 0.5:.2f} to the dense search"
        )


def calibration(spec: str = "curling:ends=4", agent: str = "pretrained", count: str = "500") -> None:
    """Each prediction is that for the shot that was then played, and is for the thrower."""
    game = curling(spec)
    evaluator = evaluator_of(agent, game)
    numbers, states, actions, lasts = self_play(game, agent, int(count), SEED)
    streams = Batch.holding(game, states, 10**6).choice
    moves = zip(states, actions, streams, strict=True)
    predicted = np.array([appraise(evaluator, *move, throws=100).win_probability for move in moves])
    won = (1 + lasts[numbers, RESULT] * sign_of(states[:, MOVER])) / 2

    print(f"{spec}, {count} games of {agent}")
    for low, high in pairwise(np.linspace(0, 1.0001, 6)):
        chosen = (low <= predicted) & (predicted < high)
        real = won[chosen].mean()
        # The shots of one game share its result, so the error is summed within each game.
        margin = 1.96 * np.linalg.norm(np.bincount(numbers[chosen], won[chosen] - real)) / chosen.sum()
        print(f"{low:.0%} to {high:.0%}: predicted {predicted[chosen].mean():.1%}, won {real:.1%} ± {margin:.1%}")
    order = np.argsort(numbers, kind="stable")
    is_a_reply = (np.diff(numbers[order]) == 0) & (np.diff(states[order, SHOT]) == 1)
    swings = (predicted[order][:-1] + predicted[order][1:] - 1)[is_a_reply]
    print(f"The graph swings to the thrower by {swings.mean():.2%} ± {1.96 * swings.std() / len(swings) ** 0.5:.2%}")


def elite(spec: str = "curling:physics=fcv1,ends=10", agent: str = "pretrained:sims=200", count: str = "200") -> None:
    game = curling(spec)
    numbers, states, _, lasts = self_play(game, agent, int(count), SEED)
    order = np.argsort(numbers, kind="stable")
    starts = order[states[order, SHOT] == 0]
    before = states[starts]
    is_last_end = np.diff(numbers[starts], append=-1) != 0
    after = np.where(is_last_end[:, None], lasts[numbers[starts]], np.roll(before, -1, axis=0))
    leads = (before[:, SCORES : SCORES + 2] @ (-1, 1)) * sign_of(before[:, MOVER])
    points = (after[:, SCORES : SCORES + 2] @ (-1, 1)) * sign_of(before[:, MOVER]) - leads
    shares = 100 * np.bincount(points.clip(-3, 3).astype(int) + 3, minlength=7) / len(points)
    print(f"{spec}, {len(points)} ends of {agent}")
    print("ours ", shares.round(1), f"\nelite {ELITE_ENDS}, {abs(shares - ELITE_ENDS).sum() / 2:.1f} points apart")
    table = evaluator_of(agent, game).win_probabilities
    for (ends, lead), real in ELITE_WINS.items():
        print(f"{ends} ends left, lead {lead}: ours {100 * table.before_an_end(ends, lead):.1f}, elite {real}")


if __name__ == "__main__":
    torch.set_num_threads(1)
    part, *arguments = sys.argv[1:]
    {"last-stones": last_stones, "calibration": calibration, "elite": elite}[part](*arguments)
