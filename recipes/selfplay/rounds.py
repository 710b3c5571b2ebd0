"""One worker's games against itself, and the training samples that they give."""

from dataclasses import asdict
from typing import Any, NamedTuple, Self

import numpy as np

from bonspiel.agents.networks.board import Network
from bonspiel.agents.searching import Search
from bonspiel.envs.core import MOVER, RESULT, Array, Batch, BoardGame, sign_of
from bonspiel.recipes.run.starts import random_positions
from bonspiel.recipes.selfplay.expert_search import ExpertSearch
from bonspiel.recipes.selfplay.trainer import SelfPlayJob

_STARTS_A_ROUND = 512, 8192
_PROVED_SAMPLES_KEPT = 0.25
"""Of the positions that tactics prove, which the network is never asked about. Those that the tree proves all stay."""


class Samples(NamedTuple):
    states: Array
    policies: Array
    values: Array
    """For the mover."""
    final_states: Array


class Moves(NamedTuple):
    """A row for each move that was searched. Checkpoints hold these names."""

    rows: Array
    """The number of its game."""
    seen: Array
    policies: Array
    values: Array
    proved: Array


class WorkerState(NamedTuple):
    """A worker's games in progress, as plain data that can be saved or sent."""

    generator: Any
    states: Array
    moves: Moves

    @classmethod
    def new(cls, game: BoardGame, games: int, seed: list[int]) -> Self:
        states, policies = np.tile(game.start(), (games, 1)), np.zeros((0, game.action_count()), np.float16)
        moves = Moves(np.zeros(0, np.int64), states[:0], policies, np.zeros(0), np.zeros(0, bool))
        return cls(np.random.default_rng(seed).bit_generator.state, states, moves)


class Round(NamedTuple):
    worker: WorkerState
    samples: Samples
    results: list[int]
    plies: int
    evaluations: int


def play_round(job: SelfPlayJob, worker: WorkerState) -> Round:
    """Move in all the worker's games until `settings.games` have ended. The rest carry on in the next round."""
    settings, rng = job.settings, np.random.default_rng()
    rng.bit_generator.state = worker.generator
    network = Network.from_weights(job.weights).to(job.device)
    games = Batch.holding(network.game, worker.states, int(rng.integers(2**53)))
    search, starts = _new_search(job, network, rng), _starts(network, settings, rng)
    if not len(worker.moves.rows):
        games.states[:] = rng.choice(starts, len(games))

    # A game's number is its row at first. Each new game takes the next free one.
    numbers, lengths = games.rows.copy(), np.bincount(worker.moves.rows, minlength=len(games))
    final_states, plies = dict[int, Array](), [worker.moves]
    while len(final_states) < settings.games:
        found = search.run_arrays(games.states, explore=True)
        policies = found.policy.astype(np.float16)
        proved_by_tactics = (found.proofs != 0) & ~found.visits.any(axis=1)
        plies.append(Moves(numbers.copy(), games.states.copy(), policies, found.values, proved_by_tactics))
        games.play(games.rows, found.actions)
        lengths += 1
        ended = np.flatnonzero(games.over(games.rows) | (lengths == settings.game_plies))
        for row in ended:
            final_states[int(numbers[row])] = games.states[row].copy()
            numbers[row] = len(games) + len(final_states) - 1
        games.states[ended], lengths[ended] = rng.choice(starts, len(ended)), 0

    results = {number: int(state[RESULT]) for number, state in final_states.items()}
    moves = Moves(*map(np.concatenate, zip(*plies, strict=True)))
    finished = np.isin(moves.rows, list(results))
    targets = _value_targets(moves.rows, moves.seen, moves.values, results, settings.value_lambda).astype(np.float32)
    kept = finished & (~(moves.proved & search.tactics) | (rng.random(len(finished)) < _PROVED_SAMPLES_KEPT))
    finals = np.array([final_states[number] for number in moves.rows[kept].tolist()], moves.seen.dtype)
    samples = Samples(moves.seen[kept], moves.policies[kept], targets[kept], finals.reshape(-1, len(games.start)))
    row_of = np.zeros(len(games) + len(results), np.int64)
    row_of[numbers] = games.rows
    going_on = Moves(*(part[~finished] for part in moves._replace(rows=row_of[moves.rows])))
    worker = WorkerState(rng.bit_generator.state, games.states, going_on)
    return Round(worker, samples, list(results.values()), int(finished.sum()), search.evaluations)


def _new_search(job: SelfPlayJob, network: Network, rng: np.random.Generator) -> Search | ExpertSearch:
    if job.weights.expert:
        return ExpertSearch(job.weights, job.settings.search, rng)
    options = asdict(job.settings.search) | dict(tactics=job.weights.tactics, cache=job.settings.cache)
    return Search(network.game, network, options.pop("simulations"), seed=rng, skip_forced=True, **options)


def _starts(network: Network, settings: Any, rng: np.random.Generator) -> Array:
    """Where this round's new games begin."""
    choice = settings.opening_candidates
    limits = settings.opening_plies, settings.opening_undecided, int(rng.integers(2**53))
    positions = random_positions(network.game, choice * int(np.clip(2 * settings.games, *_STARTS_A_ROUND)), *limits)
    if choice == 1:
        return positions
    games = Batch.holding(network.game, positions, seed=None)
    decidedness = np.concatenate(
        [abs(network.judge(games, rows)[1]) for rows in np.array_split(games.rows, choice) if len(rows)]
    )
    decidedness *= -1 if settings.even_openings else 1
    drawn = rng.integers(len(positions), size=(len(positions), choice))
    return positions[np.take_along_axis(drawn, decidedness[drawn].argmax(axis=1, keepdims=True), axis=1)[:, 0]]


def _value_targets(owners: Array, seen: Array, values: Array, results: dict[int, int], weight: float) -> Array:
    """TD(lambda) over the search's own values, which ends in the result. A weight of 1 is the result alone."""
    signs = sign_of(seen[:, MOVER])
    later: dict[int, float] = dict(results)
    targets = np.zeros(len(owners))
    for move, (owner, value) in reversed(list(enumerate(zip(owners.tolist(), (values * signs).tolist(), strict=True)))):
        if owner in later:
            targets[move] = later[owner] = (1 - weight) * value + weight * later[owner]
    return targets * signs
