"""Agents by name."""

import os
from pathlib import Path

from bonspiel.agents.agent import Agent, FunctionAgent, Policy
from bonspiel.envs.core import AGENTS, Game, GameSpec, InputError, game_spec, make_game, unknown
from bonspiel.envs.core.specs import parse_options, split_spec

AgentSpec = str | os.PathLike[str] | Agent | Policy


def agent_names(game: Game) -> list[str]:
    return [name for name in AGENTS if _plays(name, game)]


def _plays(name: str, game: Game) -> bool:
    return not hasattr(AGENTS[name], "plays") or AGENTS[name].plays(game)


def make_agent(spec: AgentSpec, game: GameSpec) -> Agent:
    """The agent for a spec such as `alphabeta:depth=4`, a run folder, or `f(observation, action_mask)`."""
    game = make_game(game)
    if isinstance(spec, Agent):
        if type(spec.game) is not type(game) or spec.game.observation_space().shape != game.observation_space().shape:
            raise InputError(f"the agent {spec.name} plays {game_spec(spec.game)}, not {game_spec(game)}")
        return spec
    if callable(spec):
        return FunctionAgent(game, spec)

    if isinstance(spec, str) and spec.partition(":")[0].strip().lower() in AGENTS:
        name, options = split_spec(spec)
    elif isinstance(spec, str | os.PathLike) and str(spec) and os.path.exists(Path(spec).expanduser()):  # noqa: PTH110
        name, options = "run", {"path": os.fspath(spec)}
    else:
        raise unknown("agent", spec, [*agent_names(game), "the path of a run folder", "or --import your own"])
    if not _plays(name, game):
        raise InputError(f"{name} does not play {game_spec(game)}; choose from {', '.join(agent_names(game))}")
    made = AGENTS[name](game, **parse_options(name, AGENTS[name], options))
    agent = made if isinstance(made, Agent) else make_agent(made, game)
    agent.name = str(spec)
    return agent
