"""Agents from files: a run folder, or its weights alone."""

from pathlib import Path
from typing import Annotated

import numpy as np

from bonspiel.agents.agent import Agent, Analysis
from bonspiel.agents.storage import Weights
from bonspiel.envs.checking import Range
from bonspiel.envs.compiling import Array
from bonspiel.envs.contract import Game, has_rules_of
from bonspiel.envs.curling.rules import Curling
from bonspiel.envs.errors import InputError
from bonspiel.envs.games import Games
from bonspiel.envs.registry import game_name
from bonspiel.envs.reversi.rules import Reversi

Simulations = Annotated[int, Range(-1, 100_000)]
Empties = Annotated[int, Range(0, 26)]
AS_TRAINED = -1
SHIPPED = Path(__file__).parent / "pretrained"


def agent_from(weights: Weights, sims: int = AS_TRAINED, sample: bool = False) -> Agent:
    """With `sample`, a bare PPO or AlphaZero network draws its moves from its policy."""
    if weights.model.get("kind") == "table":
        from bonspiel.agents.table import TableAgent

        if sims > 0:
            raise InputError("sims is for networks, and this agent is a table")
        return TableAgent(weights)
    sims = weights.sims if sims == AS_TRAINED else sims
    if isinstance(weights.game, Curling):
        return _curling_agent(weights, sims, sample)
    from bonspiel.agents.networks import Network
    from bonspiel.agents.neural import PolicyAgent, SearchAgent

    network = Network.from_weights(weights)
    return SearchAgent(network, sims, weights.tactics) if sims else PolicyAgent(network, sample)


def _curling_agent(weights: Weights, sims: int, sample: bool) -> Agent:
    from bonspiel.agents.curling.networks import NetworkAgent, ShotNetwork
    from bonspiel.agents.curling.policy import PolicyArchitecture, ShotPolicy, ShotPolicyAgent

    if weights.model.get("kind") != PolicyArchitecture.kind:
        return NetworkAgent(ShotNetwork.from_weights(weights), sims)
    network = ShotPolicy.from_weights(weights)
    if sims:
        raise InputError("a curling agent from PPO cannot guide a search, so it takes no sims")
    return ShotPolicyAgent(network, sample)


class RunAgent(Agent):
    """`sims` of 0 is the bare network, and -1 what its recipe chose. `solve` hands Reversi positions with at most
    that many empty cells to the exact solver."""

    def __init__(self, game: Game, *, sims: Simulations = AS_TRAINED, solve: Empties = 0, path: str) -> None:
        super().__init__(game)
        self.player = agent_from(Weights.load(Path(path).expanduser(), game), sims)
        self.deterministic, self.solver = self.player.deterministic, None
        if solve:
            from bonspiel.agents.perfect import Perfect

            if not has_rules_of(game, Reversi):
                raise InputError("solve is for Reversi endgames")
            self.solver = Perfect(game, empties=solve)

    @classmethod
    def plays(cls, game: Game) -> bool:
        return True

    def _player_for(self, state: Array) -> Agent:
        return self.solver if self.solver and self.solver.reaches(state) else self.player

    def act(self, games: Games, rows: Array) -> Array:
        actions, players = games.new_actions(len(rows)), [self._player_for(state) for state in games.states[rows]]
        for player in dict.fromkeys(players):
            own = np.array([each is player for each in players])
            actions[own] = player.act(games, rows[own])
        return actions

    def analyse(self, games: Games, row: int) -> Analysis:
        return self._player_for(games.states[row]).analyse(games, row)

    def core(self) -> Agent:
        return self.player


class Pretrained(RunAgent):
    """The agent that comes with the package."""

    def __init__(self, game: Game, *, sims: Simulations = AS_TRAINED, solve: Empties = 0) -> None:
        super().__init__(game, sims=sims, solve=solve, path=str(SHIPPED / f"{game_name(game)}.safetensors"))

    @classmethod
    def plays(cls, game: Game) -> bool:
        return Weights.fit(SHIPPED / f"{game_name(game)}.safetensors", game)
