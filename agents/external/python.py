"""An agent that lives in a user's module."""

import copy
from typing import Any

from bonspiel.agents.agent import Agent, AgentFactory
from bonspiel.agents.external.sb3 import from_sb3, is_sb3_model
from bonspiel.agents.registry import make_agent
from bonspiel.agents.searching import Search
from bonspiel.envs.core import Game, InputError, WrongGameError, game_spec
from bonspiel.envs.importing import import_object


def imported(game: Game, *, object: str) -> Agent:
    """The agent `python`: a function, an `Agent` or its class, an SB3 model, a `Search`, or a `batched` policy."""
    found: Any = import_object(object)
    if isinstance(found, type) and issubclass(found, Agent):
        if not found.plays(game):
            raise WrongGameError(f"{object} does not play {game_spec(game)}")
        return found(game)
    if isinstance(found, Search):
        found = found.agent()
    elif is_sb3_model(found):
        found = from_sb3(found)
    if isinstance(found, type) or not (isinstance(found, Agent | AgentFactory) or callable(found)):
        raise InputError(
            f"{object} is {found!r:.60}, which is neither an agent nor a function of an observation and a mask"
        )
    return copy.copy(make_agent(found, game))  # which is about to be renamed
