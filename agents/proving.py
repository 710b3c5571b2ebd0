"""An agent that cannot be beaten: an exact search rules out every mistake, and a model picks among the other moves."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from bonspiel.agents.agent import Analysis
from bonspiel.agents.models import Model, ModelAgent
from bonspiel.agents.profile import AgentProfile
from bonspiel.agents.search.solver import Solver
from bonspiel.agents.traps import promise_of_moves
from bonspiel.envs.core import Array, Batch, BoardGame, InputError, children_of, game_spec, has_rules_of

_BELOW_ANY_TRAP = 10
"""Taken off the policy's probabilities, so that they rank below the promise of any trap."""


def prover_for(game: BoardGame) -> Solver:
    kind = AgentProfile.of(game, has_rules_of).prover
    if kind is None:
        raise InputError(f"prove needs an exact search that is quick in any position, and {game_spec(game)} has none")
    return kind(game)


class ProvingAgent(ModelAgent):
    """In a drawn position it sets its most promising trap, or else follows the model's policy."""

    deterministic = True
    is_slow = True

    def __init__(self, network: Model, traps: int) -> None:
        super().__init__(network.game)
        self.adopt_model(network)
        self.prover = prover_for(network.game)
        self.traps = traps

    def prepare(self) -> None:
        self.rehearse()

    def act(self, games: Batch, rows: Array) -> Array:
        states = games.states[rows]
        legal = games.masks(rows).astype(bool)
        logits, _ = self.network.judge(games, rows)
        preferences = np.where(legal, softmax(logits, axis=1) - _BELOW_ANY_TRAP, -np.inf)
        is_drawn = self.prover.solve(states).values == 0
        if not is_drawn.all():
            preferences[~is_drawn] = self.prover.move_values(states[~is_drawn]).ranks()
        if self.traps > 1 and is_drawn.any():
            promise = promise_of_moves(self.network, states[is_drawn], legal[is_drawn], self.traps)
            preferences[is_drawn] = np.maximum(preferences[is_drawn], promise)

        # A draw is slow to prove, so the moves are tried in order of preference and not all at once.
        unproved = np.flatnonzero(is_drawn)
        while len(unproved):
            tried = np.arange(legal.shape[1]) == preferences[unproved].argmax(axis=1, keepdims=True)
            children, _, moves = children_of(self.game, states[unproved], tried)
            loses = self.prover.solve(children.states).values != 0
            unproved = unproved[loses]
            preferences[unproved, moves[loses]] = -np.inf
        return preferences.argmax(axis=1)

    def analyse(self, games: Batch, row: int) -> Analysis:
        return replace(self.prover.analyse(games, row), best=int(self.act(games, np.array([row]))[0]))
