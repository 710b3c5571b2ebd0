"""What there is to play and to train."""

from typing import Any

from bonspiel.agents.registry import agent_names, factory_for
from bonspiel.envs.core import RECIPES, game_names
from bonspiel.envs.core.specs import REQUIRED, options_of, sample_game
from bonspiel.recipes.run.trainer import preset_names


def catalogue() -> list[dict[str, Any]]:
    """For each game: its options, and the agents and recipes that play it, with their options and presets."""
    return [
        {
            "game": name,
            "options": _options(type(game)),
            "agents": {agent: _options(factory_for(agent, game)) for agent in agent_names(game)},
            "recipes": {recipe: preset_names(recipe, game) for recipe in RECIPES if RECIPES[recipe].trains(game)},
        }
        for name in game_names()
        for game in [sample_game(name)]
    ]


def _options(factory: Any) -> dict[str, dict[str, str | None]]:
    return {
        name: {
            "default": None if option.default is REQUIRED else option.show_default(),
            "allowed": option.allowed(),
        }
        for name, option in options_of(factory).items()
    }
