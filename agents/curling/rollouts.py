"""KR-UCT without a network: hand-made candidates, and rollouts by `rules`. A yardstick: its play stays as it is."""

from typing import Annotated

import numpy as np

from bonspiel.agents.curling.chances import END_SCORES, WinningTable
from bonspiel.agents.curling.menus import AT_A_STONE, DRAWS, STOP, TAP, Menu, first_shot_at, rank_in_team, stone_menu
from bonspiel.agents.curling.rules import choose_by_rules
from bonspiel.agents.curling.search import MOST_SIMULATIONS, KernelAgent, KernelSettings
from bonspiel.agents.curling.tree import write_score
from bonspiel.envs.checking import Range
from bonspiel.envs.compiling import Array, kernel
from bonspiel.envs.contract import copy_state
from bonspiel.envs.curling.rules import SHEET, SHOT, Curling
from bonspiel.envs.curling.sheet import STONES, distance_to_tee
from bonspiel.envs.matrices import matrix_at, stack_matrix

PLAYED_ENDS = np.array([0, 0, 1, 10, 29, 66, 148, 234, 5, 83, 21, 2, 1, 0, 0, 0, 0])
"""How often the first thrower scored -8 to 8 in 600 ends of this agent against itself, with 50 simulations."""
SIMULATIONS = 400


def _hand_made_logits() -> tuple[Array, Array]:
    """Draws to the centre line; and, by team, guards and taps for one's own stones, and hits on the other side's."""
    x, y, _ = np.array(DRAWS).T
    draws = np.append(-6 * abs(x) - 2.5 * np.minimum(abs(y), 1.2), [-3, -3])
    offset, behind, how, _ = np.array(AT_A_STONE).T
    hits = (how == 1) * 1.5 + 2 - 20 * abs(offset)
    theirs = np.select([how > 0, behind > 1, behind < -1], [hits, -1, -6], 1)
    own = np.select([how == TAP, (how == STOP) & (behind < -1), how == STOP], [0.5, 2, -1], hits - 5)
    return draws, np.stack([own, theirs])


_FIXED_LOGITS, _STONE_LOGITS = _hand_made_logits()


class Rollouts:
    samples = 6

    def __init__(self, game: Curling) -> None:
        self.game, self.menu, self.table = game, stone_menu(game.ice()), WinningTable(game, PLAYED_ENDS)

    def logits(self, states: Array) -> Array:
        logits = np.zeros((len(states), len(self.menu.mirrored)))
        logits[:, : len(_FIXED_LOGITS)] = _FIXED_LOGITS
        _rate_stones(self.game, self.menu, np.ascontiguousarray(states), _STONE_LOGITS, logits)
        return logits * 1.5

    def scores(self, states: Array, streams: Array, rows: Array) -> Array:
        distributions = np.empty((len(states), len(END_SCORES)), np.float32)
        _roll_out(self.game, states, streams, rows, np.empty(states.shape[1]), distributions)
        return distributions


@kernel
def _rate_stones(game: Curling, menu: Menu, states: Array, by_team: Array, logits: Array) -> None:
    """Stones count for more the nearer they are to the tee."""
    for row in range(len(states)):
        stones = matrix_at(states[row], SHEET, STONES, 2)
        for stone in range(STONES):
            first, team = first_shot_at(menu, states[row], stone), (stone + int(states[row, SHOT])) % 2
            if first:
                nearness = -0.8 * rank_in_team(stones, stone) - 0.6 * min(distance_to_tee(stones, stone), 3.0)
                for kind in range(by_team.shape[1]):
                    logits[row, first + kind] = nearness + by_team[team, kind]


@kernel
def _roll_out(game: Curling, states: Array, streams: Array, rows: Array, state: Array, distributions: Array) -> None:
    action = stack_matrix(1, 3)[0]
    for index in range(len(states)):
        copy_state(states[index], state)
        while state[SHOT]:
            choose_by_rules(game.ice(), state, action)
            game.play(state, action, streams[rows[index]])
        write_score(states[index], state, distributions[index])


def rollout_settings(simulations: int, kernel: bool = True) -> KernelSettings:
    candidates = min(16, max(simulations // 4, 1))
    return KernelSettings(simulations, candidates, 2, 1.0, 1.0, 0.7, 0.01, 2, kernel, max(simulations // 128, 1))


class KrUct(KernelAgent):
    def __init__(
        self, game: Curling, *, sims: Annotated[int, Range(1, MOST_SIMULATIONS)] = SIMULATIONS, kernel: bool = True
    ) -> None:
        super().__init__(game, Rollouts(game), rollout_settings(sims, kernel))
