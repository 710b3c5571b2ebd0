"""The evaluator that any board game can learn: the network of `networks/nnue.py`, compiled for both searches.

Each player has an *accumulator*, the hidden layer's sum for the last position that was rated with that player to move.
To rate another, it adds the rows of the observation's entries that differ. So it needs to know nothing about moves.
"""

import math
import zlib
from typing import NamedTuple

import numpy as np

from bonspiel.agents.search.evaluators.for_puct import PuctEvaluator
from bonspiel.agents.search.evaluators.for_pvs import NO_SCORE, PvsEvaluator
from bonspiel.agents.search.evaluators.state_stack import StateStack
from bonspiel.agents.weights import Weights
from bonspiel.envs.core import LAST_MOVE, BoardGame, reads_last_move
from bonspiel.envs.kernels import Array, Record, i64, u64, vectors
from bonspiel.envs.kernels.vectors import larger, store, sum_of_lanes
from bonspiel.envs.kernels.words import WORD_BYTES, word_at, word_count, zeros_with_a_spare_word

_LANES = 16
_load = vectors.loader(_LANES)
_ZERO = np.float32(0)
_MOST_PLIES = 1024
"""A line of PUCT that grows this long counts as drawn."""
_ALL_MOVES_HAVE_EDGES = 1
"""In place of the plies within which the others lose."""

_SCORE_UNIT = 20_000
"""The score of a value of 1."""
_COST_OF_A_LOGIT = 256
_FUTILITY_DEPTH = 8
_FUTILITY_MARGIN = 2000
"""For each ply of depth. A position whose guess is this far above the window is taken to stay there."""
_REDUCTIONS = np.array(
    [[math.log(1 + depth) * math.log(1 + place) for place in range(64)] for depth in range(32)], np.int64
)
"""[depth, place]: the plies by which a late move's search is shortened."""
_SCRATCH = np.dtype([("is_up_to_date", np.bool_), ("luck", np.uint64)], align=True)


class Layers(NamedTuple):
    """The network's weights, with its hidden layer padded to whole vectors."""

    rows: Array  # [mover, entry, unit]. The last entry is the bias.
    outputs: Array  # [output, unit]: a logit for each action, and then a value for each mover
    output_biases: Array


def layers_of(weights: Weights) -> Layers:
    """It also checks that the weights are whole, since compiled code will trust them."""
    arrays = {name.removeprefix("body."): np.asarray(array, np.float32) for name, array in weights.arrays.items()}
    game = weights.game
    assert isinstance(game, BoardGame)
    entries = math.prod(game.observation_space().shape)
    width = weights.model["width"]
    actions = game.action_count()
    shapes = {
        "input_scales": (entries,),
        "shared": (entries, width),
        "difference": (entries, width),
        "biases": (2, width),
        "policy.weight": (actions, width),
        "policy.bias": (actions,),
        "value.weight": (2, width),
        "value.bias": (2,),
    }
    if shapes != {name: array.shape for name, array in arrays.items()}:
        raise ValueError("the layers have the wrong sizes")

    by_mover = np.stack([arrays["shared"] + arrays["difference"], arrays["shared"] - arrays["difference"]])
    rows = np.concatenate([by_mover * arrays["input_scales"][:, None], arrays["biases"][:, None]], axis=1)
    return Layers(
        rows=_in_whole_vectors(rows),
        outputs=_in_whole_vectors(np.vstack([arrays["policy.weight"], arrays["value.weight"]])),
        output_biases=np.concatenate([arrays["policy.bias"], arrays["value.bias"]]),
    )


def _in_whole_vectors(weights: Array) -> Array:
    return vectors.aligned(vectors.padded(weights, _LANES), np.float32)


class NnueFields(NamedTuple):
    game: BoardGame
    stack: StateStack
    layers: Layers
    observation: Array
    seen: Array  # [mover, entry]: the observation that the mover's accumulator stands for, padded to whole words
    accumulators: Array  # [mover, unit]. A third row has the present position's, squared after the ReLU.
    numbers: Array  # room for a list of entries or of moves
    scratch: Record


