"""What one layer of the library needs to know about a game, beyond its rules."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

from bonspiel.envs.core.contract import Game
from bonspiel.envs.errors import InputError
from bonspiel.envs.registry import GAMES, PROFILES, resolve


class Profile:
    """A layer's class holds the defaults, and a game registers a subclass of it. An instance serves one game."""

    layer: ClassVar[str]  # the keyword of `register_game` that takes it

    def __init__(self, game: Any) -> None:
        self.game = game

    @classmethod
    def of(cls, game: Game, inherits: Callable[[Any, Any], bool] = isinstance) -> Self:
        """The game's profile, or else that of a base class for which `inherits(game, base)` holds."""
        for base in type(game).__mro__:
            name = GAMES.name_of(base)
            profile = resolve(PROFILES[name].get(cls.layer)) if name else None
            if not profile:
                continue
            if not (isinstance(profile, type) and issubclass(profile, cls)):
                raise InputError(f"the {cls.layer} profile of {name} must be a subclass of {cls.__name__}")
            return profile(game) if inherits(game, base) else cls(game)
        return cls(game)

    @classmethod
    def own(cls, game: Game) -> Self:
        """The profile of the game's own class. Use it for what was tuned on one game, and so is not inherited."""
        return cls.of(game, lambda game, base: type(game) is base)
