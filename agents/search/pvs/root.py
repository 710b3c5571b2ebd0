"""The root of PVS. It searches in stages: ever deeper, then to the end of the game, and then ever less selectively."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bonspiel.agents.limits import Limits
from bonspiel.agents.search.crew import search_together
from bonspiel.agents.search.evaluators.for_pvs import EXACT, INFINITY, MAX_DEPTH, PASS, WIN, PvsEvaluator, is_decided
from bonspiel.agents.search.meter import lift_limits, set_limits
from bonspiel.agents.search.pvs.node import (
    Memory,
    child_window,
    depth_after_move,
    new_memory,
    search_node,
    sort_by_policy,
)
from bonspiel.agents.search.pvs.table import ENTRY_BYTES, begin_search, new_table
from bonspiel.agents.search.result import SearchResult, blank_result, joined
from bonspiel.envs.kernels import Array, i64, jit, now, search_kernel

_MIN_DEPTH_FOR_ASPIRATION = 4
"""Shallower scores jump about too much to be a guide."""
_SHARE_FOR_NEW_STAGES = 0.4
"""Of a thrifty search's time."""

# These size the table for a search's limits. A rough guess does, since the size is a power of two.
_NODES_A_MILLISECOND = 10_000
_BRANCHING = 4
_NODES_AN_ENTRY = 4
_LEAST_TABLE_BITS = 10
MOST_TABLE_BITS = 22
"""Such a table takes 128 MB."""


class _Task(NamedTuple):
    nodes: int
    depth: int
    deadline: float
    is_open: Array
    """By action: whether the root is to consider that move, if it is legal."""
    reuses_table: bool = False
    in_full: bool = False
    is_thrifty: bool = False
    rates_every_move: bool = False


class _RootMoves(NamedTuple):
    moves: Array
    """The best is first."""
    scores: Array
    """Where every move is rated: from the last stage that they all finished."""
    new_scores: Array
    """The same, from the stage that is under way."""


