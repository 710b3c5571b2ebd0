"""Kernel-regression UCT for many games in step, started by an evaluator's policy and ended by its scores."""

import math
import time
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import numpy as np

from bonspiel.agents.agent import Analysis, Guide
from bonspiel.agents.games.curling.candidates import Candidates, available
from bonspiel.agents.games.curling.tree import Selection, Trees, back_up, decide, new_trees, open_nodes, select_leaves
from bonspiel.agents.games.curling.win_probability import END_SCORES, WinProbabilities
from bonspiel.agents.limits import Limits
from bonspiel.agents.search.agent import SearchingAgent
from bonspiel.envs.core import Amount, Batch, Checked, Range
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.rules import SHOT
from bonspiel.envs.kernels import Array, check_interrupt

MOST_SIMULATIONS = 20_000
"""Each one compares a shot with all its siblings, so far more would be slow."""
_MOST_NODES = 100_000
"""In all the trees that grow in step. More positions are searched some at a time."""
_LEAST_WIDTH = 0.25
"""Of the kernel, in units of the usual noise, so that it still smooths in a game without noise."""


class ShotEvaluator(Guide):
    candidates: Candidates
    win_probabilities: WinProbabilities
    samples: int
    """How many of its scores of one state to average, where no search does that."""
    least_batch = 1
    """The games that it needs at a time to run near its full speed."""

    def logits(self, states: Array) -> Array:
        """A logit for each shot among the candidates."""
        raise NotImplementedError

    def scores(self, states: Array, streams: Array, rows: Array) -> Array:
        """A distribution of the end's score for each state, whose luck comes from `streams[row]`."""
        raise NotImplementedError


_Few = Annotated[int, Range(1, 256)]


@dataclass(frozen=True)
class KernelSettings(Checked):
    simulations: Annotated[int, Range(1, MOST_SIMULATIONS)] = 64
    candidates: _Few = 12
    """The shots that the root draws from the policy."""
    replies: _Few = 4
    """The same for the nodes below."""
    temperature: Annotated[float, Range(1e-9, 10**9)] = 1.0
    """Of those draws."""
    exploration: Amount = 0.3
    """C, in points."""
    caution: Amount = 0.3
    """The shot that is played has the highest value less this C's exploration term."""
    widening: Amount = 0.02
    """A walk goes deeper while a node's visits are under this times its children squared. The study's is 1."""
    depth: _Few = 1
    """In shots."""
    kernel: bool = True
    """False is plain UCT."""
    leaves_per_step: _Few = 1


class ShotSearchResult(NamedTuple):
    actions: Array
    scores: Array
    """The distribution of the end's score after each action."""
    aims: Array
    """[state, node]: of the shots that were tried."""
    spins: Array
    visits: Array
    """0 for nodes that are not children of the root."""


def search(
    game: Curling,
    evaluator: ShotEvaluator,
    settings: KernelSettings,
    states: Array,
    streams: Array,
    seconds: float = math.inf,
) -> ShotSearchResult:
    """Each state's search draws from its own stream, and stops early once `seconds` have passed."""
    deadline = time.monotonic() + seconds
    step = max(_MOST_NODES // settings.simulations, 1)
    shares = (slice(at, at + step) for at in range(0, len(states), step))
    parts = [_search(game, evaluator, settings, states[share], streams[share], deadline) for share in shares]
    return ShotSearchResult(*map(np.concatenate, zip(*parts, strict=True)))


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
        width=max(game.noise, _LEAST_WIDTH),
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
            states = trees.states[*closed[:closed_count].T]
            offered = available(quiet, evaluator.candidates, states)
            logits = np.where(offered, evaluator.logits(states) / settings.temperature, -np.inf)
            open_nodes(quiet, trees, closed, logits.astype(np.float32), *counts)
        # The clock stops a search only once it has rated a shot to play.
        is_late = (leaf_count or scored_count) and time.monotonic() > deadline
        if is_late or not any(selected):
            return trees, selection


def _search(
    game: Curling, evaluator: ShotEvaluator, settings: KernelSettings, roots: Array, streams: Array, deadline: float
) -> ShotSearchResult:
    trees, selection = grow(game, evaluator, settings, roots, streams, deadline)
    actions = np.empty((len(roots), 3))
    scores = np.zeros((len(roots), len(END_SCORES)))
    decide(game, trees, selection, float(settings.caution), actions, scores)
    nodes = trees.nodes[:, 1:]
    visits = np.where(nodes["parent"] == 0, nodes["visits"], 0)
    return ShotSearchResult(actions, scores, nodes["bearing"] + 1j * nodes["weight"], nodes["spin"].copy(), visits)


class KernelAgent(SearchingAgent):
    """By default it is limited to the simulations of its settings. Noise leaves no part of a tree to reuse."""

    game: Curling
    game_class = Curling
    deterministic_without_clock = False

    def __init__(
        self, game: Curling, evaluator: ShotEvaluator, settings: KernelSettings, limits: Limits | None = None
    ) -> None:
        super().__init__(game, limits or Limits(nodes=settings.simulations))
        self.evaluator = evaluator
        self.settings = settings
        self.least_batch = evaluator.least_batch

    def guide(self) -> ShotEvaluator:
        return self.evaluator

    def search(self, games: Batch, rows: Array) -> ShotSearchResult:
        limits = self.limits_now()
        settings = replace(self.settings, simulations=min(max(limits.nodes, 1), MOST_SIMULATIONS))
        streams = games.choice[rows]
        found = search(self.game, self.evaluator, settings, games.states[rows], streams, limits.usual_ms / 1000)
        games.choice[rows] = streams
        return found

    def choose(self, games: Batch, rows: Array) -> Array:
        return self.search(games, rows).actions

    def analyse(self, games: Batch, row: int) -> Analysis:
        """The value is the expected result of the game, from -1 to 1."""
        found = self.search(games, np.array([row]))
        scores = found.scores[0] / found.scores[0].sum()
        chance_to_win = float(scores @ self.evaluator.win_probabilities.by_score(games.states[[row]])[0])
        value = 2 * chance_to_win - 1
        has_hammer = games.states[row, SHOT] % 2 == 1
        if has_hammer:  # the search's numbers are for the team that throws first
            return Analysis(found.actions[0], -value, scores=scores[::-1])
        return Analysis(found.actions[0], value, scores=scores)
