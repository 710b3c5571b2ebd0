"""One worker's games against itself, and the training samples that they give."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NamedTuple, Self

import numpy as np

from bonspiel.agents import SearchSettings
from bonspiel.agents.loading import load_model
from bonspiel.agents.models import Model
from bonspiel.agents.searching import Search
from bonspiel.envs.core import MOVER, RESULT, Array, Batch, BoardGame, sign_of
from bonspiel.recipes.run.precision import precision
from bonspiel.recipes.run.returns import lambda_returns
from bonspiel.recipes.run.settings import SEED_LIMIT
from bonspiel.recipes.run.sizing import size_of
from bonspiel.recipes.run.starts import random_positions
from bonspiel.recipes.selfplay.expert_search import ExpertSearch
from bonspiel.recipes.selfplay.surprise import copies, surprises
from bonspiel.recipes.selfplay.trainer import SelfPlayJob
from bonspiel.storage.checkpoint import Tree

_MOST_STARTS = 8192
"""A round draws two starts for each of its games, up to this many."""
_FEWEST_TRIES = 512
"""Many random openings end the game, or are decided."""
_PROVED_SAMPLES_KEPT = 0.25
"""The share kept of positions that tactics prove, which the network is never asked about. The tree's all stay."""


class RoundSettings(NamedTuple):
    """The settings of `alphazero` that a worker needs."""

    games: int
    search: SearchSettings
    cache: int
    opening_plies: int
    opening_area: int
    opening_undecided: int
    opening_candidates: int
    even_openings: bool
    game_plies: int
    value_lambda: float
    surprise_share: float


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
    """The state before it."""
    policies: Array
    values: Array
    proved: Array
    """Whether tactics settled it, with no search."""

    def where(self, is_wanted: Array) -> "Moves":
        return Moves(*(part[is_wanted] for part in self))


class WorkerState(NamedTuple):
    """A worker's games in progress, as plain data that can be saved or sent."""

    generator: Mapping[str, Any]
    states: Array
    moves: Moves

    @classmethod
    def new(cls, game: BoardGame, games: int, seed: list[int]) -> Self:
        states = np.tile(game.start(), (games, 1))
        no_moves = Moves(
            rows=np.zeros(0, np.int64),
            seen=states[:0],
            policies=np.zeros((0, game.action_count()), np.float16),
            values=np.zeros(0),
            proved=np.zeros(0, bool),
        )
        return cls(np.random.default_rng(seed).bit_generator.state, states, no_moves)


class Round(NamedTuple):
    worker: WorkerState
    samples: Samples
    results: list[int]
    plies: int
    """Of the games that ended."""
    frames: int
    """The moves that this round made."""
    evaluations: int

    @classmethod
    def restored(cls, stored: Tree) -> Self:
        """A checkpoint holds plain tuples."""
        (generator, states, moves), samples, *counts = stored
        return cls(WorkerState(generator, states, Moves(*moves)), Samples(*samples), *counts)


