"""Agents by name."""

import os
import pkgutil
from pathlib import Path

from bonspiel.agents.agent import Agent, FunctionAgent, Policy
from bonspiel.envs.contract import Game
from bonspiel.envs.errors import InputError, unknown
from bonspiel.envs.registry import GameSpec, game_spec, make_game
from bonspiel.envs.specs import parse_options, split_spec

AgentSpec = str | os.PathLike[str] | Agent | Policy

_AGENTS = {
    "random": "agent:RandomAgent",
    "minimax": "negamax:Minimax",
    "alphabeta": "negamax:AlphaBeta",
    "mcts": "mcts:PureMCTS",
    "perfect": "perfect:Perfect",
    "rules": "curling.rules:RulesAgent",
    "kr-uct": "curling.rollouts:KrUct",
    "easy": "levels:Easy",
    "medium": "levels:Medium",
    "hard": "levels:Hard",
    "pretrained": "trained:Pretrained",
    "gtp": "gtp:GtpEngine",
    "gomocup": "gomocup:GomocupEngine",
    "dcp": "curling.dcp:DcpEngine",
    "run": "trained:RunAgent",
}


def agent_class(name: str) -> type[Agent]:
    return pkgutil.resolve_name(f"bonspiel.agents.{_AGENTS[name]}")


def agent_names(game: Game) -> list[str]:
    return [name for name in _AGENTS if agent_class(name).plays(game)]


def make_agent(spec: AgentSpec, game: GameSpec) -> Agent:
    """The agent for a spec such as `alphabeta:depth=4`, a run folder, or `f(observation, action_mask)`."""
    game = make_game(game)
    if isinstance(spec, Agent):
        if type(spec.game) is not type(game) or spec.game.observation_space().shape != game.observation_space().shape:
            raise InputError(f"the agent {spec.name} plays {game_spec(spec.game)}, not {game_spec(game)}")
        return spec
    if callable(spec):
        return FunctionAgent(game, spec)

    if isinstance(spec, str) and spec.partition(":")[0].strip().lower() in _AGENTS:
        name, options = split_spec(spec)
    elif isinstance(spec, str | os.PathLike) and str(spec) and os.path.exists(Path(spec).expanduser()):  # noqa: PTH110
        name, options = "run", {"path": os.fspath(spec)}
    else:
        raise unknown("agent", spec, [*agent_names(game), "or the path of a run folder"])
    kind = agent_class(name)
    if not kind.plays(game):
        raise InputError(f"{name} does not play {game_spec(game)}; choose from {', '.join(agent_names(game))}")
    agent = kind(game, **parse_options(name, kind, options))
    agent.name = str(spec)
    return agent
