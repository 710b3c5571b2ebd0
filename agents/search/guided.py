"""Tree search guided by an evaluator, for many games in step: PUCT, or Gumbel with sequential halving."""

import functools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np
from scipy.special import softmax

from bonspiel.agents.agent import MOST_SIMS
from bonspiel.agents.search import tree
from bonspiel.agents.search.tree import Evaluation
from bonspiel.envs.core import Amount, Batch, BoardGame, Checked, Range, Share, check_chance_is_declared
from bonspiel.envs.kernels import Array, check_interrupt

_MOST_TREE_BYTES = 2**28
_DIRICHLET_MASS = 10.0
"""Shared among the legal moves, so that the noise is as lumpy on a large board as on a small one."""


Rater = Callable[[Batch, Array], Evaluation]


@dataclass(frozen=True)
class SearchSettings(Checked):
    """The settings of a guided search. These defaults are those of `alphazero`."""

    simulations: Annotated[int, Range(1, MOST_SIMS)] = 32
    root: Literal["gumbel", "puct"] = "gumbel"
    exploration: Amount = 1.5
    """PUCT's constant. Gumbel search uses PUCT below the root."""
    considered: Annotated[int, Range(1, 400)] = 8
    """Gumbel: the moves that sequential halving starts with."""
    q_scale: Amount = 0.1
    """Gumbel: how far values move the policy."""
    noise: Share = 0.25
    """PUCT: the weight of Dirichlet noise in the root's prior."""
    temperature: Amount = 1.0
    """PUCT: moves are drawn in proportion to visits ** (1 / temperature)."""
    leaves_per_step: Annotated[int, Range(1, 256)] = 1
    """From one tree. More fill the network's batch when there are few games, at a small cost in strength."""


class SearchResult(NamedTuple):
    """A row for each position. The arrays of two axes have a column for each action."""

    actions: Array
    """The move to play."""
    values: Array
    """For the mover, from -1 to 1."""
    visits: Array
    action_values: Array
    """For the mover; NaN for a move that was not tried."""
    priors: Array
    """The evaluator's policy over the moves that were open to the search, without noise."""
    policy: Array
    """Better than the evaluator's own, and so the target to train it on."""
    proofs: Array
    """+n for a proved win within n plies, -n for a proved loss, and otherwise 0."""


