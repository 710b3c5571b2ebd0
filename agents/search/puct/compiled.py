"""PUCT with a compiled evaluator, which answers at once, so that a whole search is one kernel."""

from typing import NamedTuple

import numpy as np

from bonspiel.agents.limits import Limits
from bonspiel.agents.search.evaluators.contract import NO_MOVE
from bonspiel.agents.search.evaluators.for_puct import PuctEvaluator
from bonspiel.agents.search.meter import Meter, is_spent, new_meter, set_limits
from bonspiel.agents.search.puct.roots import Roots, blank_roots, read_root, tried_values
from bonspiel.agents.search.puct.steps import Selection, accept_proof, backup, expand, rewind, select
from bonspiel.agents.search.puct.tree import EDGES, NODES, Tree, add_root, mark_proved, new_forest, reuse_tree, tree_in
from bonspiel.agents.search.result import SearchResult
from bonspiel.agents.search.reuse import ROOT
from bonspiel.envs.core import Batch, sign_of
from bonspiel.envs.kernels import Array, i64, jit, search_kernel

_MOST_NODES = 2**21
"""A search ends when its tree is full, which is at 320 MB."""
_NODES_A_SIMULATION = 4
"""A simulation adds its leaf, and a node for each forced move on the way there."""
_MOST_EDGES = 10 * _MOST_NODES
_EDGES_A_LEAF = 40
"""This leaves room to spare, for an evaluator that lists only its likely moves."""
_UNTRIED_PENALTY = 0.15
_SIMULATIONS_BETWEEN_LOOKS = 8
_OTHERS_LOSE_TO_THE_REPLY = 2
"""The plies within which any move but a forced one loses."""
_WORTH_OF_A_PROOF = 1e12
"""More than any number of visits."""


class _Task(NamedTuple):
    simulations: int
    deadline: float
    exploration: float
    is_reused: bool
    in_full: bool
    noise: Array  # [position, action]


class CompiledPuct:
    """A search with its tree, which is sized for some limits. It owns its evaluator, so each thread needs its own."""

    def __init__(
        self, evaluator: PuctEvaluator, limits: Limits, exploration: float, edges_a_leaf: int = _EDGES_A_LEAF
    ) -> None:
        self._evaluator = evaluator
        self._game = evaluator.game
        self._exploration = float(exploration)
        spare = self._game.action_count()
        nodes = min(_NODES_A_SIMULATION * limits.nodes, _MOST_NODES) + _NODES_A_SIMULATION * spare
        edges = min(edges_a_leaf * limits.nodes, _MOST_EDGES) + _EDGES_A_LEAF * spare
        self.tree = tree_in(new_forest(self._game, 1, nodes, edges), 0)
        self._root_state = self._game.start()
        self._meter = new_meter()
        self.evaluations = 0
        """The positions whose value the evaluator has been asked for."""

    @property
    def nodes(self) -> int:
        """The simulations that it has made in all."""
        return int(self._meter["nodes"])

    def run(
        self, states: Array, limits: Limits, reuse: bool = False, in_full: bool = False, noise: Array | None = None
    ) -> SearchResult:
        """The best move in each unfinished position. `noise` is added to the logits of their moves.

        With `reuse`, a search of one position goes on from what the last tree holds of that position. Without
        `in_full`, a position that has one move worth playing gets one simulation, and so only a rough value.
        """
        deadline = limits.deadline()
        is_reused = reuse and len(states) == 1 and reuse_tree(self._game, self.tree, self._root_state, states[0])
        roots = blank_roots(len(states), self._game.action_count())
        if noise is None:
            noise = np.zeros(roots.priors.shape)
        task = _Task(limits.nodes, deadline, self._exploration, is_reused, in_full, noise)
        if len(states):
            self._root_state = states[-1].copy()
            self.evaluations += _search_all(self._evaluator, self.tree, self._meter, states, task, roots)
            self._evaluator.check_chance_is_declared()
        return self._decide(states, roots)

    def analyse(self, states: Array, limits: Limits) -> SearchResult:
        """A proof also gives a value to moves that were never visited: the one that wins, or all of them in a loss."""
        result = self.run(states, limits, in_full=True)
        is_lost = (result.proofs < 0)[:, None]
        result.action_values[is_lost & (self._masks(states) != 0)] = -1
        won = np.flatnonzero(result.proofs > 0)
        result.action_values[won, result.actions[won]] = 1
        return result

    def _masks(self, states: Array) -> Array:
        games = Batch.holding(self._game, states)
        return games.masks(games.rows)

    def _decide(self, states: Array, roots: Roots) -> SearchResult:
        """The move is a proved win, or else the most visited of those not lost, or else the hardest to refute."""
        ranks = _WORTH_OF_A_PROOF * np.sign(roots.move_proofs) + roots.visits + roots.move_means + roots.priors
        ranks[roots.priors == 0] = -np.inf
        actions = ranks.argmax(axis=1)
        rows = np.arange(len(states))
        has_no_edge = roots.priors[rows, actions] == 0
        if has_no_edge.any():  # tactics proved a loss without naming a move
            actions[has_no_edge] = self._masks(states[has_no_edge]).argmax(axis=1)

        has_value_of_move = (roots.visits[rows, actions] > 0) & ~roots.is_proved
        counts = roots.visits.astype(np.float32)
        counts[rows, actions] += 1  # a move that tactics proved has had no visit
        return SearchResult(
            actions=actions,
            values=np.where(has_value_of_move, roots.move_means[rows, actions], roots.means),
            visits=roots.visits,
            action_values=tried_values(roots),
            priors=roots.priors,
            policy=counts / counts.sum(axis=1, keepdims=True),
            proofs=roots.proofs,
        )


