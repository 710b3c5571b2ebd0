"""PUCT for many positions in step, so that a network rates the leaves of all their trees in one batch."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from scipy.special import softmax

from bonspiel.agents.agent import MOST_SIMS
from bonspiel.agents.limits import Limits
from bonspiel.agents.search.evaluators.state_stack import StateStack
from bonspiel.agents.search.puct import gumbel
from bonspiel.agents.search.puct.leaves import (
    Evaluation,
    Leaves,
    Quota,
    collect_leaves,
    plant_roots,
    read_roots,
    take_evaluations,
)
from bonspiel.agents.search.puct.roots import allowed_by_proofs, blank_roots, tried_values
from bonspiel.agents.search.puct.steps import Selection
from bonspiel.agents.search.puct.tree import EDGE, new_forest, reuse_tree, tree_in
from bonspiel.agents.search.result import SearchResult, blank_result, joined
from bonspiel.envs.core import Amount, Batch, BoardGame, Checked, Range, Share
from bonspiel.envs.kernels import Array, check_interrupt

_MOST_FOREST_BYTES = 2**28
"""More positions than fit in this are searched some at a time."""
_UNTRIED_PENALTY = 0.2
_DIRICHLET_MASS = 10.0
"""It is shared among the legal moves, so that the noise is as lumpy on a large board as on a small one."""
_VISITS_FOR_A_WHOLE_PRIOR = 1e-3
"""So few that priors only break ties between moves with equal visits."""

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


class BatchedPuct:
    """It owns its trees, so each thread needs its own.

    With `skips_forced_moves`, a position that has one move gets one simulation, and so only a rough value.
    """

    def __init__(self, game: BoardGame, settings: SearchSettings, skips_forced_moves: bool) -> None:
        self.game = game
        self.settings = settings
        self._skips_forced_moves = skips_forced_moves
        self._is_gumbel = settings.root == "gumbel"
        self._selection = Selection(float(settings.exploration), float(settings.exploration), _UNTRIED_PENALTY)
        self._searches = 0
        self._tree_count = 0
        self._first_root = game.start()

    def run(
        self, evaluate: Rater, states: Array, limits: Limits, rng: np.random.Generator | None, reuse: bool = False
    ) -> SearchResult:
        """With `rng` it explores, for self-play. Without, it plays its best and always the same.

        With `reuse`, a PUCT search of one position goes on from what its last tree holds of that position.
        """
        if not len(states):
            return blank_result(0, self.game.action_count())
        deadline = limits.deadline()
        simulations = min(self.settings.simulations, limits.nodes)
        self._make_room(len(states))
        reuse = reuse and len(states) == 1 and not self._is_gumbel
        results = []
        for first in range(0, len(states), self._tree_count):
            share = states[first : first + self._tree_count]
            results.append(self._search(evaluate, share, simulations, deadline, rng, reuse))
        return joined(results)

    def _make_room(self, positions: int) -> None:
        leaves = self.settings.simulations + 1
        nodes = 2 * leaves if self.game.has_chance else leaves  # with luck, a move has a node apart from its outcomes
        edges = leaves * self.game.action_count()
        tree_count = max(1, min(positions, _MOST_FOREST_BYTES // (edges * EDGE.itemsize)))
        if tree_count <= self._tree_count:
            return
        self._tree_count = tree_count
        self._forest = new_forest(self.game, tree_count, nodes, edges)
        self._stack = StateStack.new(self.game, most_plies=leaves)
        self._leaf_games = Batch(self.game, tree_count * self.settings.leaves_per_step)
        self._leaf_games.chance[0] = 0  # tactics may draw from it, and a search must repeat
        self._leaves = Leaves(self._leaf_games.states, *np.zeros((2, len(self._leaf_games)), np.int64))

    def _evaluate_leaves(self, evaluate: Rater, count: int) -> Evaluation:
        check_interrupt()
        return evaluate(self._leaf_games, self._leaf_games.rows[:count])

    def _search(
        self,
        evaluate: Rater,
        states: Array,
        simulations: int,
        deadline: float,
        rng: np.random.Generator | None,
        reuse: bool,
    ) -> SearchResult:
        self._leaves.states[: len(states)] = states
        states = self._leaves.states[: len(states)].copy()  # which has the type and the layout that kernels expect
        own_view = self._evaluate_leaves(evaluate, len(states))
        own_priors = softmax(np.where(own_view.masks, own_view.logits, -np.inf), axis=1)

        gumbels = np.zeros(own_priors.shape)
        if rng and self._is_gumbel:
            gumbels[:] = rng.gumbel(size=gumbels.shape)
        elif rng:
            noisy_logits = _with_dirichlet_noise(own_priors, own_view.masks, self.settings.noise, rng)
            own_view = own_view._replace(logits=noisy_logits)

        is_reused = reuse and reuse_tree(self.game, tree_in(self._forest, 0), self._first_root, states[0])
        self._first_root = states[0]
        if not is_reused:
            plant_roots(self.game, self._forest, states, self._leaves)
            take_evaluations(self.game, self._forest, self._leaves, own_view)
        self._grow(evaluate, states, simulations, deadline, gumbels)
        return self._decide(own_view.values, own_priors, gumbels, rng)

    def _grow(self, evaluate: Rater, states: Array, simulations: int, deadline: float, gumbels: Array) -> None:
        settings = self.settings
        quota = Quota(simulations, settings.leaves_per_step, self._skips_forced_moves)
        schedule = np.zeros((0, 0), np.int64)
        if self._is_gumbel:
            schedule = gumbel.halving_schedule(settings.considered, simulations)
        halving = gumbel.Halving(schedule, gumbels, float(settings.q_scale))
        self._searches += 1
        luck = self._searches * MOST_SIMS  # so that no two walks share a seed

        step_began = time.perf_counter()
        while True:
            count = collect_leaves(
                self._stack, self._forest, states, quota, self._selection, halving, self._leaves, luck
            )
            if not count:
                break
            take_evaluations(self.game, self._forest, self._leaves, self._evaluate_leaves(evaluate, count))
            # It stops after the step that ends nearest to the deadline.
            step_ended = time.perf_counter()
            if step_ended + (step_ended - step_began) / 2 > deadline:
                break
            step_began = step_ended
        self._stack.check_chance_is_declared()

    def _decide(
        self, own_values: Array, own_priors: Array, gumbels: Array, rng: np.random.Generator | None
    ) -> SearchResult:
        roots = blank_roots(*own_priors.shape)
        read_roots(self.game, self._forest, roots)
        is_allowed = allowed_by_proofs(roots)
        if self._is_gumbel:
            move_values = gumbel.completed_values(roots, own_values)
            logits = np.where(is_allowed, gumbel.improved_logits(roots, move_values, self.settings.q_scale), -np.inf)
            scores = logits + gumbels + gumbel.WORTH_OF_A_VISIT * roots.visits
        else:
            move_values = roots.move_means
            counts = np.where(is_allowed, roots.visits + _VISITS_FOR_A_WHOLE_PRIOR * roots.priors, 0)
            with np.errstate(divide="ignore"):
                logits = np.log(counts)
            # The highest logit plus Gumbel noise is a draw from the policy.
            scores = logits + self.settings.temperature * rng.gumbel(size=logits.shape) if rng else logits
        policy = softmax(logits, axis=1)
        return SearchResult(
            actions=scores.argmax(axis=1),
            values=np.where(roots.is_proved, roots.means, (policy * move_values).sum(axis=1)),
            visits=roots.visits,
            action_values=tried_values(roots),
            priors=own_priors,
            policy=policy.astype(np.float32),
            proofs=roots.proofs,
        )


def _with_dirichlet_noise(priors: Array, masks: Array, weight: float, rng: np.random.Generator) -> Array:
    """The logits of priors that are mixed with noise."""
    concentration = _DIRICHLET_MASS / masks.sum(axis=1, keepdims=True)
    noise = (rng.gamma(concentration, size=masks.shape) + 1e-30) * masks
    mixed = (1 - weight) * priors + weight * noise / noise.sum(axis=1, keepdims=True)
    return np.log(mixed + 1e-30).astype(np.float32)
