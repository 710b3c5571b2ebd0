"""The game `openspiel`, which is any two-player game of OpenSpiel's in which both players see everything."""

import functools
import importlib.util
import re
from typing import Any, NamedTuple

from bonspiel.envs.core import InputError
from bonspiel.envs.foreign.game import ForeignGame
from bonspiel.envs.foreign.outline import MOST_PLIES, Outline

_LONGEST_SPEC = 1000
_FILE_PARAMETER = re.compile(r"\b\w*(file|path|root)\w*(?=\s*=)")
"""A record can hold any spec, and opening one must not make OpenSpiel read a file of the record's choosing."""


class Options(NamedTuple):
    game: str


class OpenSpiel(ForeignGame, Options):
    """A game of OpenSpiel's. Its moves are the numbers of its actions."""

    def new_position(self) -> Any:
        return _loaded(self.game).new_initial_state()

    def outline(self) -> Outline:
        import pyspiel

        game = _loaded(self.game)
        return Outline(
            actions=game.num_distinct_actions(),
            shape=tuple(game.observation_tensor_shape()),
            most_plies=min(game.max_history_length(), MOST_PLIES),
            has_chance=game.get_type().chance_mode != pyspiel.GameType.ChanceMode.DETERMINISTIC,
        )

    def check_options(self) -> None:
        _loaded(self.game)
        super().check_options()


def check_openspiel_is_installed() -> None:
    if not importlib.util.find_spec("pyspiel"):
        raise InputError("that needs the openspiel extra: pip install '.[openspiel]' in a clone of Bonspiel")


@functools.cache
def _loaded(text: str) -> Any:
    check_openspiel_is_installed()
    import pyspiel

    if len(text) > _LONGEST_SPEC:
        raise InputError(f"the spec of an OpenSpiel game may have {_LONGEST_SPEC:,} characters")
    name = text.partition("(")[0].strip()
    if name not in pyspiel.registered_names():
        raise InputError(f"OpenSpiel has no game {name!r:.80}; pyspiel.registered_names() lists those that it has")
    if found := _FILE_PARAMETER.search(text):
        raise InputError(f"a spec cannot name a file, as {found[0]} does; load the game yourself, and use from_python")
    try:
        game = pyspiel.load_game(text.strip())
    except (pyspiel.SpielError, LookupError, ValueError) as error:
        raise InputError(f"OpenSpiel cannot load {text!r:.80}: {error}") from None
    obstacle = _obstacle(game)
    if obstacle:
        raise InputError(f"OpenSpiel's {name} has {obstacle}, which Bonspiel does not support")
    return game


def _obstacle(game: Any) -> str:
    import pyspiel

    kinds = pyspiel.GameType
    kind = game.get_type()
    if game.num_players() != 2:
        return "one player" if game.num_players() == 1 else f"{game.num_players()} players"
    if kind.dynamics != kinds.Dynamics.SEQUENTIAL:
        return "simultaneous moves, and so hidden information"
    if kind.information != kinds.Information.PERFECT_INFORMATION:
        return "hidden information"
    if kind.utility not in (kinds.Utility.ZERO_SUM, kinds.Utility.CONSTANT_SUM):
        return "results that both players can gain from"
    if kind.chance_mode == kinds.ChanceMode.SAMPLED_STOCHASTIC:
        return "luck that it does not list"
    if not kind.provides_observation_tensor:
        return "no observation tensor"
    return ""