@search_kernel
def _search_all(evaluator: PuctEvaluator, tree: Tree, meter: Meter, states: Array, task: _Task, roots: Roots) -> int:
    """Returns the number of evaluations."""
    evaluations = 0
    for row in range(len(states)):
        evaluator.reset(states[row])
        if not task.is_reused:
            add_root(tree, sign_of(evaluator.mover()))
            evaluator.begin_tree()
        root = tree.nodes[ROOT]
        set_limits(meter, meter.nodes + task.simulations, task.deadline)
        widening = 1.0
        while True:
            selection = Selection(task.exploration, task.exploration * widening, _UNTRIED_PENALTY)
            evaluations += _simulate(evaluator, tree, selection, task.noise[row])
            meter.nodes += 1
            is_sure = root.is_proved or (root.edge_count == 1 and not task.in_full)
            if is_spent(meter, _SIMULATIONS_BETWEEN_LOOKS) or is_sure or _is_full(tree, roots.priors.shape[1]):
                break
            widening = evaluator.reply_widening(root.sign * root.total / root.visits)
        read_root(tree, roots, row)
    return evaluations


@jit
def _is_full(tree: Tree, actions: int) -> bool:
    """The next simulation needs room for a line of forced moves, and for all the edges of its leaf."""
    return tree.used[NODES] + actions + 1 >= len(tree.nodes) or tree.used[EDGES] + 2 * actions >= len(tree.edges)


@jit
def _simulate(evaluator: PuctEvaluator, tree: Tree, selection: Selection, noise: Array) -> int:
    """It plays through forced moves, whose positions are not worth a guess. Returns the number of evaluations."""
    leaf = i64(ROOT)
    value = 0.0
    evaluations = 0
    forced_moves_left = len(noise) - 1  # which is what `_is_full` leaves room for
    while True:
        leaf = select(tree, evaluator, leaf, selection)
        if tree.nodes[leaf].is_proved:
            break
        forced_move, proof = evaluator.tactics(leaf == ROOT)
        if not proof and (forced_move == NO_MOVE or not forced_moves_left):
            value = evaluator.value()
            evaluations = 1
            _expand_by_policy(evaluator, tree, leaf, noise)
            break
        forced_moves_left -= 1
        accept_proof(tree.nodes[leaf], proof)
        if forced_move != NO_MOVE:
            edge = tree.edges[tree.used[EDGES]]
            edge.action = forced_move
            edge.prior = 0
            expand(tree, leaf, i64(1), i64(_OTHERS_LOSE_TO_THE_REPLY))
    backup(tree, leaf, value)
    rewind(tree, evaluator, leaf)
    return evaluations


@jit
def _expand_by_policy(evaluator: PuctEvaluator, tree: Tree, leaf: int, noise: Array) -> None:
    edges = tree.edges[tree.used[EDGES] :]
    count, others_lose_in = evaluator.policy(edges, leaf == ROOT)
    if leaf == ROOT:
        for edge in edges[:count]:
            edge.prior += noise[edge.action]
    expand(tree, leaf, count, others_lose_in)
    if count == 0:  # an evaluator need not notice a draw until no move is left
        mark_proved(tree.nodes[leaf], 0, 0)
