"""What there is to play and to train."""

from typing import Any


def catalogue() -> list[dict[str, Any]]:
    """For each game: its options, and the agents and recipes that play it, with their options and presets."""
    from bonspiel.agents.registry import agent_class, agent_names
    from bonspiel.envs.registry import game_names, sample_game
    from bonspiel.recipes import RECIPES, recipe_class

    recipes = [recipe_class(name) for name in RECIPES]
    return [
        {
            "game": name,
            "options": _options(type(game)),
            "agents": {agent: _options(agent_class(agent)) for agent in agent_names(game)},
            "recipes": {recipe.name: list(recipe.presets) for recipe in recipes if recipe.trains(game)},
        }
        for name in game_names()
        for game in [sample_game(name)]
    ]


def _options(factory: type) -> dict[str, dict[str, str | None]]:
    from bonspiel.envs.specs import REQUIRED, options_of

    return {
        name: {
            "default": None if option.default is REQUIRED else option.show(option.default),
            "allowed": option.allowed(),
        }
        for name, option in options_of(factory).items()
    }
