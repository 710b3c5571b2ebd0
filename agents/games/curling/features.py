"""A position as numbers about the stones nearest the tee, for a small network."""

import math

import numpy as np

from bonspiel.agents.games.curling.candidates import NEAREST, rank_in_team
from bonspiel.agents.games.curling.win_probability import END_SCORES
from bonspiel.envs.core import sign_of
from bonspiel.envs.curling.entries import SHEET, SHOT
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.sheet import RADIUS, STONES, Physics, distance_to_tee, end_score, shot_stone
from bonspiel.envs.kernels import Array, jit, kernel, matrix_at

# The features of one stone, and their number.
_PRESENT = 0
_X = 1
_Y = 2
_WIDE = 3  # its distance from the centre line
_NEAR = 4  # its nearness to the tee
_IN_HOUSE = 5
_COUNTS = 6  # whether it beats the other team's best stone
_COVER_LEFT = 7  # how well the stones in front shield it from a shot of each spin
_COVER_RIGHT = 8
_BACKING = 9  # how closely and how squarely another stone lies behind it
_CROWDING = 10  # how near its nearest neighbour is
_STONE_FEATURES = 11

_MOST_LYING = 3
"""A higher score on the sheet counts as this one."""
_MOST_AT_STAKE = 4
"""The features give the utility of each score of the end up to this one, for either team."""

# The stones come first, the thrower's before the other team's. The other groups of features start here.
_SHOT_NUMBER = 2 * NEAREST * _STONE_FEATURES  # one-hot
_LYING = _SHOT_NUMBER + STONES  # the score as the stones lie, one-hot
_STAKES = _LYING + 2 * _MOST_LYING + 1
FEATURES = _STAKES + 2 * _MOST_AT_STAKE + 1
SITUATION_FEATURES = FEATURES - _SHOT_NUMBER
"""The last features, which are about no single stone."""

_CURL = 0.06
"""Near the house, a stone's path leans this far from the centre line for each metre, one way for each spin."""


def features_of(game: Curling, states: Array, utilities: Array) -> Array:
    """Describe each stone, the number of the shot, the score as it lies and what is at stake, all for the thrower."""
    features = np.zeros((len(states), FEATURES), np.float32)
    _describe(game, np.ascontiguousarray(states), features)
    stakes = utilities[:, abs(END_SCORES) <= _MOST_AT_STAKE] / 3
    has_hammer = states[:, SHOT, None] % 2
    features[:, _STAKES:] = np.where(has_hammer, -stakes[:, ::-1], stakes)
    return features


@kernel
def _describe(game: Curling, states: Array, features: Array) -> None:
    physics = game.ice()
    for row in range(len(states)):
        stones = matrix_at(states[row], SHEET, STONES, 2)
        shot = int(states[row, SHOT])
        features[row, _SHOT_NUMBER + shot] = 1
        lying = end_score(physics, stones) * sign_of(shot % 2)
        lying = min(max(lying, -_MOST_LYING), _MOST_LYING)
        features[row, _LYING + _MOST_LYING + lying] = 1
        for stone in range(STONES):
            if math.isnan(stones[stone, 0]):
                continue
            rank = rank_in_team(stones, stone)
            if rank >= NEAREST:
                continue
            team = (stone + shot) % 2  # 0 for the thrower's
            first = (team * NEAREST + rank) * _STONE_FEATURES
            own_features = features[row, first : first + _STONE_FEATURES]
            _describe_place(physics, stones, stone, own_features)
            _describe_neighbours(stones, stone, own_features)


@jit
def _describe_place(physics: Physics, stones: Array, stone: int, features: Array) -> None:
    x, y = stones[stone, 0], stones[stone, 1]
    distance = distance_to_tee(stones, stone)
    _, to_beat = shot_stone(physics, stones, 1 - stone % 2, 2)
    features[_PRESENT] = 1
    features[_X] = x
    features[_Y] = y / 2
    features[_WIDE] = abs(x)
    features[_NEAR] = max(2 - distance, 0.0)
    features[_IN_HOUSE] = distance < physics.scoring_radius
    features[_COUNTS] = distance < to_beat


@jit
def _describe_neighbours(stones: Array, stone: int, features: Array) -> None:
    """Each of these features is the highest value that any one other stone gives."""
    x, y = stones[stone, 0], stones[stone, 1]
    for other in range(STONES):
        aside = stones[other, 0] - x
        ahead = y - stones[other, 1]
        if other == stone or math.isnan(aside):
            continue
        gap = math.hypot(aside, ahead)
        features[_CROWDING] = max(features[_CROWDING], 2 * RADIUS / gap)
        if ahead > 0:
            features[_COVER_LEFT] = max(features[_COVER_LEFT], _cover(aside, ahead, -_CURL))
            features[_COVER_RIGHT] = max(features[_COVER_RIGHT], _cover(aside, ahead, _CURL))
        else:
            squareness = -ahead / gap
            features[_BACKING] = max(features[_BACKING], squareness * 2 * RADIUS / gap)


@jit
def _cover(aside: float, ahead: float, lean: float) -> float:
    """This is 1.5 for a guard right on the path of a shot, and falls by 1 for each stone's width that it is off it."""
    off_the_path = abs(aside - lean * ahead)
    return 1.5 - off_the_path / (2 * RADIUS)
