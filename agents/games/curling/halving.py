"""The search of a trained agent: rounds of noisy throws, after each of which most of the shots drop out.

As in KR-UCT, a throw counts for every shot near it, by a kernel as wide as the noise. But a search's throws lie
unevenly, and the tree's kernel weighs a spot by how often it was thrown at, so more simulations do not cure its error.
Here each throw is also divided by the density of throws around it, and a shot's value tends to its true mean.

Aims are in units of the thrower's own noise, and values are the thrower's.
"""

import math
import time
from functools import partial
from typing import NamedTuple

import numpy as np

from bonspiel.agents.games.curling.aims import aim_of, noise_in_aims, write_action
from bonspiel.agents.games.curling.candidates import Candidates, candidate_shot, draw_shots
from bonspiel.agents.games.curling.evaluator import LEAST_WIDTH, KernelSettings, ShotEvaluator, ShotSearchResult
from bonspiel.agents.games.curling.win_probability import END_SCORES
from bonspiel.envs.core import MOVER, copy_state, sign_of
from bonspiel.envs.curling.entries import SHOT
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.sheet import FCV1
from bonspiel.envs.kernels import Array, Record, i64, jit, kernel, random_uniform, stack_matrix

_SHOT = np.dtype(
    [
        ("aim", np.complex128),
        ("spin", np.float64),
        ("rating", np.float64),
        ("origin", np.int64),
        ("throws", np.int64),
    ]
)
_THROW = np.dtype([("aim", np.complex128), ("spin", np.float64), ("value", np.float64), ("density", np.float64)])
_VOLLEY = np.dtype([("aim", np.complex128), ("spin", np.float64), ("throws", np.int64)])
"""The throws of one shot in one round."""

_FAR = 16.0
"""Beyond this squared distance the kernel is taken as 0."""
_NO_WEIGHT = 1e-30
_LEAST_DENSITY = 1e-3
"""For a throw that fell so far out that the kernel does not reach it."""
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_FORCE_RANGE = 0.7
"""Hits on `fcv1` span too many weights for a shot to climb from one to another, so each starts at a random one."""
_FIRST_LOT = 32
"""On a clock, these shots are thrown first, to see how many more there is time for."""
_FIRST_ROUND_SHARE = 0.25
"""Of the time. A shot that is only ever thrown exactly would be chosen with no regard for its risk."""
_KEPT = 1 / 3
"""Of the shots, after each round."""
_SPREAD = 1.2
"""Throws scatter this many times as widely as real ones, so that they also tell of the shots nearby."""
_STEP = 1.2
"""After a round, each shot takes steps of this length up the slope of its value. More throws allow more steps."""
_FEWEST_STEPS = 2
_THROWS_A_STEP = 32
_MOST_STEPS = 12
_THROWS_FOR_HALF_A_STEP = 4.0
_CAUTION = 0.1
"""A shot's rating is its value less this many points over the root of its throws."""
_SAME_SHOT = 1.5
_REPEAT_PENALTY = 100.0
"""More than any two values differ by."""


class _Contest(NamedTuple):
    roots: Array  # [game] -> its state
    streams: Array
    widths: Array  # [game] -> the thrower's noise in line and in weight
    shots: Array  # [game, shot], the best first
    volleys: Array  # [game, volley]
    throws: Array  # [game, throw]
    scores: Array  # [game, throw] -> a distribution of the end's score


class _Lot(NamedTuple):
    """Some neighbouring shots that are thrown at once, and where their volleys and throws are kept."""

    first_place: int
    shots: int
    each: int
    spread: float
    first_volley: int
    first_throw: int


