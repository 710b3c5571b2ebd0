"""Perfect play: a solver for any small board game, and the base of each game's own."""

import math
from typing import NamedTuple

import numpy as np

from bonspiel.agents.agent import Agent, Analysis, sample_actions
from bonspiel.agents.search.crew import ThreadCount, search_together, useful_threads
from bonspiel.agents.search.evaluators.for_pvs import EXACT, FULL_DEPTH, INFINITY, MAX_PLIES, WIN
from bonspiel.agents.search.evaluators.state_stack import StateStack
from bonspiel.agents.search.meter import set_limits
from bonspiel.agents.search.pvs.node import Memory, new_memory, search_node
from bonspiel.agents.search.pvs.root import MOST_TABLE_BITS
from bonspiel.agents.search.pvs.table import new_table
from bonspiel.envs.core import LAST_MOVE, MOVER, Batch, BoardGame, Game, InputError, children_of, game_spec
from bonspiel.envs.kernels import Array, i64, search_kernel

_MOST_NODES = 2**25
"""For one position."""
_TRIES_OF_A_RANDOM_AGENT = 32
"""In each position, when looking for a line that beats it."""
_TRIES_OF_A_PLAYER_THAT_WE_WAIT_FOR = 2
"""Each may cost seconds and money. Two are enough to see whether it varies its moves."""
_RANDOM_GAMES_AN_EXAM_POSITION = 30
"""Most random games end in a position that is over, repeats another, or has no wrong move."""
_MORE_THAN_ANY_PLIES = 1000


class Solution(NamedTuple):
    """A row for each position."""

    values: Array
    """For the mover: +1, 0 or -1, or a margin of that sign."""
    plies: Array
    """To the end of a won or lost game; 0 for a draw, and where they are not counted."""


class MoveValues(NamedTuple):
    """A `Solution` with a column for each action. The plies include that move."""

    legal: Array
    values: Array
    plies: Array

    def ranks(self) -> Array:
        """Higher is better: faster wins and slower losses first."""
        ranks = self.values * _MORE_THAN_ANY_PLIES - np.sign(self.values) * self.plies
        return np.where(self.legal, ranks, -np.inf)


class Solver(Agent):
    """Principal-variation search to the end of the game. A game's own solver overrides `solve`.

    The keyword-only arguments of its `__init__` are the options of `perfect` in that game.
    """

    game: BoardGame
    is_exact = True
    counts_plies = True
    """Whether its solutions say how long a won game lasts."""
    depth_unit = "plies"
    """The unit of `exam_depths`."""
    ignored_entries: tuple[int, ...] = (LAST_MOVE,)
    """Exam positions whose states differ only in these count as one."""
    most_nodes = _MOST_NODES

    def __init__(self, game: BoardGame, *, threads: ThreadCount = 1) -> None:
        if game.has_chance:
            raise InputError(f"{game_spec(game)} has luck, so no result in it can be proved")
        super().__init__(game)
        self.threads = useful_threads(game, threads)

    @classmethod
    def plays(cls, game: Game) -> bool:
        return isinstance(game, BoardGame) and game.is_worth_solving()

    def solve(self, states: Array) -> Solution:
        """The values of positions, which may be over. Raises InputError for one that is too hard."""
        solution, _ = search_to_the_end(self.game, states, self.threads, self.most_nodes)
        return solution

    def reaches(self, state: Array) -> bool:
        """Whether it can solve a position."""
        if self.game.has_small_tree():
            return True
        try:
            self.solve(state[None])
        except InputError:
            return False
        return True

    def prepare(self) -> None:
        if self.reaches(self.game.start()):
            self.rehearse()

    def move_values(self, states: Array) -> MoveValues:
        games = Batch.holding(self.game, states)
        legal = games.masks(games.rows).astype(bool)
        children, parents, _ = children_of(self.game, states, legal)
        solved = self.solve(children.states)

        values = np.zeros(legal.shape, np.int64)
        moves_again = children.states[:, MOVER] == states[parents, MOVER]
        values[legal] = np.where(moves_again, solved.values, -solved.values)
        plies = np.zeros(legal.shape, np.int64)
        if self.counts_plies:
            plies[legal] = np.where(solved.values != 0, solved.plies + 1, 0)
        return MoveValues(legal, values, plies)

    def act(self, games: Batch, rows: Array) -> Array:
        ranks = self.move_values(games.states[rows]).ranks()
        return sample_actions(ranks == ranks.max(axis=1, keepdims=True), games.choice, rows)

    def analyse(self, games: Batch, row: int) -> Analysis:
        moves = self.move_values(games.states[[row]])
        best = int(self.act(games, np.array([row]))[0])
        ranks = moves.ranks()[0]
        is_best = ranks == ranks.max()
        return Analysis(
            best=best,
            value=int(moves.values[0, best]),
            plies=int(moves.plies[0, best]) or None,
            policy=is_best / is_best.sum(),
            move_values=np.where(moves.legal[0], moves.values[0], np.nan),
            is_exact=True,
        )

    def exam_plies(self, wanted: int, rng: np.random.Generator) -> Array:
        """The lengths of the random games whose last positions an exam picks from."""
        return rng.integers(math.prod(self.game.board_shape()), size=_RANDOM_GAMES_AN_EXAM_POSITION * wanted)

    def exam_depths(self, states: Array, moves: MoveValues) -> Array:
        """The plies to the win in a won position, and of the slowest loss on offer in a drawn one."""
        best = np.arange(len(states)), moves.ranks().argmax(axis=1)
        slowest_loss = np.where(moves.values < 0, moves.plies, 0).max(axis=1)
        return np.where(moves.values[best] > 0, moves.plies[best], slowest_loss)

    def best_response_tries(self, agent: Agent) -> int:
        """How often the search for a line that beats an agent asks it in each position. 0 skips that search."""
        if agent.needs_trail or agent.reads_trail:  # that search merges the lines that lead to one position
            return 0
        if agent.deterministic:
            return 1
        if not self.game.has_small_tree():
            return 0
        return _TRIES_OF_A_PLAYER_THAT_WE_WAIT_FOR if agent.calls_at_once else _TRIES_OF_A_RANDOM_AGENT


