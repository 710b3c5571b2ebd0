"""What PVS asks of an evaluator, and the scale of its scores."""

from bonspiel.agents.search.evaluators.contract import Evaluator
from bonspiel.agents.search.meter import Meter
from bonspiel.envs.kernels import Array, jit

# A score is a whole number for the mover, which fits in 16 bits.
INFINITY = 32_000
WIN = 31_000
"""A win that comes n plies after the root scores WIN - n."""
GREATEST_GUESS = 30_000
"""Any score beyond this is a win or a loss."""

MAX_PLIES = 128
"""A search stops if a line grows longer. Reversi's longest has 60 moves and as many passes."""
FULL_DEPTH = 127
"""A depth that never runs out. It is the greatest that the table can store."""
MAX_DEPTH = 64

EXACT = 2
"""The level of selectivity at which ProbCut drops nothing. Level 0 drops the most."""
PASS = -2
"""The move of a player who `must_pass`."""
NO_ORDERING_SEARCH = -1
NO_SCORE = INFINITY


@jit
def is_decided(score: int) -> bool:
    return abs(score) > GREATEST_GUESS


class PvsEvaluator(Evaluator):
    """The first four methods are enough. The rest have defaults, and are where a game adds what it knows."""

    def key(self) -> tuple[int, int]:
        """Two unsigned 64-bit numbers that tell this position from others."""
        raise NotImplementedError

    def legal_moves(self, moves: Array) -> int:
        """Write the moves, which are numbers from 0 up, and return how many there are."""
        raise NotImplementedError

    def is_over(self) -> bool:
        raise NotImplementedError

    def score(self) -> int:
        """The result of a finished game, and otherwise a guess."""
        raise NotImplementedError

    # Moves and values as the rest of the library knows them.

    def action_of(self, move: int) -> int:
        return move

    def score_unit(self) -> int:
        """The score that is reported as a value of 1."""
        return 1

    # The ends of lines.

    def is_leaf(self, depth: int) -> bool:
        """Whether `leaf_score` takes over here. A game may have a faster routine for its last few plies."""
        return depth == 0 or self.is_over()

    def leaf_score(self, meter: Meter, alpha: int, beta: int, depth: int) -> int:
        """It counts the nodes that it visits. At depth 0 it must take any position."""
        meter.nodes += 1
        return self.score()

    def must_pass(self) -> bool:
        """Such a pass costs no depth. A game may also leave this false, and list its pass as an ordinary move."""
        return False

    def plies_left(self) -> int:
        """A depth that reaches the end of every line."""
        return FULL_DEPTH

    # Pruning.

    def upper_bound(self, alpha: int, depth: int) -> int:
        """The most that the mover can score. It matters only if it is at most `alpha`."""
        return INFINITY

    def futile_score(self, beta: int, depth: int) -> int:
        """A score of at least `beta` that the mover is all but sure of without a search, or else `NO_SCORE`."""
        return NO_SCORE

    def reduction(self, depth: int, place: int, is_principal: bool) -> int:
        """The plies to take off the search of the move at this place in the order, until it turns out to be good.

        A move that would be left with less than no depth is not searched at all.
        """
        return 0

    def level_here(self, level: int) -> int:
        """The level of selectivity for this node and those below it. `EXACT` turns ProbCut off."""
        return EXACT

    def probcut_deviation(self, depth: int, shallow_depth: int) -> float:
        """The standard deviation of a deep search's score from a shallow one's."""
        return 0.0

    def greatest_guess(self) -> int:
        """ProbCut tries no window beyond this, since no guess could reach it."""
        return GREATEST_GUESS

    # The order of moves.

    def has_policy(self) -> bool:
        """Whether `policy_cost` puts the moves in order, which is cheaper than playing each for `ordering_cost`."""
        return False

    def policy_cost(self, move: int) -> int:
        """How bad a move of this position looks."""
        return 0

    def ordering_depth(self, depth: int, is_principal: bool) -> int:
        """The depth of the searches whose scores put the moves in order."""
        return NO_ORDERING_SEARCH

    def ordering_cost(self, move: int, depth: int) -> int:
        """How bad the move that was just pushed looks, on the scale of scores. `depth` is what remains after it."""
        return 0

    # Threads.

    def is_worth_sharing(self, depth: int) -> bool:
        """Whether this node's moves take so long that threads should share them out."""
        return depth >= 4

    # Deepening.

    def next_stage(self, depth: int, level: int) -> tuple[int, int]:
        """The depth and the level of the search that follows this one. One at the level `EXACT` is the last."""
        return depth + 1, level

    def aspiration_width(self) -> int:
        """The step from one result of a finished game to the next, or 0 to search every root with a full window."""
        return 0
