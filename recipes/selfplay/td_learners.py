"""The two evaluators that `td` can train, and how each learns from an iteration's samples."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch.nn.functional import mse_loss

from bonspiel.agents import Architecture, Weights
from bonspiel.agents.loading import expert_reads
from bonspiel.agents.networks.architecture import NNUE
from bonspiel.agents.networks.board import Network
from bonspiel.agents.networks.tuples import TupleModel, default_shapes, new_weights
from bonspiel.envs.core import Array, Batch, BoardGame, InputError, game_spec
from bonspiel.envs.kernels import Threads
from bonspiel.recipes.run.muon import Muon
from bonspiel.recipes.run.shards import Shards
from bonspiel.recipes.run.torch_state import restore_optimiser
from bonspiel.recipes.run.trainer import Metrics, mean_of
from bonspiel.recipes.selfplay.td_games import Samples
from bonspiel.recipes.selfplay.trainer import log_policy_of
from bonspiel.storage.checkpoint import Tree

_OPTIMISER_RATE = 0.05
"""For a `learning_rate` of 1. It lets the same settings suit both evaluators."""
_WEIGHT_DECAY = 0.01
_POLICY_WEIGHT = 0.05
"""The policy only puts moves in order, so most of the network is left to the value."""
_SMOOTHING = 0.25
"""The share of the policy's target that goes to all the moves. A tree search would never try one that had none."""
_DISCOUNT = 0.99
"""A win that is further off is worth a little less, so that a winner who could repeat moves makes progress."""


class Learner:
    def learn(self, samples: Samples, rate: float, rng: np.random.Generator) -> Metrics:
        """Take in each sample once, in a random order."""
        raise NotImplementedError

    def playing_weights(self) -> Weights:
        """A copy, for self-play."""
        raise NotImplementedError

    def weights(self) -> Weights:
        """A copy, to be stored."""
        return self.playing_weights()

    def start_from(self, weights: Weights) -> None:
        raise NotImplementedError

    def state(self) -> Tree:
        raise NotImplementedError

    def restore(self, state: Tree) -> None:
        raise NotImplementedError


class TupleLearner(Learner):
    """A step of plain gradient descent for each position."""

    def __init__(self, game: BoardGame, shapes: Sequence[Sequence[int]], phases: int) -> None:
        blank = new_weights(game, shapes or default_shapes(game), phases)
        self._learnt = replace(blank, expert=expert_reads(game, blank.model))
        self._model = TupleModel(self._learnt)
        """It shares the arrays of `_learnt`."""

    def learn(self, samples: Samples, rate: float, rng: np.random.Generator) -> Metrics:
        order = rng.permutation(len(samples.states))
        return {"loss/value": self._model.learn(samples.states[order], samples.returns[order], rate)}

    def playing_weights(self) -> Weights:
        return self._copy(np.float32)

    def weights(self) -> Weights:
        return self._copy(np.float16)

    def _copy(self, dtype: type) -> Weights:
        return replace(self._learnt, arrays={name: each.astype(dtype) for name, each in self._learnt.arrays.items()})

    def start_from(self, weights: Weights) -> None:
        if weights.model != self._learnt.model or TupleModel(weights).tables.shape != self._model.tables.shape:
            game = game_spec(self._learnt.game)
            raise InputError(f"it is not an evaluator with this run's shapes and phases for {game}")
        self.restore({"arrays": weights.arrays})

    def state(self) -> Tree:
        return {"arrays": self._learnt.arrays}

    def restore(self, state: Tree) -> None:
        for name, array in self._learnt.arrays.items():
            array[:] = state["arrays"][name]


class NnueLearner(Learner):
    """The value learns the returns, and the policy learns the search's best moves."""

    def __init__(self, game: BoardGame, width: int, batch_size: int, threads: Threads, workers: int) -> None:
        self.network = Network(game, Architecture(NNUE, width))
        self._optimiser = Muon(self.network, _WEIGHT_DECAY)
        self._batch_size = batch_size
        self._shards = Shards(self.network, threads, workers, bfloat16=False)

    def learn(self, samples: Samples, rate: float, rng: np.random.Generator) -> Metrics:
        for group in self._optimiser.param_groups:
            group["lr"] = _OPTIMISER_RATE * rate
        order = rng.permutation(len(samples.states))
        batches = np.array_split(order, math.ceil(len(order) / self._batch_size))
        games = Batch.holding(self.network.game, samples.states, seed=None)
        return mean_of([self._step(games, samples, rows, rng) for rows in batches])

    def _step(self, games: Batch, samples: Samples, rows: Array, rng: np.random.Generator) -> Metrics:
        """Each sample is seen under a symmetry of its own."""
        network = self.network
        symmetries = network.symmetries
        planes, masks = network.encode(games, rows)
        which = rng.integers(len(symmetries), size=len(rows))
        logits, values = self._shards.run(network, network.tensor(symmetries.turn_observations(planes, which)))
        legal = torch.from_numpy(symmetries.turn_masks(masks, which) != 0)
        policy = _SMOOTHING * legal / legal.sum(dim=1, keepdim=True)
        policy[np.arange(len(rows)), symmetries.turn_actions(samples.best_actions[rows], which)] += 1 - _SMOOTHING

        value_loss = mse_loss(values, network.tensor(_DISCOUNT * samples.returns[rows]))
        policy_loss = -(policy * log_policy_of(logits, legal)).sum(dim=1).mean()
        self._optimiser.zero_grad()
        (value_loss + _POLICY_WEIGHT * policy_loss).backward()
        self._optimiser.step()
        return {"loss/value": value_loss.item(), "loss/policy": policy_loss.item()}

    def playing_weights(self) -> Weights:
        return replace(self.network.weights(), expert=True, pvs=True)

    def start_from(self, weights: Weights) -> None:
        if not expert_reads(weights.game, weights.model) or weights.kind != NNUE:
            raise InputError(f"td starts from tuples or from an nnue network, and this is of the kind {weights.kind}")
        self.network.take_weights(weights)

    def state(self) -> Tree:
        return {"network": self.network.state_dict(), "optimiser": self._optimiser.state_dict()}

    def restore(self, state: Tree) -> None:
        self.network.load_state_dict(state["network"])
        restore_optimiser(self._optimiser, state["optimiser"])
