"""PUCT with a compiled evaluator, which answers at once, so that a whole search is one kernel."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bonspiel.agents.limits import Limits
from bonspiel.agents.search.crew import search_together
from bonspiel.agents.search.evaluators.for_puct import PuctEvaluator
from bonspiel.agents.search.meter import is_spent, set_limits
from bonspiel.agents.search.puct.given_move import grow_below
from bonspiel.agents.search.puct.graph import find_position
from bonspiel.agents.search.puct.roots import Roots, blank_roots, lead_of_best_move, read_root, tried_values
from bonspiel.agents.search.puct.steps import Selection
from bonspiel.agents.search.puct.tree import (
    EDGE,
    EDGES,
    NO_CHILD,
    NODE,
    NODES,
    POSITION,
    Tree,
    add_root,
    can_be_root,
    is_graph,
    new_forest,
    reuse_tree,
    tree_in,
)
from bonspiel.agents.search.puct.walks import Walker, new_walkers, return_to_root, simulate
from bonspiel.agents.search.result import SearchResult
from bonspiel.agents.search.reuse import ROOT
from bonspiel.envs.core import Batch, sign_of
from bonspiel.envs.kernels import Array, jit, now, search_kernel
from bonspiel.envs.kernels.atomics import UNLOCKED, acquire, release

_MOST_BYTES = 2**29
"""A search ends when its tree is full."""
_NODES_A_SIMULATION = 3
"""A simulation adds its leaf, and a node for each forced move on the way there."""
_BYTES_A_NODE = NODE.itemsize + POSITION.itemsize + 8  # with two slots
_SIMULATIONS_A_MILLISECOND = 4000
"""Several times what a search makes, so that a graph lasts for some moves."""
_SIMULATIONS_BETWEEN_LOOKS = 8
_SIMULATIONS_BETWEEN_FORECASTS = 64
_SPARE_LEAVES = 8
_WORTH_OF_A_PROOF = 1e12
"""More than any number of visits."""


class _Task(NamedTuple):
    simulations: int
    """For each thread."""
    deadline: float
    selection: Selection
    is_reused: bool
    in_full: bool
    noise: Array  # [position, action]
    is_thrifty: bool
    spare: int
    """The nodes that the simulations under way may still add. They may add twice as many edges."""


class CompiledPuct:
    """A search with its tree, which is sized for some limits. It has a thread for each evaluator, and owns them."""

    def __init__(
        self, evaluators: Sequence[PuctEvaluator], limits: Limits, selection: Selection, edges_a_leaf: int
    ) -> None:
        self._evaluators = evaluators
        self._game = evaluators[0].game
        self._selection = selection
        self._walkers = new_walkers(self._game, len(evaluators))
        self._spare = 2 * len(evaluators) * (self._game.action_count() + 1)
        self.tree = self._new_tree(limits, edges_a_leaf)
        self._root_state = self._game.start()

    def _new_tree(self, limits: Limits, edges_a_leaf: int) -> Tree:
        bytes_a_simulation = _NODES_A_SIMULATION * _BYTES_A_NODE + edges_a_leaf * EDGE.itemsize
        by_memory = min(limits.memory, _MOST_BYTES) / bytes_a_simulation
        by_clock = max(limits.usual_ms, 1) * _SIMULATIONS_A_MILLISECOND * len(self._evaluators)
        simulations = int(min(limits.nodes, by_clock, by_memory))
        nodes = _NODES_A_SIMULATION * simulations + _SPARE_LEAVES * self._spare
        edges = edges_a_leaf * simulations + _SPARE_LEAVES * self._spare
        return tree_in(new_forest(self._game, 1, nodes, edges, self._evaluators[0].merges_transpositions), 0)

    @property
    def nodes(self) -> int:
        """The simulations that it has made in all."""
        return sum(int(walker.meter["nodes"]) for walker in self._walkers)

    @property
    def evaluations(self) -> int:
        """The positions whose value an evaluator has been asked for."""
        return sum(int(walker.counts["evaluations"]) for walker in self._walkers)

    def run(
        self,
        states: Array,
        limits: Limits,
        reuse: bool = False,
        in_full: bool = False,
        thrifty: bool = False,
        noise: Array | None = None,
    ) -> SearchResult:
        """The best move in each unfinished position. `noise` is added to the logits of their moves.

        With `reuse`, a search of one position goes on from what the last tree holds of that position. Without
        `in_full`, a position that has one move worth playing gets one simulation, and so only a rough value. A
        `thrifty` search stops before its time is up when no other move can catch up with the best.
        """
        deadline = limits.deadline()
        is_reused = reuse and len(states) == 1 and self._reuse(states[0])
        roots = blank_roots(len(states), self._game.action_count())
        if noise is None:
            noise = np.zeros(roots.priors.shape)
        threads = len(self._walkers)
        task = _Task(
            simulations=-(-limits.nodes // threads),
            deadline=deadline,
            selection=self._selection,
            is_reused=is_reused,
            in_full=in_full,
            noise=noise,
            is_thrifty=thrifty,
            spare=self._spare,
        )
        if threads > 1:
            for row in range(len(states)):
                one = slice(row, row + 1)
                self._search_together(
                    states[one], task._replace(noise=noise[one]), Roots(*(part[one] for part in roots))
                )
        else:
            self.tree.used[NODES] *= is_reused
            _search_all(self._evaluators[0], self.tree, self._walkers[0], states, task, roots)
        if len(states):
            self._root_state = states[-1].copy()
            self._evaluators[0].check_chance_is_declared()
        return self._decide(states, roots)

    def _reuse(self, state: Array) -> bool:
        if is_graph(self.tree):
            return _reuse_graph(self._evaluators[0], self.tree, state)
        return reuse_tree(self._game, self.tree, self._root_state, state)

    def _search_together(self, states: Array, task: _Task, roots: Roots) -> None:
        """Each thread reads the root when it ends, and so the last one leaves the result."""

        def search(number: int) -> None:
            walker = self._walkers[number]
            try:
                _search_all(self._evaluators[number], self.tree, walker, states, task, roots)
            finally:
                if walker.lock[0] == walker.number:  # the rules raised an error, and the others must not wait for ever
                    walker.lock[0] = UNLOCKED

        if not task.is_reused:
            self.tree.used[NODES] = 0
        search_together(search, [walker.meter for walker in self._walkers])

    def analyse_move(self, state: Array, action: int, limits: Limits) -> SearchResult:
        each = limits.with_half_the_time()
        result = self.analyse(state[None], each)
        grow_below(self._game, state, action, result, lambda later: self.run(later, each, reuse=True, in_full=True))
        return result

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
def _reuse_graph(evaluator: PuctEvaluator, tree: Tree, state: Array) -> bool:
    """Nothing is moved or freed. The root just takes over from a later node, until the graph is half full."""
    if not 0 < 2 * tree.used[NODES] < len(tree.nodes) or 2 * tree.used[EDGES] > len(tree.edges):
        return False
    evaluator.reset(state)
    node = find_position(tree, evaluator.position_key())
    if node == NO_CHILD or not can_be_root(tree.nodes[node]):
        return False
    tree.nodes[ROOT] = tree.nodes[node]
    tree.positions[ROOT] = tree.positions[node]
    return True


@search_kernel
def _search_all(evaluator: PuctEvaluator, tree: Tree, walker: Walker, states: Array, task: _Task, roots: Roots) -> None:
    for row in range(len(states)):
        evaluator.reset(states[row])
        acquire(walker.lock, walker.number)
        if not task.is_reused:
            evaluator.begin_tree()
        if row or not tree.used[NODES]:
            add_root(tree, sign_of(evaluator.mover()))
        _grow(evaluator, tree, walker, task, task.noise[row])
        return_to_root(evaluator, tree, walker)
        read_root(tree, roots, row)
        release(walker.lock)


@jit
def _grow(evaluator: PuctEvaluator, tree: Tree, walker: Walker, task: _Task, noise: Array) -> None:
    """It holds the lock at the start and at the end."""
    root = tree.nodes[ROOT]
    meter = walker.meter
    first = meter.nodes
    set_limits(meter, first + task.simulations, task.deadline)
    usual = task.selection
    widening = 1.0
    began = now()
    while not _is_full(tree, task.spare):
        selection = Selection(usual.exploration, usual.exploration * widening, usual.untried_penalty, usual.growth)
        simulate(evaluator, tree, walker, selection, noise)
        meter.nodes += 1
        if root.is_proved or (root.edge_count == 1 and not task.in_full):
            return
        made = meter.nodes - first
        if task.is_thrifty and made % _SIMULATIONS_BETWEEN_FORECASTS == 0:
            still_to_come = walker.threads * made * (task.deadline - now()) / (now() - began)
            if lead_of_best_move(tree) > still_to_come:
                return
        widening = evaluator.reply_widening(root.sign * root.total / max(root.visits, 1))

        if meter.nodes >= meter.next_look:  # which may wait for the interpreter, and so must not hold the lock
            release(walker.lock)
            is_over = is_spent(meter, _SIMULATIONS_BETWEEN_LOOKS)
            acquire(walker.lock, walker.number)
            if is_over or root.is_proved:
                return


@jit
def _is_full(tree: Tree, spare: int) -> bool:
    return tree.used[NODES] + spare >= len(tree.nodes) or tree.used[EDGES] + 2 * spare >= len(tree.edges)