class NnueEvaluator(PvsEvaluator, PuctEvaluator, NnueFields):
    game: BoardGame

    @classmethod
    def new(cls, game: BoardGame, layers: Layers) -> "NnueEvaluator":
        space = game.observation_space()
        observation = zeros_with_a_spare_word(space.shape, space.dtype)
        padded_entries = word_count(observation) * WORD_BYTES // observation.itemsize
        scratch = np.zeros(1, _SCRATCH)[0]
        # A position always gets the same luck from one network, and training must not meet that luck again.
        scratch["luck"] = zlib.crc32(layers.output_biases.data)
        # Two orders of the same moves end on different ones, so they meet in the table only if that is left out.
        ignored = [] if reads_last_move(game) else [LAST_MOVE]
        return cls(
            game=game,
            stack=StateStack.new(game, _MOST_PLIES, ignored),
            layers=layers,
            observation=observation,
            seen=np.zeros((2, padded_entries), space.dtype),
            accumulators=vectors.aligned(np.zeros((3, layers.rows.shape[2])), np.float32),
            numbers=np.empty(max(padded_entries, game.action_count()) + 1, np.int64),
            scratch=scratch,
        )

    def check_chance_is_declared(self) -> None:
        self.stack.check_chance_is_declared()

    # The position.

    def reset(self, state: Array) -> None:
        """The accumulators start again too, so that no search depends on the rounding of an earlier one."""
        self.stack.reset(state)
        self.stack.seed_luck(self.scratch.luck)
        self.scratch.is_up_to_date = False
        for mover in range(2):
            for entry in range(self.seen.shape[1]):
                self.seen[mover, entry] = 0
            biases = self.layers.rows[mover, -1]
            for unit in range(0, len(biases), _LANES):
                store(self.accumulators[mover], unit, _load(biases, unit))

    def push(self, move: int) -> int:
        self.scratch.is_up_to_date = False
        return self.stack.push(move)

    def pop(self) -> None:
        self.scratch.is_up_to_date = False
        self.stack.pop()

    def mover(self) -> int:
        return self.stack.mover()

    def is_over(self) -> bool:
        return self.stack.is_over() or self.stack.top.ply == _MOST_PLIES

    def result(self) -> int:
        return self.stack.result()

    def key(self) -> tuple[int, int]:
        return self.stack.key()

    def position_key(self) -> int:
        return self.stack.position_key()

    def legal_moves(self, moves: Array) -> int:
        return self.stack.legal_moves(moves)

    # The network.

    def update_accumulator(self) -> None:
        if self.scratch.is_up_to_date:
            return
        self.scratch.is_up_to_date = True
        mover = self.mover()
        self.game.observe(self.stack.states[self.stack.top.ply], mover, self.observation)
        entries = self.observation.flat
        seen = self.seen[u64(mover)]
        accumulator = self.accumulators[u64(mover)]
        for place in range(self.list_changed_entries(seen)):
            entry = u64(self.numbers[place])
            change = np.float32(entries[entry]) - np.float32(seen[entry])
            seen[entry] = entries[entry]
            row = self.layers.rows[u64(mover), entry]
            for unit in range(0, len(accumulator), _LANES):
                store(accumulator, unit, _load(accumulator, unit) + _load(row, unit) * change)
        for unit in range(0, len(accumulator), _LANES):
            rectified = larger(_load(accumulator, unit), _ZERO)
            store(self.accumulators[2], unit, rectified * rectified)

    def list_changed_entries(self, seen: Array) -> int:
        entries = self.observation.flat
        entries_a_word = WORD_BYTES // seen.itemsize
        count = 0
        for word in range(len(seen) // entries_a_word):
            if word_at(self.observation, word) != word_at(seen, word):
                for entry in range(word * entries_a_word, (word + 1) * entries_a_word):
                    self.numbers[u64(count)] = entry
                    count += entries[u64(entry)] != seen[u64(entry)]
        return count

    def output(self, number: int) -> float:
        """The accumulator must be up to date."""
        features = self.accumulators[2]
        weights = self.layers.outputs[u64(number)]
        products = _load(features, 0) * _load(weights, 0)
        for unit in range(_LANES, len(features), _LANES):
            products += _load(features, unit) * _load(weights, unit)
        return sum_of_lanes(products) + self.layers.output_biases[u64(number)]

    def value(self) -> float:
        self.update_accumulator()
        output = self.output(len(self.layers.outputs) - 2 + self.mover())
        return 1 - 2 / (math.exp(output + output) + 1)  # tanh, which the C library is slow at

    # For PUCT.

    def policy(self, edges: Array, wanted: int, effort: int) -> tuple[int, int]:
        self.update_accumulator()  # before the moves are listed, since it uses the same room
        count = self.legal_moves(self.numbers)
        highest = -math.inf
        for place in range(count):
            edges[place].action = self.numbers[place]
            edges[place].prior = self.output(self.numbers[place])
            highest = max(highest, edges[place].prior)
        # A move with next to no prior would never be tried, and so self-play would never learn that it is good.
        lowest = highest - math.log(count)
        for edge in edges[:count]:
            edge.prior = max(edge.prior, lowest)
        return count, _ALL_MOVES_HAVE_EDGES

    # For PVS.

    def score(self) -> int:
        if self.is_over():
            return self.stack.final_score()
        return i64(_SCORE_UNIT * self.value())

    def score_unit(self) -> int:
        return _SCORE_UNIT

    def has_policy(self) -> bool:
        return True

    def policy_cost(self, move: int) -> int:
        self.update_accumulator()
        return i64(-_COST_OF_A_LOGIT * self.output(move))

    def futile_score(self, beta: int, depth: int) -> int:
        if depth > _FUTILITY_DEPTH:
            return NO_SCORE
        at_least = self.score() - _FUTILITY_MARGIN * depth
        return at_least if at_least >= beta else NO_SCORE

    def reduction(self, depth: int, place: int, is_principal: bool) -> int:
        plies = _REDUCTIONS[min(depth, len(_REDUCTIONS) - 1), min(place, _REDUCTIONS.shape[1] - 1)]
        return max(plies - 1, 0) if is_principal else plies
