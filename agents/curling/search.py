"""Kernel-regression UCT for many games in step, started by a guide's policy and ended by its scores."""

import math
import time
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Protocol

import numpy as np

from bonspiel.agents.agent import Analysis
from bonspiel.agents.curling import CurlingAgent
from bonspiel.agents.curling.chances import END_SCORES, WinningTable
from bonspiel.agents.curling.menus import Menu, available
from bonspiel.agents.curling.tree import Rules, Trees, absorb, collect, decide, new_trees, open_nodes
from bonspiel.envs.checking import Amount, Checked, Range
from bonspiel.envs.compiling import Array
from bonspiel.envs.curling.rules import SHOT, Curling
from bonspiel.envs.games import Games
from bonspiel.envs.interrupts import check_interrupt

MOST_SIMULATIONS = 20_000
"""Each one compares a shot with all its siblings, so far more would be slow."""
_MOST_NODES = 100_000
_LEAST_WIDTH = 0.25


class Guide(Protocol):
    menu: Menu
    table: WinningTable
    samples: int
    """How many of its scores of one state to average, where no search does that."""

    def logits(self, states: Array) -> Array:
        """For each shot on the menu."""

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


class Findings(NamedTuple):
    actions: Array
    scores: Array
    """The distribution of the end's score after each action."""
    aims: Array
    """[state, node]: of the shots that were tried."""
    spins: Array
    visits: Array
    """0 for nodes that are not children of the root."""


def search(
    game: Curling, guide: Guide, settings: KernelSettings, states: Array, streams: Array, seconds: float = math.inf
) -> Findings:
    """Each state's search draws from its own stream, and stops early once `seconds` have passed."""
    deadline, step = time.monotonic() + seconds, max(_MOST_NODES // settings.simulations, 1)
    shares = (slice(at, at + step) for at in range(0, len(states), step))
    parts = [_search(game, guide, settings, states[share], streams[share], deadline) for share in shares]
    return Findings(*map(np.concatenate, zip(*parts, strict=True)))


def grow(
    game: Curling, guide: Guide, settings: KernelSettings, roots: Array, streams: Array, deadline: float = math.inf
) -> tuple[Trees, Rules]:
    counts = settings.candidates, settings.replies
    trees = new_trees(roots, guide.table.utilities(roots), streams, settings.simulations, max(counts))
    constants = float(settings.exploration), float(settings.widening), settings.depth, max(game.noise, _LEAST_WIDTH)
    rules = Rules(settings.simulations, settings.leaves_per_step, *constants, settings.kernel)
    quiet, (leaves, closed) = game._replace(noise=0.0), np.empty((2, len(roots) * settings.leaves_per_step, 2), int)
    while True:
        check_interrupt()
        leaf_count, closed_count = collect(quiet, trees, rules, guide.menu, leaves, closed)
        if leaf_count:
            tree, node = leaves[:leaf_count].T.copy()
            absorb(quiet, trees, rules, leaves, guide.scores(trees.states[tree, node], streams, tree))
        if closed_count:
            states = trees.states[*closed[:closed_count].T]
            logits = np.where(
                available(quiet, guide.menu, states), guide.logits(states) / settings.temperature, -np.inf
            )
            open_nodes(quiet, trees, closed, logits.astype(np.float32), *counts)
        if not (leaf_count or closed_count) or (leaf_count and time.monotonic() > deadline):
            return trees, rules


def _search(
    game: Curling, guide: Guide, settings: KernelSettings, roots: Array, streams: Array, deadline: float
) -> Findings:
    trees, rules = grow(game, guide, settings, roots, streams, deadline)
    actions, scores, nodes = np.empty((len(roots), 3)), np.zeros((len(roots), len(END_SCORES))), trees.nodes[:, 1:]
    decide(game, trees, rules, float(settings.caution), actions, scores)
    visits = nodes["visits"] * (nodes["parent"] == 0)
    return Findings(actions, scores, nodes["bearing"] + 1j * nodes["weight"], nodes["spin"].copy(), visits)


class KernelAgent(CurlingAgent):
    def __init__(self, game: Curling, guide: Guide, settings: KernelSettings) -> None:
        super().__init__(game)
        self.guide, self.settings, self.seconds = guide, settings, math.inf

    def limit_time(self, seconds: float) -> None:
        self.seconds = seconds

    def search(self, games: Games, rows: Array) -> Findings:
        streams = games.choice[rows]
        found = search(self.game, self.guide, self.settings, games.states[rows], streams, self.seconds)
        games.choice[rows] = streams
        return found

    def act(self, games: Games, rows: Array) -> Array:
        return self.search(games, rows).actions

    def analyse(self, games: Games, row: int) -> Analysis:
        """The value is the expected result of the game, from -1 to 1."""
        found, has_hammer = self.search(games, np.array([row])), bool(games.states[row, SHOT] % 2)
        scores = found.scores[0] / found.scores[0].sum()
        value = 2 * float(scores @ self.guide.table.chances(games.states[[row]])[0]) - 1
        return Analysis(
            found.actions[0], -value if has_hammer else value, scores=scores[::-1] if has_hammer else scores
        )