class GuidedSearch:
    """Owns its trees, so each thread needs its own.

    With `skips_forced_moves`, a position that has one move gets one simulation, and so only a rough value.
    """

    def __init__(self, game: BoardGame, settings: SearchSettings, skips_forced_moves: bool) -> None:
        self.game, self.settings, self.skips_forced_moves, self._tree_count = game, settings, skips_forced_moves, 0
        self.deadline, self.carries_on = math.inf, False
        """For a search of one position on a clock. PUCT then goes on from the tree of its last search."""

    def run(self, evaluate: Rater, states: Array, rng: np.random.Generator | None) -> SearchResult:
        """With `rng` it explores, for self-play. Without, it plays its best and always the same."""
        if not len(states):
            table, column = np.zeros((0, self.game.action_count())), np.zeros(0)
            return SearchResult(column.astype(int), column, table.astype(int), table, table, table, column.astype(int))
        self._make_room(len(states))
        shares = (states[at : at + self._tree_count] for at in range(0, len(states), self._tree_count))
        return SearchResult(
            *map(np.concatenate, zip(*(self._run(evaluate, each, rng) for each in shares), strict=True))
        )

    def _make_room(self, positions: int) -> None:
        game, simulations, leaves = self.game, self.settings.simulations, self.settings.leaves_per_step
        tree_bytes = (simulations + 1) * game.action_count() * tree.EDGE.itemsize
        if (count := max(1, min(positions, _MOST_TREE_BYTES // tree_bytes))) > self._tree_count:
            self._leaves, self._trees = Batch(game, count * leaves), tree.new_trees(game, count, simulations, leaves)
            self._leaves.chance[0] = 0  # so that a search of a game with luck repeats too
            self._tree_count = count

    def _run(self, evaluate: Rater, states: Array, rng: np.random.Generator | None) -> SearchResult:
        game, trees, settings, leaves, tree_count = self.game, self._trees, self.settings, self._leaves, len(states)
        leaves.states[:tree_count] = states
        is_kept = self.carries_on and settings.root == "puct" and tree.carry_on(trees, states[0])
        if not is_kept:
            tree.set_roots(game, trees, leaves.states[:tree_count])
        check_interrupt()
        roots = evaluate(leaves, leaves.rows[:tree_count])
        own_priors = softmax(np.where(roots.masks, roots.logits, -np.inf), axis=1)
        gumbel, gumbels = settings.root == "gumbel", np.zeros(roots.masks.shape)
        if rng and gumbel:
            gumbels = rng.gumbel(size=gumbels.shape)
        elif rng:
            roots = roots._replace(logits=_with_dirichlet_noise(own_priors, roots.masks, settings.noise, rng))
        if not is_kept:
            tree.expand_and_back_up(game, trees, roots)

        halving = _halving_schedule(settings.considered, settings.simulations) if gumbel else np.zeros((0, 0), np.int64)
        selection = tree.Selection(
            simulations=settings.simulations, leaves_per_step=settings.leaves_per_step,
            exploration=float(settings.exploration), q_scale=float(settings.q_scale),
            skips_forced_moves=self.skips_forced_moves, halving=halving, gumbels=gumbels,
        )  # fmt: skip
        unused_luck = leaves.chance[0].copy()
        step_began = time.perf_counter()
        while count := tree.select_leaves(game, trees, tree_count, selection, leaves.states, leaves.chance[0]):
            check_interrupt()
            tree.expand_and_back_up(game, trees, evaluate(leaves, leaves.rows[:count]))
            step_began, last_began = time.perf_counter(), step_began
            if step_began + (step_began - last_began) / 2 > self.deadline:  # it stops at the step that ends nearest
                break
        check_chance_is_declared(game, unused_luck, leaves.chance[0])
        return self._decide(roots, own_priors, gumbels, rng)

    def _decide(
        self, roots: Evaluation, own_priors: Array, gumbels: Array, rng: np.random.Generator | None
    ) -> SearchResult:
        priors, visits, means, proofs = np.zeros((4, *roots.masks.shape))
        tree.read_roots(self.game, self._trees, priors, visits, means, proofs)
        # Only the fastest proved wins if there are any, else whatever is not lost, else the slowest losses.
        ranks = np.where(roots.masks, np.sign(proofs) * 1e5 - proofs, -np.inf)
        allowed = ranks == ranks.max(axis=1, keepdims=True)
        with np.errstate(divide="ignore"):
            if self.settings.root == "gumbel":
                scale = (tree.GUMBEL_VISITS + visits.max(axis=1, keepdims=True)) * self.settings.q_scale
                means = np.where(visits > 0, means, _value_of_untried(roots.values, priors, visits, means)[:, None])
                scale /= np.maximum(np.ptp(means, axis=1, keepdims=True), tree.LEAST_VALUE_RANGE)
                logits = np.where(allowed, np.log(priors) + scale * means, -np.inf)
                scores = logits + gumbels + 1e4 * visits
            else:
                logits = np.where(allowed, np.log(visits + 1e-3 * priors), -np.inf)
                scores = logits + (self.settings.temperature * rng.gumbel(size=logits.shape) if rng else 0)
        policies = softmax(logits, axis=1)

        nodes = self._trees.nodes[: len(priors), 0]
        values = np.where(nodes["proved"], nodes["result"] * nodes["sign"], (policies * means).sum(axis=1))
        plies = nodes["proved"] * nodes["result"] * nodes["sign"] * nodes["plies"]
        tried, policies = np.where(visits > 0, means, np.nan), policies.astype(np.float32)
        return SearchResult(scores.argmax(axis=1), values, visits.astype(int), tried, own_priors, policies, plies)


def _with_dirichlet_noise(priors: Array, masks: Array, weight: float, rng: np.random.Generator) -> Array:
    noise = (rng.gamma(_DIRICHLET_MASS / masks.sum(axis=1, keepdims=True), size=masks.shape) + 1e-30) * masks
    mixed = (1 - weight) * priors + weight * noise / noise.sum(axis=1, keepdims=True)
    return np.log(mixed + 1e-30).astype(np.float32)


def _value_of_untried(own_values: Array, priors: Array, visits: Array, means: Array) -> Array:
    """The mixed value of the Gumbel paper's appendix D."""
    tried, count = priors * (visits > 0), visits.sum(axis=1)
    return (own_values + count * (tried * means).sum(axis=1) / (tried.sum(axis=1) + 1e-30)) / (1 + count)


@functools.cache
def _halving_schedule(most_considered: int, simulations: int) -> Array:
    """For each number of moves, the visits that the move picked for each simulation has had so far."""
    schedule = np.tile(np.arange(simulations), (most_considered + 1, 1))
    for considered in range(2, most_considered + 1):
        phases, remaining, visits = math.ceil(math.log2(considered)), considered, 0
        sequence: list[int] = []
        while len(sequence) < simulations:
            for _ in range(max(1, simulations // (phases * remaining))):
                sequence, visits = sequence + [visits] * remaining, visits + 1
            remaining = max(2, remaining // 2)
        schedule[considered] = sequence[:simulations]
    return schedule