class Pvs:
    """A search with its table. It has a thread for each evaluator, and owns them."""

    def __init__(self, evaluators: Sequence[PvsEvaluator], table_bits: int) -> None:
        game = evaluators[0].game
        self._evaluators = evaluators
        self._action_count = game.action_count()
        self._table = new_table(table_bits)
        self._memories = [new_memory(game, self._table, len(evaluators) > 1) for _ in evaluators]
        self._roots = [_RootMoves(*np.empty((3, self._action_count + 1), np.int64)) for _ in evaluators]

    @property
    def nodes(self) -> int:
        """The positions that it has visited in all."""
        return sum(int(memory.meter["nodes"]) for memory in self._memories)

    def run(
        self, states: Array, limits: Limits, reuse: bool = False, in_full: bool = False, thrifty: bool = False
    ) -> SearchResult:
        """The best move in each unfinished position. With `reuse`, what earlier searches stored still holds.

        Without `in_full`, a position that has one move gets the first stage alone, and so only a rough value. A
        `thrifty` search begins no stage that it is unlikely to finish.
        """
        return self._search(
            states, self._task(limits)._replace(reuses_table=reuse, in_full=in_full, is_thrifty=thrifty)
        )

    def analyse(self, states: Array, limits: Limits) -> SearchResult:
        """The value of every move, all at one depth. Each move may use all the nodes, and they share the time."""
        return self._search(states, self._task(limits)._replace(in_full=True, rates_every_move=True))

    def analyse_move(self, state: Array, action: int, limits: Limits) -> SearchResult:
        """The values of the best move and of a given one, at one depth. Finding the best takes half of the time."""
        task = self._task(limits)._replace(reuses_table=True, in_full=True, rates_every_move=True)
        found = self.run(state[None], limits.with_half_the_time(), in_full=True)
        if found.actions[0] == action:
            return found
        task.is_open[:] = np.isin(np.arange(self._action_count), (found.actions[0], action))
        return self._search(state[None], task)

    def _task(self, limits: Limits) -> _Task:
        nodes = -(-limits.nodes // len(self._evaluators))
        return _Task(nodes, min(limits.depth, MAX_DEPTH), limits.deadline(), np.ones(self._action_count, np.bool_))

    def _search(self, states: Array, task: _Task) -> SearchResult:
        threads = len(self._evaluators)
        if threads > 1 and len(states):
            result = joined([self._search_together(states[[row]], task) for row in range(len(states))])
        else:
            result = self._search_by(0, states, task)
        self._evaluators[0].check_chance_is_declared()
        return result

    def _search_by(self, thread: int, states: Array, task: _Task) -> SearchResult:
        result = blank_result(len(states), self._action_count)
        _search_all(self._evaluators[thread], self._memories[thread], self._roots[thread], states, task, result)
        return result

    def _search_together(self, states: Array, task: _Task) -> SearchResult:
        """Every thread makes the whole search, and finds in the table what the others have done of it."""
        results = {}

        def search(thread: int) -> None:
            results[thread] = self._search_by(thread, states, task)

        begin_search(self._table, task.reuses_table)
        search_together(search, [memory.meter for memory in self._memories])
        return results[0]


def table_bits_for(limits: Limits) -> int:
    nodes_by_depth = _BRANCHING ** (min(limits.depth, MAX_DEPTH) + 4)
    nodes = min(limits.nodes, limits.usual_ms * _NODES_A_MILLISECOND, nodes_by_depth)
    bits = int(nodes / _NODES_AN_ENTRY).bit_length()
    bits_that_fit = (limits.memory // ENTRY_BYTES).bit_length() - 1
    return min(max(min(bits, bits_that_fit), _LEAST_TABLE_BITS), MOST_TABLE_BITS)


@search_kernel
def _search_all(
    evaluator: PvsEvaluator, memory: Memory, root: _RootMoves, states: Array, task: _Task, result: SearchResult
) -> None:
    for row in range(len(states)):
        evaluator.reset(states[row])
        if not memory.shares_table:
            begin_search(memory.table, task.reuses_table)
        count = _list_moves(evaluator, root.moves, task.is_open)
        if task.rates_every_move:
            score, is_exact = _deepen_each(evaluator, memory, root, count, task, result.visits[row])
            for place in range(count):
                result.action_values[row, evaluator.action_of(root.moves[place])] = _value(
                    evaluator, root.scores[place]
                )
        else:
            score, is_exact = _deepen(evaluator, memory, root.moves[:count], task)
        action = evaluator.action_of(root.moves[0])
        result.actions[row] = action
        result.policy[row, action] = 1
        result.values[row] = _value(evaluator, score)
        result.proofs[row] = _proof(evaluator, score, is_exact)


@jit
def _list_moves(evaluator: PvsEvaluator, moves: Array, is_open: Array) -> int:
    if evaluator.must_pass():
        moves[0] = PASS
        return 1
    count = 0
    for place in range(evaluator.legal_moves(moves)):
        moves[count] = moves[place]
        count += is_open[evaluator.action_of(moves[place])]
    if evaluator.has_policy():
        sort_by_policy(evaluator, moves[:count])
    return count


@jit
def _value(evaluator: PvsEvaluator, score: int) -> float:
    return float(np.sign(score)) if is_decided(score) else score / evaluator.score_unit()


@jit
def _proof(evaluator: PvsEvaluator, score: int, is_exact: bool) -> int:
    if is_decided(score):
        return np.sign(score) * (WIN - abs(score))
    return np.sign(score) * evaluator.plies_left() if is_exact else 0


@jit
def _is_too_deep(evaluator: PvsEvaluator, task: _Task, depth: int) -> bool:
    """A limit on the depth does not hold back a search to the end of the game."""
    return task.depth < depth < evaluator.plies_left()


@jit
def _deepen(evaluator: PvsEvaluator, memory: Memory, moves: Array, task: _Task) -> tuple[int, bool]:
    """Bring the best move to the front. Returns its score, and whether that is the exact result of the game."""
    meter = memory.meter
    last_node = meter.nodes + task.nodes
    lift_limits(meter)  # the first stage is never cut short, so that there is always a move
    depth = 0
    level = 0
    score = 0
    began = now()
    while level < EXACT:
        depth, level = evaluator.next_stage(i64(depth), i64(level))
        if _is_too_deep(evaluator, task, depth):
            return score, False
        score = _aspire(evaluator, memory, moves, score, depth, level)
        if meter.is_stopped:
            return score, False
        set_limits(meter, last_node, task.deadline)
        # A win that lies beyond this depth may not be the fastest, and a game that can repeat needs the fastest.
        is_settled = is_decided(score) and WIN - abs(score) <= depth
        if is_settled or (len(moves) == 1 and not task.in_full):
            break
        if task.is_thrifty and now() - began > _SHARE_FOR_NEW_STAGES * (task.deadline - began):
            break
    return score, level == EXACT


@jit
def _deepen_each(
    evaluator: PvsEvaluator, memory: Memory, root: _RootMoves, count: int, task: _Task, nodes_by_action: Array
) -> tuple[int, bool]:
    """The same, with a score for every move. A search for the best move would only bound the others."""
    meter = memory.meter
    for place in range(count):
        root.scores[place] = 0
    depth = 0
    level = 0
    while level < EXACT:
        is_first_stage = depth == 0
        depth, level = evaluator.next_stage(i64(depth), i64(level))
        if _is_too_deep(evaluator, task, depth):
            return root.scores[0], False
        for place in range(count):
            action = evaluator.action_of(root.moves[place])
            first_node = meter.nodes
            set_limits(meter, first_node + task.nodes - nodes_by_action[action], task.deadline)
            if is_first_stage:
                lift_limits(meter)
            one_move = root.moves[place : place + 1]
            root.new_scores[place] = _aspire(evaluator, memory, one_move, root.scores[place], depth, level)
            nodes_by_action[action] += meter.nodes - first_node
            if meter.is_stopped:
                return root.scores[0], False
        _sort_by_new_scores(root, count)
    return root.scores[0], True


@jit
def _sort_by_new_scores(root: _RootMoves, count: int) -> None:
    """They become the scores. Equal moves keep their order."""
    for unsorted in range(count):
        move = root.moves[unsorted]
        score = root.new_scores[unsorted]
        place = unsorted
        while place > 0 and root.scores[place - 1] < score:
            root.moves[place] = root.moves[place - 1]
            root.scores[place] = root.scores[place - 1]
            place -= 1
        root.moves[place] = move
        root.scores[place] = score


@jit
def _aspire(evaluator: PvsEvaluator, memory: Memory, moves: Array, guess: int, depth: int, level: int) -> int:
    """Search in a window round the guess, and move it until the score is inside. A stopped search keeps the guess."""
    width = evaluator.aspiration_width()
    if width == 0 or depth < _MIN_DEPTH_FOR_ASPIRATION:
        alpha = -INFINITY
        beta = INFINITY
    elif depth >= evaluator.plies_left():
        # Only the likeliest result is inside, and the next ones up and down are outside.
        likeliest = (guess + width // 2) // width * width
        alpha = likeliest - width // 2
        beta = likeliest + width // 2
    else:
        alpha = guess - width
        beta = guess + width

    # The far edge follows the score, which saves work. But entries of a reused table can contradict each other, so
    # once the search has failed both ways the window only grows. Otherwise it could swing to and fro for ever.
    has_failed_high = False
    has_failed_low = False
    while True:
        score = _search_moves(evaluator, memory, moves, alpha, beta, depth, level)
        if alpha < score < beta:
            return score
        if memory.meter.is_stopped:
            return guess
        if score >= beta:
            has_failed_high = True
            beta = min(score + width // 2, INFINITY)
            if not has_failed_low:
                alpha = score - 1
        else:
            has_failed_low = True
            alpha = max(score - width // 2, -INFINITY)
            if not has_failed_high:
                beta = score + 1
        width += width // 2


@jit
def _search_moves(
    evaluator: PvsEvaluator, memory: Memory, moves: Array, alpha: int, beta: int, depth: int, level: int
) -> int:
    """A move goes to the front as soon as it proves better, so a search that is cut short still counts."""
    child_depth = depth if evaluator.must_pass() else depth_after_move(depth)
    is_solving_selectively = depth == evaluator.plies_left() and level < EXACT
    best = -INFINITY
    replies_to_best = 0
    for place in range(len(moves)):
        sign = evaluator.push(moves[place])
        floor = max(alpha, best)
        # Of equal moves, the one with fewer replies will be quicker to prove in the next stage, so it wins the tie.
        replies = evaluator.legal_moves(memory.moves[0]) if is_solving_selectively else 0
        if best > alpha and replies < replies_to_best:
            floor -= 1
        first_ceiling = floor + 1 if place and depth > 1 else beta
        may_reduce = not is_decided(best) and not is_decided(floor)
        reduction = min(evaluator.reduction(depth, place, True), child_depth) if may_reduce else 0
        score = INFINITY
        if reduction:
            score = _search_child(evaluator, memory, sign, floor, floor + 1, floor + 1, child_depth - reduction, level)
        if score > floor:
            score = _search_child(evaluator, memory, sign, floor, first_ceiling, beta, child_depth, level)
        evaluator.pop()

        if score > floor:
            _move_to_front(moves, place)
            replies_to_best = replies
        best = max(best, score)
        if best >= beta or memory.meter.is_stopped:
            break
    return best


@jit
def _search_child(
    evaluator: PvsEvaluator, memory: Memory, sign: int, floor: int, ceiling: int, beta: int, depth: int, level: int
) -> int:
    """If a move beats its null window and the full search is then stopped, that first bound still stands."""
    score = -INFINITY
    while True:
        low, high = child_window(sign, floor, ceiling)
        latest = sign * search_node(evaluator, memory, low, high, i64(depth), i64(level), i64(1))
        if memory.meter.is_stopped:
            return score
        score = latest
        if not ceiling <= score < beta:
            return score
        ceiling = beta


@jit
def _move_to_front(moves: Array, place: int) -> None:
    move = moves[place]
    for later in range(place, 0, -1):
        moves[later] = moves[later - 1]
    moves[0] = move
