"""What PUCT asks of an evaluator."""

from bonspiel.agents.search.evaluators.contract import NO_MOVE, Evaluator
from bonspiel.envs.kernels import Array, u64

NOT_KNOWN_TO_LOSE = 0
"""In place of the plies within which the moves that have no edge lose."""


class PuctEvaluator(Evaluator):
    """Its moves are the game's actions. Where a network rates the leaves, only the first four methods are called."""

    merges_transpositions = False
    """Whether the tree is to have one node for each `position_key`. No position may then come twice in a game."""

    def mover(self) -> int:
        raise NotImplementedError

    def is_over(self) -> bool:
        raise NotImplementedError

    def result(self) -> int:
        """The result of a finished game: +1, 0 or -1 for player 0."""
        raise NotImplementedError

    def position_key(self) -> int:
        """An unsigned 64-bit number that tells positions apart, for luck and for transpositions."""
        return u64(0)

    def tactics(self, effort: int) -> tuple[int, int]:
        """The one move worth playing or `NO_MOVE`, and a proof: +n for a win within n plies, -n for a loss, or 0.

        A win needs its move. Without a proof, a move means that every other one loses at the next turn. `effort` is
        the number of simulations that the answer is worth, which is 0 at a new leaf.
        """
        return NO_MOVE, 0

    def value(self) -> float:
        """For the mover, from -1 to 1. It is asked only where `tactics` found nothing."""
        raise NotImplementedError

    def policy(self, edges: Array, wanted: int, effort: int) -> tuple[int, int]:
        """Give an edge to each move worth searching, with its `action` and its logit as `prior`. It follows `value`.

        Returns the number of edges, and the plies within which every other move loses. It may instead list only the
        `wanted` likeliest, and return `NOT_KNOWN_TO_LOSE`. The search then asks for more when it needs them.
        """
        raise NotImplementedError

    def begin_tree(self) -> None:
        """Follows `reset` when the search does not reuse its last tree."""

    def reply_widening(self, root_value: float) -> float:
        """How many times more widely the other side's moves are to be explored than those of the root's mover."""
        return 1.0
