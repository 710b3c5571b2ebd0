"""Environment ids."""

import warnings
from typing import TYPE_CHECKING

import gymnasium
import pettingzoo

if TYPE_CHECKING:
    from bonspiel.envs import Game


def register_game(name: str, game_class: "type[Game]") -> None:
    """Give your own game a name in specs, and the ids `bonspiel/name-v0` and `bonspiel/ClassName-v0`.

    If another game has that class name, the Gymnasium id is `bonspiel/name-v0` too.
    """
    from bonspiel.envs.registry import add_game

    add_game(name, game_class)
    title = game_class.__name__
    for spec in gymnasium.registry.values():
        if (spec.namespace, spec.name) == ("bonspiel", title) and spec.kwargs.get("game") != name:
            title = name
            warnings.warn(
                f"{spec.id} is another game, so this one is bonspiel/{name}-v{game_class.version}", stacklevel=2
            )
            break
    _register_ids(name, title, game_class.version)


def _register_ids(name: str, title: str, version: int) -> None:
    pettingzoo.register("aec", f"bonspiel/{name}-v{version}", "bonspiel.envs:GameEnv", kwargs={"game": name})
    gymnasium.register(
        f"bonspiel/{title}-v{version}",
        entry_point="bonspiel.wrappers:OpponentEnv",
        vector_entry_point="bonspiel.wrappers:OpponentVectorEnv",
        kwargs={"game": name},
    )


for _title in ("TicTacToe", "Reversi", "Gomoku", "Duel", "Curling"):
    _register_ids(_title.lower(), _title, 0)
