"""Kernel-regression UCT for many games in step, started by an evaluator's policy and ended by its scores."""

import math
import time

import numpy as np

from bonspiel.agents.games.curling.evaluator import LEAST_WIDTH, KernelSettings, ShotEvaluator, ShotSearchResult
from bonspiel.agents.games.curling.tree import Selection, Trees, back_up, decide, new_trees, open_nodes, select_leaves
from bonspiel.agents.games.curling.win_probability import END_SCORES
from bonspiel.envs.core import MOVER
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.kernels import Array, check_interrupt


def _width(game: Curling, player: int) -> float:
    """The tree's kernel is round, and as wide as the thrower's noise."""
    return max(sum(game.noise_of(player)) / 2, LEAST_WIDTH)


def grow(
    game: Curling,
    evaluator: ShotEvaluator,
    settings: KernelSettings,
    roots: Array,
    streams: Array,
    deadline: float = math.inf,
) -> tuple[Trees, Selection]:
    counts = settings.candidates, settings.replies
    trees = new_trees(roots, evaluator.win_probabilities.utilities(roots), streams, settings.simulations, max(counts))
    selection = Selection(
        simulations=settings.simulations,
        leaves_per_step=settings.leaves_per_step,
        depth=settings.depth,
        exploration=float(settings.exploration),
        widening=float(settings.widening),
        width=_width(game, int(roots[0, MOVER])),
        smooths=settings.kernel,
    )
    quiet = game._replace(noise=0.0)  # the kernel stands in for the noise
    leaves, closed = np.empty((2, len(roots) * settings.leaves_per_step, 2), int)
    while True:
        check_interrupt()
        selected = select_leaves(quiet, trees, selection, evaluator.candidates, leaves, closed)
        leaf_count, closed_count, scored_count = selected
        if leaf_count:
            tree, node = leaves[:leaf_count].T.copy()
            back_up(quiet, trees, selection, leaves, evaluator.scores(trees.states[tree, node], streams, tree))
        if closed_count:
            logits = evaluator.tempered_logits(trees.states[*closed[:closed_count].T], settings.temperature)
            open_nodes(quiet, trees, closed, logits, *counts)
        # The clock stops a search only once it has rated a shot to play.
        is_late = (leaf_count or scored_count) and time.monotonic() > deadline
        if is_late or not any(selected):
            return trees, selection


def search_by_tree(
    evaluator: ShotEvaluator, settings: KernelSettings, roots: Array, streams: Array, deadline: float
) -> ShotSearchResult:
    game = evaluator.game
    if len({_width(game, int(mover)) for mover in roots[:, MOVER]}) > 1:  # trees that grow in step share a kernel
        pairs = zip(roots[:, None], streams[:, None], strict=True)
        return ShotSearchResult.joined(search_by_tree(evaluator, settings, *pair, deadline) for pair in pairs)
    trees, selection = grow(game, evaluator, settings, roots, streams, deadline)
    actions = np.empty((len(roots), 3))
    scores = np.zeros((len(roots), len(END_SCORES)))
    decide(game, trees, selection, float(settings.caution), actions, scores)
    nodes = trees.nodes[:, 1:]
    aims = nodes["bearing"] + 1j * nodes["weight"]
    visits = np.where(nodes["parent"] == 0, nodes["visits"], 0)
    return ShotSearchResult(actions, scores, aims, nodes["spin"].copy(), visits, np.full(visits.shape, -1))
