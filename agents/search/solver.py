"""Perfect play: a solver for any small board game, and the base of each game's own."""

import contextlib
import math
from typing import NamedTuple

import numpy as np

from bonspiel.agents.agent import Agent, Analysis, sample_actions
from bonspiel.envs.core import Batch, BoardGame, Game, InputError, check_chance_is_declared, children_of, game_spec
from bonspiel.envs.core.header import ENDING, LAST_MOVE, MOVER, RESULT, copy_state, sign_of
from bonspiel.envs.kernels import GOLDEN_RATIO, Array, check_interrupt, i64, kernel, new_streams, recursive, u64

_MOST_CELLS, _MOST_PLIES, _MOST_NODES = 20, 64, 2**24
_WIN, _TRIES = 100, 32  # a win in n plies scores _WIN - n
_ENTRY = np.dtype([("key", np.uint64), ("lower", np.int8), ("upper", np.int8)], align=True)


class Solution(NamedTuple):
    """A row for each position."""

    values: Array
    """For the mover: +1, 0 or -1, or a margin of that sign."""
    plies: Array
    """To the end of a won or lost game; 0 for a draw, and where they are not counted."""


class MoveValues(NamedTuple):
    """As `Solution`, with a column for each action. The plies include that move."""

    legal: Array
    values: Array
    plies: Array

    def ranks(self) -> Array:
        """Higher is better: faster wins and slower losses first."""
        return np.where(self.legal, self.values * 1000 - np.sign(self.values) * self.plies, -np.inf)


class Solver(Agent):
    """Alpha-beta to the end of the game, with a transposition table. A game's own solver overrides `solve`."""

    game: BoardGame
    solves_endgames = False
    """Whether it takes on just the positions with at most `empties` empty cells."""
    depth_unit = "plies"
    """Of `exam_depths`."""
    ignored_entries: tuple[int, ...] = (LAST_MOVE,)
    """Exam positions whose states differ only in these count as one."""

    def __init__(self, game: BoardGame, empties: int) -> None:
        if game.has_chance:
            raise InputError(f"{game_spec(game)} has luck, so no result in it can be proved")
        super().__init__(game)
        self.empties = empties

    @classmethod
    def plays(cls, game: Game) -> bool:
        return isinstance(game, BoardGame) and math.prod(game.board_shape()) <= _MOST_CELLS

    def solve(self, states: Array) -> Solution:
        """The values of positions, which may be over. Raises InputError for one that is too hard."""
        game, scores, rows = self.game, np.zeros(len(states), np.int64), _MOST_PLIES + 1
        stack = _Stack(
            states=np.tile(game.start(), (rows, 1)),
            moves=np.empty((rows, game.action_count() + 1), np.int64),
            transpositions=np.zeros(2 ** min(math.prod(game.board_shape()) + 3, 22), _ENTRY),
            nodes=np.zeros(1, np.int64),
            chance=new_streams(1)[0],
        )
        unused_luck = stack.chance.copy()
        is_solved = states.dtype.kind != "f" and _solve_all(game, np.ascontiguousarray(states), stack, scores)
        check_chance_is_declared(game, unused_luck, stack.chance)
        if not is_solved:
            raise InputError(
                f"{game_spec(game)} is too large to solve: the limits are {_MOST_NODES:,} positions and "
                f"{_MOST_PLIES} plies, and a state must hold whole numbers"
            )
        return Solution(np.sign(scores), (scores != 0) * (_WIN - abs(scores)))

    def reaches(self, state: Array) -> bool:
        """Whether it can solve a position."""
        with contextlib.suppress(InputError):
            return self.game.has_small_tree() or bool(self.solve(state[None]))
        return False

    def prepare(self) -> None:
        if self.reaches(self.game.start()):
            self.rehearse()

    def move_values(self, states: Array) -> MoveValues:
        legal = Batch.holding(self.game, states).masks(np.arange(len(states))).astype(bool)
        children, parents, _ = children_of(self.game, states, legal)
        (values, plies), solved = np.zeros((2, *legal.shape), np.int64), self.solve(children.states)
        values[legal] = np.where(children.states[:, MOVER] == states[parents, MOVER], solved.values, -solved.values)
        plies[legal] = (solved.plies + 1) * (solved.values != 0) * (not self.solves_endgames)
        return MoveValues(legal, values, plies)

    def act(self, games: Batch, rows: Array) -> Array:
        ranks = self.move_values(games.states[rows]).ranks()
        return sample_actions(ranks == ranks.max(axis=1, keepdims=True), games.choice, rows)

    def analyse(self, games: Batch, row: int) -> Analysis:
        moves, best = self.move_values(games.states[[row]]), int(self.act(games, np.array([row]))[0])
        equals, values = moves.ranks()[0] == moves.ranks().max(), np.where(moves.legal[0], moves.values[0], np.nan)
        return Analysis(best, int(values[best]), int(moves.plies[0, best]) or None, equals / equals.sum(), values)

    def exam_plies(self, wanted: int, rng: np.random.Generator) -> Array:
        """The lengths of the random games whose last positions an exam picks from."""
        return rng.integers(math.prod(self.game.board_shape()), size=30 * wanted)

    def exam_depths(self, states: Array, moves: MoveValues) -> Array:
        """The plies to the win in a won position, and of the slowest loss on offer in a drawn one."""
        best = np.arange(len(states)), moves.ranks().argmax(axis=1)
        return np.where(moves.values[best] > 0, moves.plies[best], (moves.plies * (moves.values < 0)).max(axis=1))

    def best_response_tries(self, agent: Agent) -> int:
        """How often the search for a line that beats an agent asks it in each position. 0 skips that search."""
        if agent.needs_trail or agent.reads_trail:  # that search merges the lines that lead to one position
            return 0
        return 1 if agent.deterministic else _TRIES * self.game.has_small_tree()