def play_round(job: SelfPlayJob[RoundSettings], worker: WorkerState) -> Round:
    """Move in all the worker's games until `settings.games` have ended. The rest carry on in the next round."""
    settings = job.settings
    rng = np.random.default_rng()
    rng.bit_generator.state = worker.generator
    network = load_model(job.weights)
    games = Batch.holding(network.game, worker.states, int(rng.integers(SEED_LIMIT)))
    search = _new_search(job, network, rng)
    starts = _starts(network, settings, rng)
    if not len(worker.moves.rows):
        games.states[:] = rng.choice(starts, len(games))
        if len(games) > settings.games and settings.opening_plies and not settings.game_plies:
            _stagger(games, rng)

    # A game's number is its row at first. Each new game takes the next free one.
    numbers = games.rows.copy()
    lengths = np.bincount(worker.moves.rows, minlength=len(games))
    final_states: dict[int, Array] = {}
    plies = [worker.moves]
    while len(final_states) < settings.games:
        with precision(job.bfloat16):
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
        games.states[ended] = rng.choice(starts, len(ended))
        lengths[ended] = 0

    moves = Moves(*map(np.concatenate, zip(*plies, strict=True)))
    is_finished = np.isin(moves.rows, list(final_states))
    is_kept = rng.random(len(is_finished)) < _PROVED_SAMPLES_KEPT
    is_kept |= ~(moves.proved & search.tactics)
    samples = _samples(moves.where(is_finished), final_states, settings.value_lambda)
    samples = Samples(*(part[is_kept[is_finished]] for part in samples))
    if settings.surprise_share and len(samples.states):
        with precision(job.bfloat16):
            surprise = surprises(network, samples.states, samples.policies, len(games))
        repeats = copies(surprise, settings.surprise_share, rng)
        samples = Samples(*(part.repeat(repeats, axis=0) for part in samples))

    row_of_number = np.zeros(len(games) + len(final_states), np.int64)
    row_of_number[numbers] = games.rows
    going_on = moves.where(~is_finished)
    going_on = going_on._replace(rows=row_of_number[going_on.rows])
    worker = WorkerState(rng.bit_generator.state, games.states, going_on)
    results = [int(state[RESULT]) for state in final_states.values()]
    frames = len(games) * (len(plies) - 1)
    return Round(worker, samples, results, int(is_finished.sum()), frames, search.evaluations)


def _stagger(games: Batch, rng: np.random.Generator) -> None:
    """Games of one length that began together would end together, so that long rounds and short ones took turns."""
    starts = games.states.copy()
    games.play_randomly(rng.integers(round(size_of(games.game).length) + 1, size=len(games)))
    ended = games.over(games.rows)
    games.states[ended] = starts[ended]


def _new_search(job: SelfPlayJob[RoundSettings], network: Model, rng: np.random.Generator) -> Search | ExpertSearch:
    if job.weights.expert:
        return ExpertSearch(job.weights, job.settings.search, rng)
    options = asdict(job.settings.search)
    simulations = options.pop("simulations")
    return Search(
        network.game,
        network,
        simulations,
        tactics=job.weights.tactics,
        cache=job.settings.cache,
        seed=rng,
        skip_forced=True,
        **options,
    )


def _starts(network: Model, settings: RoundSettings, rng: np.random.Generator) -> Array:
    """Where this round's new games begin."""
    candidates = settings.opening_candidates
    tries = max(candidates * min(2 * settings.games, _MOST_STARTS), _FEWEST_TRIES)
    seed = int(rng.integers(SEED_LIMIT))
    plies, undecided = settings.opening_plies, settings.opening_undecided
    positions = random_positions(network.game, tries, plies, undecided, seed, settings.opening_area)
    if candidates == 1:
        return positions

    games = Batch.holding(network.game, positions, seed=None)
    batches = [rows for rows in np.array_split(games.rows, candidates) if len(rows)]
    decidedness = abs(np.concatenate([np.asarray(network.judge(games, rows)[1]) for rows in batches]))
    preference = -decidedness if settings.even_openings else decidedness
    drawn = rng.integers(len(positions), size=(len(positions), candidates))
    best = preference[drawn].argmax(axis=1)
    return positions[drawn[games.rows, best]]


def _samples(moves: Moves, final_states: dict[int, Array], value_lambda: float) -> Samples:
    """A sample for each move. All the moves are of finished games."""
    ends = np.zeros((max(final_states) + 1, moves.seen.shape[1]), moves.seen.dtype)
    for number, state in final_states.items():
        ends[number] = state
    values = _value_targets(moves, ends[:, RESULT], value_lambda)
    return Samples(moves.seen, moves.policies, values.astype(np.float32), ends[moves.rows])


def _value_targets(moves: Moves, results: Array, value_lambda: float) -> Array:
    """For each mover. The results are for player 0."""
    signs = sign_of(moves.seen[:, MOVER])
    return lambda_returns(moves.rows, moves.values * signs, results, value_lambda) * signs
