"""One worker's games against itself, and the training samples that they give."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bonspiel.agents.evaluation_cache import EvaluationCache
from bonspiel.agents.guided_search import GuidedSearch, SearchSettings
from bonspiel.agents.networks import Network
from bonspiel.agents.neural import NetworkEvaluator
from bonspiel.agents.storage import Weights
from bonspiel.envs.board import BoardGame
from bonspiel.envs.compiling import Array
from bonspiel.envs.contract import MOVER, RESULT, sign_of
from bonspiel.envs.games import Games, Start

_PROVED_SAMPLES_KEPT = 0.25
"""With tactics, the network rarely sees a proved position. Without, those are its first lessons, and all are kept."""


@dataclass(frozen=True)
class Orders:
    """What all workers are to do in one round."""

    weights: Weights
    device: str
    search: SearchSettings
    games: int
    opening_plies: int
    value_lambda: float
    cache: int = 0


class Samples(NamedTuple):
    states: Array
    policies: Array
    values: Array
    """For the mover."""
    final_states: Array


class Round(NamedTuple):
    table: dict[str, Any]
    samples: Samples
    results: list[int]
    plies: int
    evaluations: int


def new_table(game: BoardGame, games: int, seed: list[int]) -> dict[str, Any]:
    """A worker's games in progress, as plain data that can be saved or sent. `rows` says whose each move was."""
    start = game.start()
    return {
        "generator": np.random.default_rng(seed).bit_generator.state,
        "states": np.tile(start, (games, 1)),
        "rows": np.zeros(0, np.int64),
        "seen": np.zeros((0, len(start)), start.dtype),
        "policies": np.zeros((0, game.action_count()), np.float16),
        "values": np.zeros(0),
        "proved": np.zeros(0, bool),
    }


_MOVE_PARTS = ("rows", "seen", "policies", "values", "proved")


def play_round(orders: Orders, table: dict[str, Any]) -> Round:
    """Move in all the table's games until `orders.games` have ended. The rest carry on in the next round."""
    rng = np.random.default_rng()
    rng.bit_generator.state = table["generator"]
    network = Network.from_weights(orders.weights).to(orders.device)
    games = Games.holding(network.game, table["states"], int(rng.integers(2**53)))
    evaluator = NetworkEvaluator(network, orders.weights.tactics)
    evaluate = EvaluationCache(evaluator, games, orders.cache) if orders.cache else evaluator
    search = GuidedSearch(network.game, evaluate, orders.search, len(games), skips_forced_moves=True)
    if not len(table["rows"]):
        _open(games, games.rows, orders.opening_plies, rng)

    # A game's number is its row at first. Each new game takes the next free one.
    numbers, final_states = games.rows.copy(), dict[int, Array]()
    moves = [tuple(table[part] for part in _MOVE_PARTS)]
    while len(final_states) < orders.games:
        found = search.run(games.states, rng)
        moves.append(
            (numbers.copy(), games.states.copy(), found.policies.astype(np.float16), found.values, found.proofs != 0)
        )
        games.play(games.rows, found.actions)
        ended = np.flatnonzero(games.over(games.rows))
        for row in ended:
            final_states[int(numbers[row])] = games.states[row].copy()
            numbers[row] = len(games) + len(final_states) - 1
        _open(games, ended, orders.opening_plies, rng)

    results = {number: int(state[RESULT]) for number, state in final_states.items()}
    owners, seen, policies, values, proved = map(np.concatenate, zip(*moves, strict=True))
    finished = np.isin(owners, list(results))
    targets = _value_targets(owners, seen, values, results, orders.value_lambda)
    kept = finished & (~(proved & evaluator.tactics) | (rng.random(len(owners)) < _PROVED_SAMPLES_KEPT))
    row_of = np.zeros(len(games) + len(results), np.int64)
    row_of[numbers] = games.rows
    going_on = zip(_MOVE_PARTS, (row_of[owners], seen, policies, values, proved), strict=True)
    table = {"generator": rng.bit_generator.state, "states": games.states} | {k: v[~finished] for k, v in going_on}
    finals = np.zeros((len(row_of), seen.shape[1]), seen.dtype)
    finals[list(final_states)] = list(final_states.values())
    samples = Samples(seen[kept], policies[kept], targets[kept].astype(np.float32), finals[owners[kept]])
    return Round(table, samples, list(results.values()), int(finished.sum()), evaluator.evaluations)


def _open(games: Games, rows: Array, most_plies: int, rng: np.random.Generator) -> None:
    """New games after 0 to `most_plies` random plies, so that the network meets more than its favourite lines."""
    plies = rng.integers(most_plies, size=len(rows), endpoint=True)
    for count in np.unique(plies):
        games.restart(rows[plies == count], Start(games.start, int(count)))


def _value_targets(owners: Array, seen: Array, values: Array, results: dict[int, int], weight: float) -> Array:
    """TD(lambda) over the search's own values, which ends in the result. A weight of 1 is the result alone."""
    signs = sign_of(seen[:, MOVER])
    later: dict[int, float] = dict(results)
    targets = np.zeros(len(owners))
    for move, owner, value in zip(
        range(len(owners))[::-1], owners[::-1].tolist(), (values * signs)[::-1].tolist(), strict=True
    ):
        if owner in later:
            targets[move] = later[owner] = (1 - weight) * value + weight * later[owner]
    return targets * signs
