"""KR-UCT without a network: hand-made candidates, and rollouts by `rules`. A yardstick: its play stays as it is."""

import functools
from typing import Annotated

import numpy as np

from bonspiel.agents.games.curling.agent import KernelAgent
from bonspiel.agents.games.curling.candidates import (
    Candidates,
    first_shot_at,
    hand_made_logits,
    rank_in_team,
    stone_candidates,
)
from bonspiel.agents.games.curling.evaluator import MOST_SIMULATIONS, KernelSettings, ShotEvaluator
from bonspiel.agents.games.curling.played_ends import played_ends
from bonspiel.agents.games.curling.rules import choose_by_rules
from bonspiel.agents.games.curling.tree import write_score
from bonspiel.agents.games.curling.win_probability import END_SCORES, WinProbabilities
from bonspiel.agents.limits import Limits, Milliseconds
from bonspiel.agents.trained import has_pretrained, pretrained
from bonspiel.envs.core import Range, copy_state
from bonspiel.envs.core.checking import ShownDefault
from bonspiel.envs.curling.entries import END, SHEET, SHOT
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.sheet import STONES, distance_to_tee
from bonspiel.envs.kernels import Array, kernel, matrix_at, stack_matrix

USUAL_SIMS = 400
_FIXED_LOGITS, _STONE_LOGITS = hand_made_logits()


class Rollouts(ShotEvaluator):
    samples = 6
    placement_rounds = 30

    def __init__(self, game: Curling) -> None:
        self.game = game
        self.candidates = stone_candidates(game.ice())
        self.win_probabilities = WinProbabilities(game, played_ends(game))

    def judge(self) -> ShotEvaluator:
        """`rules` wastes the hammer, so rollouts favour whoever has just searched a shot, by up to ten points."""
        return _shipped_evaluator(self.game) or self

    def logits(self, states: Array) -> Array:
        logits = np.zeros((len(states), len(self.candidates.mirrored)))
        logits[:, : len(_FIXED_LOGITS)] = _FIXED_LOGITS
        _rate_stones(self.game, self.candidates, np.ascontiguousarray(states), _STONE_LOGITS, logits)
        return logits * 1.5

    def scores(self, states: Array, streams: Array, rows: Array) -> Array:
        distributions = np.empty((len(states), len(END_SCORES)), np.float32)
        _roll_out(self.game, states, streams, rows, np.empty(states.shape[1]), distributions)
        return distributions


@functools.lru_cache(4)
def _shipped_evaluator(game: Curling) -> ShotEvaluator | None:
    guide = pretrained(game).guide() if has_pretrained(game) else None
    return guide.judge() if isinstance(guide, ShotEvaluator) else None


@kernel
def _rate_stones(game: Curling, candidates: Candidates, states: Array, by_team: Array, logits: Array) -> None:
    """Stones count for more the nearer they are to the tee."""
    for row in range(len(states)):
        stones = matrix_at(states[row], SHEET, STONES, 2)
        for stone in range(STONES):
            first = first_shot_at(candidates, states[row], stone)
            team = (stone + int(states[row, SHOT])) % 2
            if first:
                nearness = -0.8 * rank_in_team(stones, stone) - 0.6 * min(distance_to_tee(stones, stone), 3.0)
                for kind in range(by_team.shape[1]):
                    logits[row, first + kind] = nearness + by_team[team, kind]


@kernel
def _roll_out(game: Curling, states: Array, streams: Array, rows: Array, state: Array, distributions: Array) -> None:
    action = stack_matrix(1, 3)[0]
    for index in range(len(states)):
        copy_state(states[index], state)
        while state[END] == states[index, END]:
            choose_by_rules(game, state, action)
            game.play(state, action, streams[rows[index]])
        write_score(states[index], state, distributions[index])


class KrUct(KernelAgent):
    def __init__(
        self,
        game: Curling,
        *,
        sims: Annotated[int, Range(1, MOST_SIMULATIONS), ShownDefault(str(USUAL_SIMS))] | None = None,
        ms: Milliseconds = 0,
        kernel: bool = True,
    ) -> None:
        simulations = sims or USUAL_SIMS
        settings = KernelSettings(
            simulations=simulations,
            candidates=min(16, max(simulations // 4, 1)),
            replies=2,
            exploration=1.0,
            caution=0.7,
            widening=0.01,
            depth=2,
            kernel=kernel,
            leaves_per_step=max(simulations // 128, 1),
            method="tree",
        )
        super().__init__(Rollouts(game), settings, Limits.of_spec(ms, sims, USUAL_SIMS))
