"""A position as numbers about the stones nearest the tee, for a small network."""

import math

import numpy as np

from bonspiel.agents.games.curling.candidates import NEAREST, rank_in_team
from bonspiel.agents.games.curling.win_probability import END_SCORES
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.rules import SHEET, SHOT
from bonspiel.envs.curling.sheet import RADIUS, STONES, distance_to_tee, end_score, shot_stone
from bonspiel.envs.kernels import Array, kernel, matrix_at

_PRESENT, _X, _Y, _WIDE, _NEAR, _IN_HOUSE, _COUNTS, _COVER_LEFT, _COVER_RIGHT, _BACKING, _CROWDING, _A_STONE = range(12)
_SHOTS = 2 * NEAREST * _A_STONE
_LYING = _SHOTS + STONES
_STAKES = _LYING + 7
FEATURES = _STAKES + 9
_CURL = 0.06
"""Near the house, a stone's path leans this far from the centre line for each metre, one way for each spin."""


def features_of(game: Curling, states: Array, utilities: Array) -> Array:
    """All from the thrower's side: each stone, the number of the shot, the score as it lies, and what is at stake."""
    features = np.zeros((len(states), FEATURES), np.float32)
    _describe(game, np.ascontiguousarray(states), features)
    stakes = utilities[:, abs(END_SCORES) <= 4] / 3
    features[:, _STAKES:] = np.where(states[:, SHOT, None] % 2, -stakes[:, ::-1], stakes)
    return features


@kernel
def _describe(game: Curling, states: Array, features: Array) -> None:
    physics = game.ice()
    for row in range(len(states)):
        stones, shot, out = matrix_at(states[row], SHEET, STONES, 2), int(states[row, SHOT]), features[row]
        out[_SHOTS + shot] = 1
        out[_LYING + 3 + min(max(end_score(physics, stones) * (1 - 2 * (shot % 2)), -3), 3)] = 1
        for stone in range(STONES):
            x, y = stones[stone, 0], stones[stone, 1]
            rank = NEAREST if math.isnan(x) else rank_in_team(stones, stone)
            if rank >= NEAREST:
                continue
            at, distance = ((stone + shot) % 2 * NEAREST + rank) * _A_STONE, distance_to_tee(stones, stone)
            out[at + _PRESENT], out[at + _X], out[at + _Y], out[at + _WIDE] = 1, x, y / 2, abs(x)
            out[at + _NEAR], out[at + _IN_HOUSE] = max(2 - distance, 0.0), distance < physics.scoring_radius
            out[at + _COUNTS] = distance < shot_stone(physics, stones, 1 - stone % 2, 2)[1]
            for other in range(STONES):
                aside, ahead = stones[other, 0] - x, y - stones[other, 1]
                if other == stone or math.isnan(aside):
                    continue
                gap = math.hypot(aside, ahead)
                out[at + _CROWDING] = max(out[at + _CROWDING], 2 * RADIUS / gap)
                if ahead > 0:
                    for place, lean in ((at + _COVER_LEFT, -_CURL), (at + _COVER_RIGHT, _CURL)):
                        out[place] = max(out[place], 1.5 - abs(aside - lean * ahead) / (2 * RADIUS))
                else:
                    out[at + _BACKING] = max(out[at + _BACKING], -ahead / gap * 2 * RADIUS / gap)
