"""Agents from files: a run folder, or its weights alone."""

import contextlib
import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from bonspiel.agents.agent import MOST_SIMS, Agent, Analysis
from bonspiel.agents.models import Model
from bonspiel.agents.networks import tuples
from bonspiel.agents.networks.compiled_symmetric import CompiledSymmetric
from bonspiel.agents.profile import AgentProfile, perfect
from bonspiel.agents.proving import ProvingAgent
from bonspiel.agents.registry import parse_agent_spec
from bonspiel.agents.search.expert import Expert
from bonspiel.agents.search.timed import Milliseconds, Nodes, Usual, on_the_clock
from bonspiel.agents.searching import agent_for
from bonspiel.agents.storage import LATEST, Weights, agent_file, refusing_misfits
from bonspiel.envs.core import AGENTS, Array, Batch, Game, InputError, Range, WrongGameError, game_spec, has_rules_of
from bonspiel.envs.core.specs import parse_options

Simulations = Annotated[int, Range(-1, MOST_SIMS)]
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
    """Those of a shipped agent or of a run, whatever options of the game they were trained with. It runs no code."""
    _, name, options = parse_agent_spec(spec)
    if name not in ("run", "pretrained", "expert"):
        raise InputError(f"{spec} is neither `pretrained`, `expert`, a run folder, nor a file of weights")
    given = parse_options(name, AGENTS[name], options)
    shipped = AgentProfile.of(game).expert_weights() if name == "expert" else AgentProfile.own(game).pretrained()
    path = Path(given["path"]).expanduser() if "path" in given else shipped
    weights = Weights.load(agent_file(path, given.get("checkpoint", LATEST)))
    if type(weights.game) is not type(game):
        raise WrongGameError(f"{spec} was trained on {game_spec(weights.game)}, and not on {game_spec(game)}")
    return weights


def can_play(game: Game, path: Path) -> bool:
    with contextlib.suppress(InputError):
        return bool(weights_for(game, path))
    return False


def expert_reads(game: Game, model: dict[str, Any]) -> bool:
    kind = AgentProfile.of(game, has_rules_of).expert()
    return kind is not None and kind.reads(game, model)


def expert_for(weights: Weights, ms: float = 0, nodes: int = 0) -> Expert:
    kind = AgentProfile.of(weights.game, has_rules_of).expert()
    if not (kind and kind.reads(weights.game, weights.model)):
        raise InputError(f"{game_spec(weights.game)} has no expert search for weights of the kind {weights.kind}")
    weights.check_finite()
    with refusing_misfits("evaluator"):
        return kind(weights, ms, nodes)


def agent_from(weights: Weights, sims: int = AS_TRAINED, sample: bool = False, ms: float = 0) -> Agent:
    """With `sample`, a bare network draws its moves from its policy. With `ms`, it searches for that long."""
    if weights.expert and sims and expert_reads(weights.game, weights.model):
        return expert_for(weights, ms, sims if sims != AS_TRAINED else 0 if ms else weights.sims)
    if weights.prove and sims == AS_TRAINED and not ms:
        return ProvingAgent(_model(weights), weights.traps)
    return on_the_clock(partial(_load, weights, sample), Usual(weights.sims) if sims == AS_TRAINED else sims, ms)


def _load(weights: Weights, sample: bool, sims: int) -> Agent:
    if agent := AgentProfile.of(weights.game).load_agent(weights, sims, sample):
        return agent
    return agent_for(_model(weights), sims, weights.tactics, sample, weights.traps)


def _model(weights: Weights) -> Model:
    if weights.kind == tuples.KIND:
        return tuples.TupleModel(weights)
    if CompiledSymmetric.reads(weights):
        return CompiledSymmetric(weights)
    from bonspiel.agents.networks.board import Network  # which imports torch

    return Network.from_weights(weights)


class RunAgent(Agent):
    """`sims` of 0 is the bare network, and -1 what its recipe chose. `solve` hands positions with at most that many
    empty cells to the game's endgame solver. `checkpoint` is an iteration from the run's history."""

    game_class = Game

    def __init__(
        self,
        game: Any,
        *,
        sims: Simulations = AS_TRAINED,
        ms: Milliseconds = 0,
        solve: Empties = 0,
        checkpoint: Iteration = LATEST,
        path: str,
    ) -> None:
        super().__init__(game)
        self.player = agent_from(weights_for(game, Path(path).expanduser(), checkpoint), sims, ms=ms)
        if solve and not AgentProfile.of(game, has_rules_of).solver.solves_endgames:
            raise InputError(f"solve needs an endgame solver, and {game_spec(game)} has none")
        self.solver = perfect(game, empties=solve) if solve else None
        self.deterministic = all(player.deterministic for player in (self.player, self.solver) if player)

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

    def prepare(self) -> None:
        for player in filter(None, (self.player, self.solver)):
            player.prepare()

    def core(self) -> Agent:
        return self.player


class Pretrained(RunAgent):
    """The agent that comes with the game."""

    def __init__(self, game: Game, *, sims: Simulations = AS_TRAINED, ms: Milliseconds = 0, solve: Empties = 0) -> None:
        super().__init__(game, sims=sims, ms=ms, solve=solve, path=str(AgentProfile.own(game).pretrained()))

    @classmethod
    def plays(cls, game: Game) -> bool:
        return can_play(game, AgentProfile.own(game).pretrained())


def expert(game: Game, *, ms: Milliseconds = 0, nodes: Nodes = 0, path: str = "") -> Expert:
    """The agent `expert`. `path` is a run whose evaluator it is to search in place of the shipped one."""
    file = Path(path).expanduser() if path else AgentProfile.of(game).expert_weights()
    return expert_for(weights_for(game, file), ms, nodes)


def has_expert(game: Game) -> bool:
    profile = AgentProfile.of(game, has_rules_of)
    return profile.expert() is not None and can_play(game, profile.expert_weights())


expert.plays = has_expert  # type: ignore[attr-defined]
