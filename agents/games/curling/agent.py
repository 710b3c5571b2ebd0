"""The agent around either search of curling, with an evaluator of any kind."""

import math
import time
from dataclasses import replace

import numpy as np

from bonspiel.agents.agent import Analysis
from bonspiel.agents.games.curling.aims import write_action
from bonspiel.agents.games.curling.appraisal import appraise
from bonspiel.agents.games.curling.evaluator import MOST_SIMULATIONS, KernelSettings, ShotEvaluator, ShotSearchResult
from bonspiel.agents.games.curling.halving import search_by_halving
from bonspiel.agents.games.curling.search import search_by_tree
from bonspiel.agents.games.curling.win_probability import END_SCORES
from bonspiel.agents.limits import Limits
from bonspiel.agents.search.agent import SearchingAgent
from bonspiel.envs.core import Batch
from bonspiel.envs.curling.doubles import open_placements
from bonspiel.envs.curling.entries import SHOT
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.kernels import Array

_SEARCHES = {"halving": search_by_halving, "tree": search_by_tree}
_MOST_AT_ONCE = 100_000
"""The simulations of all the positions that are searched in step. More positions are searched some at a time."""
_RUNNERS_UP = 12
_SAME_SHOT = 4.0
"""Shots of one turn count as the same within this many standard deviations of the official noise."""


def search(
    evaluator: ShotEvaluator, settings: KernelSettings, states: Array, streams: Array, seconds: float = math.inf
) -> ShotSearchResult:
    """Each state's search draws from its own stream, and stops early once `seconds` have passed."""
    deadline = time.monotonic() + seconds
    step = max(_MOST_AT_ONCE // settings.simulations, 1)
    shares = (slice(at, at + step) for at in range(0, len(states), step))
    method = _SEARCHES[settings.method]
    parts = (method(evaluator, settings, states[share], streams[share], deadline) for share in shares)
    return ShotSearchResult.joined(parts)


class KernelAgent(SearchingAgent):
    """By default it is limited to the simulations of its settings. Noise leaves no part of a search to reuse."""

    game: Curling
    game_class = Curling
    deterministic_without_clock = False

    def __init__(self, evaluator: ShotEvaluator, settings: KernelSettings, limits: Limits | None = None) -> None:
        super().__init__(evaluator.game, limits or Limits(nodes=settings.simulations))
        self.evaluator = evaluator
        self.settings = settings
        self.least_batch = evaluator.least_batch

    def guide(self) -> ShotEvaluator:
        return self.evaluator

    def search(self, games: Batch, rows: Array) -> ShotSearchResult:
        """For games in which a stone is to be thrown."""
        limits = self.limits_now()
        settings = replace(self.settings, simulations=min(max(limits.nodes, 1), MOST_SIMULATIONS))
        streams = games.choice[rows]
        found = search(self.evaluator, settings, games.states[rows], streams, limits.usual_ms / 1000)
        games.choice[rows] = streams
        return found

    def choose(self, games: Batch, rows: Array) -> Array:
        actions = games.new_actions(len(rows))
        is_throw = games.states[rows, SHOT] >= self.game.first_throw()
        if is_throw.any():
            actions[is_throw] = self.search(games, rows[is_throw]).actions
        for index in np.flatnonzero(~is_throw):
            actions[index] = self._placements(games, rows[index])[0]
        return actions

    def _placements(self, games: Batch, row: int) -> list[Array]:
        """The ways to place the stones of doubles, the best first. Each round tries them all with the same luck."""
        deadline = self.limits_now().deadline()
        state = games.states[row]
        actions = open_placements(state, self.game.ends)
        worths = np.zeros(len(actions))
        for number in range(self.evaluator.placement_rounds):
            luck = games.choice[row] ^ np.uint64(number << 32)
            for index, action in enumerate(actions):
                found = appraise(self.evaluator, state, action, luck, self.evaluator.samples)
                worths[index] += found.scores @ END_SCORES if self.game.reward else found.win_probability
            if time.perf_counter() > deadline:
                break
        return [actions[index] for index in np.argsort(-worths, kind="stable")]

    def _different_shots(self, games: Batch, row: int) -> list[Array]:
        """The shot that it would play, and then those that it looked at longest."""
        found = self.search(games, np.array([row]))
        aims, spins, visits = found.aims[0], found.spins[0], found.visits[0].copy()
        actions = [found.actions[0]]
        while visits.any() and len(actions) <= _RUNNERS_UP:
            shot = visits.argmax()
            actions.append(np.empty(3))
            write_action(self.game.ice_in(games.states[row]), aims[shot], spins[shot], actions[-1])
            visits[(abs(aims - aims[shot]) < _SAME_SHOT) & (spins == spins[shot])] = 0
        return actions

    def analyse(self, games: Batch, row: int) -> Analysis:
        """The value is the expected result of the game, from -1 to 1."""
        state = games.states[row]
        rank_moves = self._placements if self.game.is_placing(state) else self._different_shots
        best, *others = rank_moves(games, row)
        found = appraise(self.evaluator.judge(), state, best, games.choice[row])
        return Analysis(best, 2 * found.win_probability - 1, scores=found.scores, runners_up=tuple(others))
