"""Environment ids."""

from typing import TYPE_CHECKING

import gymnasium
import pettingzoo

if TYPE_CHECKING:
    from bonspiel.envs import Game


def register_game(name: str, game_class: "type[Game]") -> None:
    """Give your own game a name in specs, and the ids `bonspiel/name-v0` and `bonspiel/ClassName-v0`."""
    from bonspiel.envs.registry import add_game

    add_game(name, game_class)
    _register_ids(name, game_class.__name__, game_class.version)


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
