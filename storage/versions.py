"""How a stored file says which format it has, and which version of which game it is for."""

from typing import Any

from bonspiel.envs.core import Game, InputError, game_spec, make_game


def check_format(found: int, supported: int, source: object) -> None:
    if not isinstance(found, int):
        raise InputError(f"{source} has the format {found!r:.40}, which is not a whole number")
    if found > supported:
        raise InputError(f"{source} has format {found}, from a newer Bonspiel; this one reads up to {supported}")


def game_facts(game: Game) -> dict[str, Any]:
    return {"game": game_spec(game), "game_version": game.version}


def stored_game(facts: dict[str, Any]) -> Game:
    game = make_game(facts["game"])
    if facts["game_version"] != game.version:
        raise InputError(f"it is for version {facts['game_version']} of {facts['game']}, not {game.version}")
    return game
