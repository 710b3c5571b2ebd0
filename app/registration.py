"""How games, agents, networks and recipes get their names. The built-in ones come in the same way.

Wherever a class or a factory is wanted, `"module:attribute"` also does, and is imported only on first use.
"""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import pettingzoo

from bonspiel.envs.errors import InputError
from bonspiel.envs.registry import AGENTS, GAMES, NETWORKS, PROFILES, RECIPES, AgentEntry

_Profile = type | str | None


def register_game(
    name: str,
    game_class: type | str,
    *,
    agents: _Profile = None,
    arena: _Profile = None,
    recipes: _Profile = None,
    page: _Profile = None,
    version: int = 0,
) -> None:
    """Give a game a name in specs, and the ids `bonspiel/name-v0` and `bonspiel/ClassName-v0`.

    `agents`, `arena`, `recipes` and `page` are its optional profiles: subclasses of `AgentProfile`, `ArenaProfile`,
    `RecipeProfile` and `PageProfile`. `version` is for a class that is given as text, and so cannot be asked.
    """
    title = str(game_class).rpartition(":")[2]
    if not isinstance(game_class, str):
        from bonspiel.envs.core.contract import Game

        if not (
            isinstance(game_class, type) and issubclass(game_class, Game) and getattr(game_class, "_fields", False)
        ):
            raise InputError("a game subclasses both BoardGame and a NamedTuple of its options (or NoOptions)")
        from bonspiel.envs.foreign.game import PythonGame

        title = name if issubclass(game_class, PythonGame) else game_class.__name__
        version = game_class.version
    GAMES.add(name, game_class)
    PROFILES[name] = {"agents": agents, "arena": arena, "recipes": recipes, "page": page}
    for spec in gymnasium.registry.values():
        if (spec.namespace, spec.name) == ("bonspiel", title) and spec.kwargs.get("game") != name:
            title = name
            warnings.warn(f"{spec.id} is another game, so this one is bonspiel/{name}-v{version}", stacklevel=2)
            break
    if hasattr(pettingzoo, "register"):  # its older releases have no registry
        pettingzoo_id = f"bonspiel/{name}-v{version}"
        pettingzoo.register("aec", pettingzoo_id, "bonspiel.envs:GameEnv", kwargs={"game": name})
        pettingzoo.register("parallel", pettingzoo_id, "bonspiel.envs:ParallelGameEnv", kwargs={"game": name})
    gymnasium.register(
        f"bonspiel/{title}-v{version}",
        entry_point="bonspiel.wrappers:OpponentEnv",
        vector_entry_point="bonspiel.wrappers:OpponentVectorEnv",
        kwargs={"game": name},
    )


def register_agent(
    name: str,
    factory: Callable[..., Any] | str,
    *,
    plays: Callable[[Any], bool] | str | None = None,
    code_options: Sequence[str] = (),
) -> None:
    """Give an agent a name in specs.

    `factory(game, **options)` is an `Agent` class, or a function that returns anything that `make_agent` takes. Its
    keyword-only arguments are the spec's options. The agent is offered only where `plays(game)` is true.
    `code_options` names the options that make it run code, which a file of settings may then not give. Each of the two
    defaults to the factory's own member of that name, if it has one.
    """
    code_options = (code_options,) if isinstance(code_options, str) else tuple(code_options)
    AGENTS.add(name, AgentEntry(factory, plays, code_options))


def register_network(name: str, factory: Callable[..., Any] | str) -> None:
    """Add a choice for `--network.kind`.

    `factory(spec)` takes a `NetworkSpec` and returns a `torch.nn.Module`. That maps a batch of channels-last planes to
    a logit for each action and a value for the mover.
    """
    NETWORKS.add(name, factory)


def register_recipe(name: str, recipe: type | str) -> None:
    """Add a method to `train`. `recipe` is a subclass of `Trainer`."""
    RECIPES.add(name, recipe)
