"""Our games in OpenSpiel. It is an extra, so it is imported only on use."""

from typing import Any

from bonspiel.envs.core import BoardGame, GameSpec, InputError, game_spec, make_game
from bonspiel.envs.foreign.openspiel import check_openspiel_is_installed


def to_openspiel(game: GameSpec, *, seed: int | None = None) -> Any:
    """Register a board game with OpenSpiel, and return it as a `pyspiel.Game`. `seed` fixes any luck that it has."""
    rules = make_game(game)
    if not isinstance(rules, BoardGame):
        raise InputError(f"OpenSpiel needs numbered actions, and those of {game_spec(rules)} are continuous")
    check_openspiel_is_installed()
    from bonspiel.wrappers.openspiel.game import registered

    return registered(rules, seed)
