"""The contract between the shared searches and a game.

An evaluator is a position that a search moves through, and all that is known about it. Like a game, it is a named
tuple with compiled methods. Its fields are arrays, which it brings up to date move by move, so each search needs an
evaluator of its own. `PvsEvaluator` and `PuctEvaluator` add what those two searches ask.
"""

from bonspiel.envs.core import Array, BoardGame
from bonspiel.envs.kernels.compiling import expose

NO_MOVE = -1


class Evaluator:
    """Subclass this together with a NamedTuple that has the field `game`."""

    game: BoardGame

    def __init_subclass__(cls) -> None:
        expose(cls)

    def check_chance_is_declared(self) -> None:
        """Plain Python. Raise InputError if a game that claims to have no luck has drawn some."""

    def reset(self, state: Array) -> None:
        """Go to an unfinished position, which becomes the root."""
        raise NotImplementedError

    def push(self, move: int) -> int:
        """Make a move. Returns the factor that turns the next mover's values into this one's: -1, or 1 for itself."""
        raise NotImplementedError

    def pop(self) -> None:
        """Take back the last move."""
        raise NotImplementedError
