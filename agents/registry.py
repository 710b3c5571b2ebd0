"""Agents by name."""

import copy
import os
import re
from functools import partial
from typing import NamedTuple

from bonspiel.agents.agent import Agent, AgentFactory, FunctionAgent, Policy
from bonspiel.envs.core import AGENTS, BoardGame, Game, GameSpec, WrongGameError, game_spec, make_game, unknown
from bonspiel.envs.core.specs import REQUIRED, options_of, parse_options, split_spec

AgentSpec = str | os.PathLike[str] | Agent | AgentFactory | Policy


def agent_names(game: Game) -> list[str]:
    return [name for name in AGENTS if _plays(name, game)]


def _plays(name: str, game: Game) -> bool:
    return not hasattr(AGENTS[name], "plays") or AGENTS[name].plays(game)


def make_agent(spec: AgentSpec, game: GameSpec) -> Agent:
    """The agent for a spec such as `alphabeta:depth=4`, a run folder, or `f(observation, action_mask)`."""
    game = make_game(game)
    if isinstance(spec, Agent):
        if spec.game.rules_key() != game.rules_key():
            raise WrongGameError(
                f"the agent {spec.name} plays {game_spec(spec.game)}, not {game_spec(game)}; "
                "make one for this game, or give its spec or its run folder"
            )
        return spec
    if isinstance(spec, AgentFactory):
        (agent := spec.build(game)).name = spec.name
        return agent
    if callable(spec):
        return FunctionAgent(game, spec)

    label, name, options = parse_agent_spec(spec)
    if not name:
        others = "the path of a run folder", "from_sb3(model)" if hasattr(spec, "predict") else "or --import your own"
        raise unknown("agent", spec, [*agent_names(game), *others])
    if not _plays(name, game):
        luck = ", which has luck" if game.has_chance and isinstance(game, BoardGame) else ""
        choices = ", ".join(agent_names(game))
        raise WrongGameError(f"{name} does not play {game_spec(game)}{luck}; choose from {choices}")
    made = AGENTS[name](game, **parse_options(name, AGENTS[name], options))
    agent = made if isinstance(made, Agent) else make_agent(made, game)
    agent.name = label
    return agent


class ParsedSpec(NamedTuple):
    label: str
    """What tables call the agent."""
    name: str
    """The registered one. It is empty for an unknown agent, and for anything but text or a path."""
    options: dict[str, str]


def parse_agent_spec(spec: object) -> ParsedSpec:
    if isinstance(spec, str | os.PathLike) and (found := _name_and_options(spec)):
        return ParsedSpec(os.fspath(spec), *found)
    labelled = re.fullmatch(r"([^:=]+)=(.+)", spec, re.DOTALL) if isinstance(spec, str) else None
    if labelled and (found := _name_and_options(labelled[2])):
        return ParsedSpec(labelled[1].strip(), *found)
    return ParsedSpec("", "", {})


def _name_and_options(spec: str | os.PathLike[str]) -> tuple[str, dict[str, str]] | None:
    is_there = os.fspath(spec) and os.path.exists(os.path.expanduser(spec))  # noqa: PTH110, PTH111  (these never raise)
    if isinstance(spec, str) and spec.partition(":")[0].strip().lower() in AGENTS:
        name, options = split_spec(spec)
        # A name that is no whole spec by itself, such as `run`, can only mean a folder of that name.
        if options or not (is_there and needs_options(name)):
            return name, options
    return ("run", {"path": os.fspath(spec)}) if is_there else None


def needs_options(name: str) -> bool:
    return any(option.default is REQUIRED for option in options_of(AGENTS[name]).values())


def runs_code(spec: str) -> bool:
    _, name, options = parse_agent_spec(spec)
    return bool(options) and any(option in options for option in getattr(AGENTS[name], "code_options", ()))


def named(name: str, agent: AgentSpec) -> AgentSpec:
    """The same agent, under the name that tables and records are to show."""
    if not isinstance(agent, Agent):
        return AgentFactory(str(name), partial(make_agent, agent))
    (twin := copy.copy(agent)).name = str(name)
    return twin
