"""Agents from files: a run folder, a file of weights, and the two that come with a game."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from bonspiel.agents.agent import Agent, Analysis, OptionalSims
from bonspiel.agents.delegate import Delegate
from bonspiel.agents.limits import Limits, Milliseconds, Nodes
from bonspiel.agents.loading import agent_from, expert_for
from bonspiel.agents.profile import AgentProfile
from bonspiel.agents.registry import factory_for, parse_agent_spec
from bonspiel.agents.search.crew import ThreadCount
from bonspiel.agents.search.expert import Expert
from bonspiel.agents.search.solver import Solver
from bonspiel.agents.weights import Weights, agent_file
from bonspiel.envs.core import Array, Batch, CountOrZero, Game, InputError, WrongGameError, game_spec, has_rules_of
from bonspiel.envs.core.checking import ShownDefault
from bonspiel.envs.core.specs import parse_options

Checkpoint = Annotated[CountOrZero, ShownDefault("latest")] | None


def weights_for(game: Game, path: Path, checkpoint: int | None = None) -> Weights:
    return fitted_to(game, Weights.load(agent_file(path, checkpoint)), path)


def fitted_to(game: Game, weights: Weights, source: object) -> Weights:
    if type(weights.game) is not type(game) or not AgentProfile.of(game).accepts(weights):
        raise WrongGameError(f"{source} was trained on {game_spec(weights.game)}, and cannot play {game_spec(game)}")
    return replace(weights, game=game)


def stored_weights(game: Game, spec: str | os.PathLike[str]) -> Weights:
    """The weights of a shipped agent or a run, whatever options of the game they were trained with. It runs no code."""
    _, name, options = parse_agent_spec(spec)
    if name not in ("run", "pretrained", "expert"):
        raise InputError(f"{spec} is neither `pretrained`, `expert`, a run folder, nor a file of weights")
    given = parse_options(name, factory_for(name, game), options)
    if "path" in given:
        path = Path(given["path"]).expanduser()
    elif name == "expert":
        path = AgentProfile.of(game).expert_weights()
    else:
        path = AgentProfile.own(game).pretrained()
    weights = Weights.load(agent_file(path, given.get("checkpoint")))
    if type(weights.game) is not type(game):
        raise WrongGameError(f"{spec} was trained on {game_spec(weights.game)}, and not on {game_spec(game)}")
    return weights


def run(
    game: Game,
    *,
    sims: OptionalSims = None,
    ms: Milliseconds = 0,
    solve: CountOrZero = 0,
    checkpoint: Checkpoint = None,
    threads: ThreadCount = 1,
    path: str,
) -> Agent:
    """The agent `run`. `sims` of 0 is the bare network, and `checkpoint` is an iteration from the run's history.

    With `solve`, the game's endgame solver takes over once at most that many moves are left.
    """
    player = agent_from(weights_for(game, Path(path).expanduser(), checkpoint), sims, ms=ms)
    if threads > 1:
        if not isinstance(player, Expert):
            raise InputError(f"threads needs an expert's search, such as a run of td has, and {path} plays by another")
        player = player.with_threads(threads)
    if not solve:
        return player
    return WithEndgameSolver(player, AgentProfile.of(game, has_rules_of).endgame_solver(solve))


def pretrained(game: Game, *, sims: OptionalSims = None, ms: Milliseconds = 0, solve: CountOrZero = 0) -> Agent:
    """The agent `pretrained`: the run that comes with the game."""
    return run(game, sims=sims, ms=ms, solve=solve, path=str(AgentProfile.own(game).pretrained()))


def expert(
    game: Game,
    *,
    ms: Milliseconds = 0,
    mean_ms: Milliseconds = 0,
    nodes: Nodes = 0,
    threads: ThreadCount = 1,
    path: str = "",
) -> Agent:
    """The agent `expert`. `path` is a run whose evaluator it is to search in place of the shipped one."""
    file = Path(path).expanduser() if path else AgentProfile.of(game).expert_weights()
    limits = Limits.from_options(ms, nodes, mean_ms=mean_ms)
    return expert_for(weights_for(game, file), limits).with_threads(threads)


def has_pretrained(game: Game) -> bool:
    return _can_play(game, AgentProfile.own(game).pretrained())


def has_expert(game: Game) -> bool:
    """Whether the game comes with weights for its expert. Any board game's can search those of a run."""
    return _can_play(game, AgentProfile.of(game, has_rules_of).expert_weights())


def _can_play(game: Game, path: Path) -> bool:
    try:
        fitted_to(game, Weights.load(path, with_arrays=False), path)
    except InputError:
        return False
    return True


class WithEndgameSolver(Delegate):
    """A solver moves in the positions that it reaches, and the player in the rest."""

    def __init__(self, player: Agent, solver: Solver) -> None:
        self.solver = solver
        super().__init__(player)

    def adopt(self, player: Agent) -> None:
        super().adopt(player)
        self.deterministic = player.deterministic and self.solver.deterministic

    def act(self, games: Batch, rows: Array) -> Array:
        actions = games.new_actions(len(rows))
        is_endgame = np.array([self.solver.reaches(state) for state in games.states[rows]], bool)
        if is_endgame.any():
            actions[is_endgame] = self.solver.act(games, rows[is_endgame])
        if not is_endgame.all():
            actions[~is_endgame] = self.player.act(games, rows[~is_endgame])
        return actions

    def analyse(self, games: Batch, row: int) -> Analysis:
        return self._analyst(games.states[row]).analyse(games, row)

    def analyse_move(self, games: Batch, row: int, action: Any) -> Analysis:
        return self._analyst(games.states[row]).analyse_move(games, row, action)

    def _analyst(self, state: Array) -> Agent:
        return self.solver if self.solver.reaches(state) else self.player

    def prepare(self) -> None:
        super().prepare()
        self.solver.prepare()
