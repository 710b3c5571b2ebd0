"""Agents by name."""

import copy
import os
import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from bonspiel.agents.agent import Agent, AgentFactory, FunctionAgent, Policy
from bonspiel.envs.core import AGENTS, BoardGame, Game, GameSpec, WrongGameError, game_spec, make_game, unknown
from bonspiel.envs.core.specs import REQUIRED, options_of, parse_options, split_spec
from bonspiel.envs.registry import resolve

AgentSpec = str | os.PathLike[str] | Agent | AgentFactory | Policy
Factory = Callable[..., AgentSpec]
"""From a game, and the options of a spec as keywords, to an agent."""


def agent_names(game: Game) -> list[str]:
    return [name for name in AGENTS if _plays(name, game)]


def _plays(name: str, game: Game) -> bool:
    """An entry that does not say leaves it to its factory, such as an `Agent` class."""
    entry = AGENTS[name]
    plays = resolve(entry.plays) or getattr(resolve(entry.factory), "plays", None)
    return plays is None or plays(game)


def factory_for(name: str, game: Game) -> Factory:
    entry = AGENTS[name]
    factory = resolve(entry.factory)
    return factory(game) if entry.differs_by_game else factory


def needs_options(name: str) -> bool:
    options = options_of(resolve(AGENTS[name].factory))
    return any(option.default is REQUIRED for option in options.values())


def runs_code(spec: str) -> bool:
    _, name, options = parse_agent_spec(spec)
    if not options:
        return False
    entry = AGENTS[name]
    code_options = entry.code_options or getattr(resolve(entry.factory), "code_options", ())
    return any(option in options for option in code_options)


def make_agent(spec: AgentSpec, game: GameSpec) -> Agent:
    """The agent for a spec such as `alphabeta:depth=4`, a run folder, or `f(observation, action_mask)`."""
    game = make_game(game)
    if isinstance(spec, Agent):
        _check_rules(spec, game)
        return spec
    if isinstance(spec, AgentFactory):
        label = spec.name
        agent = spec.build(game)
    elif callable(spec):
        return FunctionAgent(game, spec)
    else:
        label, name, options = parse_agent_spec(spec)
        _check_name(name, spec, game, has_own_file="path" in options and AGENTS[name].may_bring_weights)
        factory = factory_for(name, game)
        made = factory(game, **parse_options(name, factory, options))
        agent = made if isinstance(made, Agent) else make_agent(made, game)
    agent.name = label
    return agent


def _check_rules(agent: Agent, game: Game) -> None:
    if agent.game.rules_key() != game.rules_key():
        raise WrongGameError(
            f"the agent {agent.name} plays {game_spec(agent.game)}, not {game_spec(game)}; "
            "make one for this game, or give its spec or its run folder"
        )


def _check_name(name: str, spec: object, game: Game, has_own_file: bool) -> None:
    if not name:
        # Whatever is neither text nor a path is most likely a model.
        last_choice = "or --import your own" if isinstance(spec, str | os.PathLike) else "from_sb3(model)"
        raise unknown("agent", spec, [*agent_names(game), "the path of a run folder", last_choice])
    if not has_own_file and not _plays(name, game):
        luck = ", which has luck" if game.has_chance and isinstance(game, BoardGame) else ""
        choices = ", ".join(agent_names(game))
        raise WrongGameError(f"{name} does not play {game_spec(game)}{luck}; choose from {choices}")


class ParsedSpec(NamedTuple):
    label: str
    """What tables call the agent."""
    name: str
    """The registered name. It is empty for an unknown agent, and for anything but text or a path."""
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


def named(name: str, agent: AgentSpec) -> AgentSpec:
    """The same agent, under the name that tables and records are to show."""
    if not isinstance(agent, Agent):
        return AgentFactory(str(name), partial(make_agent, agent))
    twin = copy.copy(agent)
    twin.name = str(name)
    return twin
