"""Kernel-regression UCT for many games in step, started by an evaluator's policy and ended by its scores."""

import math
import time
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple, Protocol

import numpy as np

from bonspiel.agents import Analysis
from bonspiel.agents.games.curling.candidates import Candidates, available
from bonspiel.agents.games.curling.tree import Selection, Trees, back_up, decide, new_trees, open_nodes, select_leaves
from bonspiel.agents.games.curling.win_probability import END_SCORES, WinProbabilities
from bonspiel.agents.search.timed import TimedAgent
from bonspiel.envs.core import Amount, Batch, Checked, Range
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.rules import SHOT
from bonspiel.envs.kernels import Array, check_interrupt

MOST_SIMULATIONS = 20_000
"""Each one compares a shot with all its siblings, so far more would be slow."""
_MOST_NODES = 100_000
_LEAST_WIDTH = 0.25


class ShotEvaluator(Protocol):
    candidates: Candidates
    win_probabilities: WinProbabilities
    samples: int
    """How many of its scores of one state to average, where no search does that."""

    def logits(self, states: Array) -> Array:
        """For each shot among the candidates."""

    def scores(self, states: Array, streams: Array, rows: Array) -> Array:
        """A distribution of the end's score for each state, whose luck comes from `streams[row]`."""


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
    deadline, step = time.monotonic() + seconds, max(_MOST_NODES // settings.simulations, 1)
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
        simulations=settings.simulations, leaves_per_step=settings.leaves_per_step, depth=settings.depth,
        exploration=float(settings.exploration), widening=float(settings.widening),
        width=max(game.noise, _LEAST_WIDTH), smooths=settings.kernel,
    )  # fmt: skip
    quiet, (leaves, closed) = game._replace(noise=0.0), np.empty((2, len(roots) * settings.leaves_per_step, 2), int)
    while True:
        check_interrupt()
        leaf_count, closed_count = select_leaves(quiet, trees, selection, evaluator.candidates, leaves, closed)
        if leaf_count:
            tree, node = leaves[:leaf_count].T.copy()
            back_up(quiet, trees, selection, leaves, evaluator.scores(trees.states[tree, node], streams, tree))
        if closed_count:
            states = trees.states[*closed[:closed_count].T]
            offered = available(quiet, evaluator.candidates, states)
            logits = np.where(offered, evaluator.logits(states) / settings.temperature, -np.inf)
            open_nodes(quiet, trees, closed, logits.astype(np.float32), *counts)
        if not (leaf_count or closed_count) or (leaf_count and time.monotonic() > deadline):
            return trees, selection


def _search(
    game: Curling, evaluator: ShotEvaluator, settings: KernelSettings, roots: Array, streams: Array, deadline: float
) -> ShotSearchResult:
    trees, selection = grow(game, evaluator, settings, roots, streams, deadline)
    actions, scores, nodes = np.empty((len(roots), 3)), np.zeros((len(roots), len(END_SCORES))), trees.nodes[:, 1:]
    decide(game, trees, selection, float(settings.caution), actions, scores)
    visits = nodes["visits"] * (nodes["parent"] == 0)
    return ShotSearchResult(actions, scores, nodes["bearing"] + 1j * nodes["weight"], nodes["spin"].copy(), visits)


class KernelAgent(TimedAgent):
    game: Curling
    game_class = Curling

    def __init__(self, game: Curling, evaluator: ShotEvaluator, settings: KernelSettings) -> None:
        super().__init__(game)
        self.evaluator, self.settings = evaluator, settings

    def search(self, games: Batch, rows: Array) -> ShotSearchResult:
        streams = games.choice[rows]
        settings = replace(self.settings, simulations=MOST_SIMULATIONS) if self.is_uncounted else self.settings
        found = search(self.game, self.evaluator, settings, games.states[rows], streams, self.seconds)
        games.choice[rows] = streams
        return found

    def choose(self, games: Batch, rows: Array) -> Array:
        return self.search(games, rows).actions

    def analyse(self, games: Batch, row: int) -> Analysis:
        """The value is the expected result of the game, from -1 to 1."""
        found, has_hammer = self.search(games, np.array([row])), bool(games.states[row, SHOT] % 2)
        scores = found.scores[0] / found.scores[0].sum()
        value = 2 * float(scores @ self.evaluator.win_probabilities.by_score(games.states[[row]])[0]) - 1
        sign = -1 if has_hammer else 1
        return Analysis(found.actions[0], sign * value, scores=scores[::sign])
