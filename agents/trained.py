"""Agents from files: a run folder, or its weights alone."""

import contextlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from bonspiel.agents.agent import Agent, Analysis
from bonspiel.agents.profile import AgentProfile, perfect
from bonspiel.agents.registry import parse_agent_spec
from bonspiel.agents.storage import LATEST, Weights, agent_file
from bonspiel.envs.core import AGENTS, Array, Batch, Game, InputError, Range, WrongGameError, game_spec, has_rules_of
from bonspiel.envs.core.specs import parse_options

Simulations = Annotated[int, Range(-1, 100_000)]
Empties = Annotated[int, Range(0, 26)]
Iteration = Annotated[int, Range(-1, 10**9)]
AS_TRAINED = -1


def weights_for(game: Game, path: Path, checkpoint: int = LATEST) -> Weights:
    return fitted_to(game, Weights.load(agent_file(path, checkpoint)), path)


def fitted_to(game: Game, weights: Weights, source: object) -> Weights:
    if type(weights.game) is not type(game) or not AgentProfile.of(game).accepts(weights):
        raise WrongGameError(f"{source} was trained on {game_spec(weights.game)}, and cannot play {game_spec(game)}")
    return replace(weights, game=game)


def stored_weights(game: Game, spec: str | os.PathLike[str]) -> Weights:
    """Those of `pretrained` or of a run, whatever options of the game they were trained with. It runs no code."""
    _, name, options = parse_agent_spec(spec)
    if name not in ("run", "pretrained"):
        raise InputError(f"{spec} is neither `pretrained`, a run folder, nor a file of weights")
    given = parse_options(name, AGENTS[name], options)
    path = Path(given["path"]).expanduser() if name == "run" else AgentProfile.own(game).pretrained()
    weights = Weights.load(agent_file(path, given.get("checkpoint", LATEST)))
    if type(weights.game) is not type(game):
        raise WrongGameError(f"{spec} was trained on {game_spec(weights.game)}, and not on {game_spec(game)}")
    return weights


def can_play(game: Game, path: Path) -> bool:
    with contextlib.suppress(InputError):
        return bool(weights_for(game, path))
    return False


def agent_from(weights: Weights, sims: int = AS_TRAINED, sample: bool = False) -> Agent:
    """With `sample`, a bare network draws its moves from its policy."""
    sims = weights.sims if sims == AS_TRAINED else sims
    if agent := AgentProfile.of(weights.game).load_agent(weights, sims, sample):
        return agent
    from bonspiel.agents.networks.board import Network
    from bonspiel.agents.searching import agent_for

    return agent_for(Network.from_weights(weights), sims, weights.tactics, sample, weights.traps)


class RunAgent(Agent):
    """`sims` of 0 is the bare network, and -1 what its recipe chose. `solve` hands positions with at most that many
    empty cells to the game's endgame solver. `checkpoint` is an iteration from the run's history."""

    game_class = Game

    def __init__(
        self,
        game: Any,
        *,
        sims: Simulations = AS_TRAINED,
        solve: Empties = 0,
        checkpoint: Iteration = LATEST,
        path: str,
    ) -> None:
        super().__init__(game)
        self.player = agent_from(weights_for(game, Path(path).expanduser(), checkpoint), sims)
        if solve and not AgentProfile.of(game, has_rules_of).solver.solves_endgames:
            raise InputError(f"solve needs an endgame solver, and {game_spec(game)} has none")
        self.deterministic, self.solver = self.player.deterministic, perfect(game, empties=solve) if solve else None

    def _player_for(self, state: Array) -> Agent:
        return self.solver if self.solver and self.solver.reaches(state) else self.player

    def act(self, games: Batch, rows: Array) -> Array:
        actions, players = games.new_actions(len(rows)), [self._player_for(state) for state in games.states[rows]]
        for player in dict.fromkeys(players):
            own = np.array([each is player for each in players])
            actions[own] = player.act(games, rows[own])
        return actions

    def analyse(self, games: Batch, row: int) -> Analysis:
        return self._player_for(games.states[row]).analyse(games, row)

    def core(self) -> Agent:
        return self.player


class Pretrained(RunAgent):
    """The agent that comes with the game."""

    def __init__(self, game: Game, *, sims: Simulations = AS_TRAINED, solve: Empties = 0) -> None:
        super().__init__(game, sims=sims, solve=solve, path=str(AgentProfile.own(game).pretrained()))

    @classmethod
    def plays(cls, game: Game) -> bool:
        return can_play(game, AgentProfile.own(game).pretrained())