class _Stack(NamedTuple):
    states: Array  # [ply]
    moves: Array  # [ply]
    transpositions: Array
    nodes: Array  # one entry: those searched for the present position
    chance: Array


@kernel
def _solve_all(game: BoardGame, states: Array, stack: _Stack, scores: Array) -> bool:
    for row in range(len(states)):
        copy_state(states[row], stack.states[0])
        stack.nodes[0] = 0
        scores[row] = _score(game, stack, i64(0), i64(-_WIN), i64(_WIN))
        if stack.nodes[0] > _MOST_NODES:
            return False
        if row % 1024 == 1023:
            check_interrupt()
    return True


@recursive
def _score(game: BoardGame, stack: _Stack, ply: int, alpha: int, beta: int) -> int:
    """For the mover: exact between alpha and beta, and a bound outside them."""
    state, key = stack.states[ply], GOLDEN_RATIO
    if state[ENDING]:
        return i64(state[RESULT]) * sign_of(i64(state[MOVER])) * _WIN
    stack.nodes[0] += 1 if ply < _MOST_PLIES else _MOST_NODES
    if stack.nodes[0] % 2**16 == 0:
        check_interrupt()
    for number in state:
        key = (key ^ (key >> u64(29)) ^ u64(number)) * GOLDEN_RATIO
    entry, lower, upper = stack.transpositions[(key >> u64(40)) % u64(len(stack.transpositions))], 1 - _WIN, _WIN - 1
    if entry.key == key:
        lower, upper = i64(entry.lower), i64(entry.upper)
    alpha, beta, best = max(alpha, lower), min(beta, upper), -_WIN
    if alpha >= beta or stack.nodes[0] > _MOST_NODES:
        return lower if lower >= beta else upper
    for place in range(game.legal_moves(state, stack.moves[ply])):
        copy_state(state, stack.states[ply + 1])
        game.play(stack.states[ply + 1], stack.moves[ply, place], stack.chance)
        sign = 1 if stack.states[ply + 1, MOVER] == state[MOVER] else -1
        # A score shrinks by one on its way up, so the window grows by one on its way down.
        low, high = sign * (max(alpha, best) + np.sign(max(alpha, best))), sign * (beta + np.sign(beta))
        score = sign * _score(game, stack, ply + 1, min(low, high), max(low, high))
        best = max(best, score - np.sign(score))
        if best >= beta:
            break
    entry.key, entry.lower, entry.upper = key, best if best > alpha else lower, best if best < beta else upper
    return best