def search_by_halving(
    evaluator: ShotEvaluator, settings: KernelSettings, roots: Array, streams: Array, deadline: float
) -> ShotSearchResult:
    game = evaluator.game
    shots = min(settings.candidates, settings.simulations)
    contest = _new_contest(game, roots, streams, _fields(shots), settings.simulations)
    logits = evaluator.tempered_logits(roots, settings.temperature)
    _enter_shots(game, contest, evaluator.candidates, logits, np.empty(shots, np.int16))
    utilities = evaluator.win_probabilities.utilities(roots) * sign_of(roots[:, SHOT, None] % 2)
    throw = partial(_throw_and_rate, evaluator, contest, utilities)
    began = time.monotonic()

    def throws_in_time(thrown: int) -> float:
        now = time.monotonic()
        return (deadline - now) * thrown / max(now - began, 1e-9)

    # The first round throws each shot exactly.
    thrown = shots if math.isinf(deadline) else min(shots, _FIRST_LOT)
    throw(_Lot(first_place=0, shots=thrown, each=1, spread=0.0, first_volley=0, first_throw=0))
    more = int(np.clip(_FIRST_ROUND_SHARE * throws_in_time(thrown) - thrown, 0, shots - thrown))
    if more:
        throw(_Lot(first_place=thrown, shots=more, each=1, spread=0.0, first_volley=thrown, first_throw=thrown))
    thrown += more
    _rank(game, contest, thrown, 0, 0, thrown)

    volleys = thrown
    fields = _fields(thrown)[1:]
    for number, field in enumerate(fields):
        budget = min(settings.simulations - thrown, throws_in_time(thrown))
        if budget < field:
            break
        each = max(int(budget) // (len(fields) - number) // field, 1)
        throw(_Lot(first_place=0, shots=field, each=each, spread=_SPREAD, first_volley=volleys, first_throw=thrown))
        _rank(game, contest, field, volleys, thrown, field * each)
        volleys += field
        thrown += field * each
    return _result(game, contest, thrown)


def _throw_and_rate(evaluator: ShotEvaluator, contest: _Contest, utilities: Array, lot: _Lot) -> None:
    games, entries = contest.roots.shape
    count = lot.shots * lot.each
    states = np.empty((games * count, entries))
    _throw_lot(evaluator.game._replace(noise=0.0), contest, lot, states)  # the search scatters the throws itself
    rows = np.arange(games).repeat(count)
    scores = evaluator.scores_after(contest.roots, states, contest.streams, rows).reshape(games, count, -1)
    new = slice(lot.first_throw, lot.first_throw + count)
    contest.scores[:, new] = scores
    contest.throws["value"][:, new] = (scores * utilities[:, None]).sum(axis=2)


def _fields(shots: int) -> list[int]:
    """The number of shots in each round."""
    fields = [shots]
    while fields[-1] > 3:
        fields.append(math.ceil(fields[-1] * _KEPT))
    return fields


def _new_contest(game: Curling, roots: Array, streams: Array, fields: list[int], throws: int) -> _Contest:
    noises = np.array([noise_in_aims(game, player) for player in (0, 1)])
    return _Contest(
        roots=roots,
        streams=streams,
        widths=noises[roots[:, MOVER].astype(int)].clip(min=LEAST_WIDTH),
        shots=np.zeros((len(roots), fields[0]), _SHOT),
        volleys=np.empty((len(roots), sum(fields)), _VOLLEY),
        throws=np.empty((len(roots), throws), _THROW),
        scores=np.empty((len(roots), throws, len(END_SCORES)), np.float32),
    )


def _result(game: Curling, contest: _Contest, thrown: int) -> ShotSearchResult:
    actions = np.empty((len(contest.roots), 3))
    scores = np.zeros((len(contest.roots), len(END_SCORES)))
    _decide(game, contest, thrown, actions, scores)
    shots = contest.shots
    line, weight = contest.widths.T[..., None]
    aims = shots["aim"].real * line + 1j * shots["aim"].imag * weight
    return ShotSearchResult(actions, scores, aims, shots["spin"], shots["throws"], shots["origin"])


@jit
def _likeness(one: complex, other: complex, spread: float) -> float:
    apart = one - other
    squared = (apart.real**2 + apart.imag**2) / spread**2
    return math.exp(np.float32(-squared / 2)) if squared < _FAR else 0.0


@jit
def _heaviest(game: Curling, contest: _Contest, row: int) -> float:
    return aim_of(game.ice(), 0.0, 1.0).imag / contest.widths[row, 1]


@jit
def _write_action(game: Curling, contest: _Contest, row: int, aim: complex, spin: float, action: Array) -> None:
    line, weight = contest.widths[row, 0], contest.widths[row, 1]
    usual_aim = complex(aim.real * line, min(aim.imag, _heaviest(game, contest, row)) * weight)
    write_action(game.ice_in(contest.roots[row]), usual_aim, spin, action)


@kernel
def _enter_shots(game: Curling, contest: _Contest, candidates: Candidates, logits: Array, picks: Array) -> None:
    for row in range(len(logits)):
        state = contest.roots[row]
        draw_shots(logits[row], contest.streams[row], picks, len(picks))
        for place in range(len(picks)):
            origin = i64(picks[place])
            force = 1 - _FORCE_RANGE * random_uniform(contest.streams[row]) if game.physics == FCV1.number else 1.0
            aim, spin = candidate_shot(game.ice_in(state), candidates, state, origin, force)
            shot = contest.shots[row, place]
            shot.aim = complex(aim.real / contest.widths[row, 0], aim.imag / contest.widths[row, 1])
            shot.spin = spin
            shot.origin = origin


@kernel
def _throw_lot(game: Curling, contest: _Contest, lot: _Lot, states: Array) -> None:
    """All shots get the same errors, which lie evenly on a spiral."""
    each = lot.each
    action = stack_matrix(1, 3)[0]
    for row in range(len(contest.roots)):
        stream = contest.streams[row]
        offset = random_uniform(stream)
        turn = 2 * math.pi * random_uniform(stream)
        for place in range(lot.shots):
            shot = contest.shots[row, lot.first_place + place]
            shot.throws += each
            volley = contest.volleys[row, lot.first_volley + place]
            volley.aim = shot.aim
            volley.spin = shot.spin
            volley.throws = each
            for number in range(each):
                radius = lot.spread * math.sqrt(-2 * math.log((number + offset) / each)) if lot.spread else 0.0
                angle = turn + _GOLDEN_ANGLE * number
                throw = contest.throws[row, lot.first_throw + place * each + number]
                throw.aim = shot.aim + radius * complex(math.cos(angle), math.sin(angle))
                throw.spin = shot.spin
                throw.density = 0.0
                state = states[(row * lot.shots + place) * each + number]
                copy_state(contest.roots[row], state)
                _write_action(game, contest, row, throw.aim, throw.spin, action)
                game.play(state, action, stream)


@kernel
def _rank(game: Curling, contest: _Contest, field: int, old_volleys: int, old_throws: int, new_throws: int) -> None:
    """Move each shot that is still in uphill, and sort them by their ratings."""
    for row in range(len(contest.roots)):
        throws = contest.throws[row, : old_throws + new_throws]
        volleys = contest.volleys[row, : old_volleys + field]
        _add_density(throws[:old_throws], volleys[old_volleys:])
        _add_density(throws[old_throws:], volleys)
        shots = contest.shots[row, :field]
        for place in range(field):
            shot = shots[place]
            for _ in range(min(_FEWEST_STEPS + shot.throws // _THROWS_A_STEP, _MOST_STEPS)):
                _, evidence, uphill = _regress(throws, shot)
                aim = shot.aim + uphill * (_STEP * evidence / (evidence + _THROWS_FOR_HALF_A_STEP))
                shot.aim = complex(aim.real, min(aim.imag, _heaviest(game, contest, row)))
            mean, evidence, _ = _regress(throws, shot)
            shot.rating = mean - _CAUTION / math.sqrt(evidence)
        _sort(shots)


@jit
def _add_density(throws: Array, volleys: Array) -> None:
    for throw in throws:
        for volley in volleys:
            if volley.spin == throw.spin:
                throw.density += volley.throws * _likeness(volley.aim, throw.aim, _SPREAD)
        throw.density = max(throw.density, _LEAST_DENSITY)


@jit
def _weight(throw: Record, shot: Record) -> float:
    return _likeness(throw.aim, shot.aim, 1.0) / throw.density if throw.spin == shot.spin else 0.0


@jit
def _regress(throws: Array, shot: Record) -> tuple[float, float, complex]:
    """A shot's mean value, the number of throws that this is worth, and its slope in standard deviations."""
    weights = _NO_WEIGHT
    squared_weights = 1000 * _NO_WEIGHT**2  # a shot with no throw in reach counts as having next to none
    values = 0.0
    squared_values = 0.0
    offsets = 0j
    moments = 0j
    for throw in throws:
        weight = _weight(throw, shot)
        if weight:
            offset = throw.aim - shot.aim
            weights += weight
            squared_weights += weight**2
            values += weight * throw.value
            squared_values += weight * throw.value**2
            offsets += weight * offset
            moments += weight * throw.value * offset
    mean = values / weights
    deviation = math.sqrt(max(squared_values / weights - mean**2, 1e-6))
    slope = (moments - mean * offsets) / weights
    return mean, weights**2 / squared_weights, slope / deviation


@jit
def _sort(shots: Array) -> None:
    """Put the best first. A shot that has come to repeat a better one goes to the back."""
    for place in range(len(shots)):
        best = place
        for other in range(place + 1, len(shots)):
            if shots[other].rating > shots[best].rating:
                best = other
        _swap(shots[place], shots[best])
        for other in range(place + 1, len(shots)):
            if shots[other].spin == shots[place].spin and abs(shots[other].aim - shots[place].aim) < _SAME_SHOT:
                shots[other].rating -= _REPEAT_PENALTY


@jit
def _swap(one: Record, other: Record) -> None:
    one.aim, other.aim = other.aim, one.aim
    one.spin, other.spin = other.spin, one.spin
    one.rating, other.rating = other.rating, one.rating
    one.origin, other.origin = other.origin, one.origin
    one.throws, other.throws = other.throws, one.throws


@kernel
def _decide(game: Curling, contest: _Contest, thrown: int, actions: Array, scores: Array) -> None:
    for row in range(len(actions)):
        best = contest.shots[row, 0]
        _write_action(game, contest, row, best.aim, best.spin, actions[row])
        weights = _NO_WEIGHT
        for number in range(thrown):
            weight = _weight(contest.throws[row, number], best)
            weights += weight
            for score in range(scores.shape[1]):
                scores[row, score] += weight * contest.scores[row, number, score]
        for score in range(scores.shape[1]):
            scores[row, score] /= weights