class EndingSolver(Solver):
    """For a game that is too large to solve from its start. It gives up on a position after a moment."""

    most_nodes = 2**17
    """Most positions of a game are out of its reach, and each of them costs this many."""

    @classmethod
    def plays(cls, game: Game) -> bool:
        """With rules in plain Python, so many nodes would take minutes."""
        return isinstance(game, BoardGame) and game.compiled and not game.has_chance

    def reaches(self, state: Array) -> bool:
        """A quick win says nothing of how hard the other moves are, so it tries them all."""
        try:
            self.move_values(state[None])
        except InputError:
            return False
        return True


def search_to_the_end(
    game: BoardGame, states: Array, threads: int = 1, most_nodes: int = _MOST_NODES
) -> tuple[Solution, int]:
    """The solution of some positions by the rules alone, and the nodes that it took. They share one table."""
    table = new_table(bits=min(math.prod(game.board_shape()) + 3, most_nodes.bit_length(), MOST_TABLE_BITS))
    stacks = [StateStack.new(game, MAX_PLIES) for _ in range(threads)]
    memories = [new_memory(game, table, shares_table=threads > 1) for _ in range(threads)]
    scores = np.zeros((threads, len(states)), np.int64)

    def solve(thread: int) -> None:
        _solve_all(stacks[thread], memories[thread], np.ascontiguousarray(states), most_nodes, scores[thread])

    search_together(solve, [memory.meter for memory in memories])
    stacks[0].check_chance_is_declared()
    if memories[0].meter["is_stopped"]:
        raise InputError(
            f"{game_spec(game)} is too large to solve: the limits are {most_nodes:,} positions and {MAX_PLIES} plies"
        )
    plies = np.where(scores[0] != 0, WIN - abs(scores[0]), 0)
    return Solution(np.sign(scores[0]), plies), sum(int(memory.meter["nodes"]) for memory in memories)


@search_kernel
def _solve_all(stack: StateStack, memory: Memory, states: Array, most_nodes: int, scores: Array) -> None:
    meter = memory.meter
    for row in range(len(states)):
        stack.reset(states[row])
        set_limits(meter, meter.nodes + most_nodes, math.inf)
        scores[row] = search_node(stack, memory, i64(-INFINITY), i64(INFINITY), i64(FULL_DEPTH), i64(EXACT), i64(0))
        if meter.is_stopped:
            return
