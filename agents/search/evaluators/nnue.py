"""The evaluator that any board game can learn: the network of `networks/nnue.py`, compiled for both searches.

Each player has an *accumulator*, the first layer's sum for the last position that was rated with that player to move.
To rate another, it adds the rows of the observation's entries that differ. So it needs to know nothing about moves.
"""

import math
import zlib
from typing import NamedTuple

import numpy as np

from bonspiel.agents.networks.architecture import NNUE_VALUE_UNITS
from bonspiel.agents.search.evaluators.for_puct import PuctEvaluator
from bonspiel.agents.search.evaluators.for_pvs import NO_SCORE, PvsEvaluator
from bonspiel.agents.search.evaluators.state_stack import StateStack
from bonspiel.agents.weights import Weights
from bonspiel.envs.core import BoardGame
from bonspiel.envs.kernels import Array, Record, i64, u64, vectors
from bonspiel.envs.kernels.vectors import larger, store, sum_of_lanes
from bonspiel.envs.kernels.words import WORD_BYTES, word_at, word_count, zeros_with_a_spare_word

_LANES = NNUE_VALUE_UNITS
_load = vectors.loader(_LANES)
_ZERO = np.float32(0)
_MOST_PLIES = 1024
"""A line of PUCT that grows this long counts as drawn."""
_ALL_MOVES_HAVE_EDGES = 1
"""In place of the plies within which the others lose."""

_SCORE_UNIT = 20_000
"""The score of a value of 1."""
_COST_OF_A_LOGIT = 256
_FUTILITY_DEPTH = 2
_FUTILITY_MARGIN = 5000
"""For each ply of depth. A position whose guess is this far above the window is taken to stay there."""
_REDUCTIONS = np.array(
    [[math.log(1 + depth) * math.log(1 + place) / 1.5 for place in range(64)] for depth in range(32)], np.int64
)
"""[depth, place]: the plies by which a late move's search is shortened."""
_SCRATCH = np.dtype([("is_up_to_date", np.bool_), ("luck", np.uint64)], align=True)


class Layers(NamedTuple):
    """The network's weights, with its first layer padded to whole vectors."""

    rows: Array  # [mover, entry, unit]. The last entry is the bias.
    policy: Array  # [action, unit]
    policy_biases: Array
    value: Array  # [unit, value unit]. Three more rows hold the biases, the output's weights and the output's bias.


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
        "second.weight": (_LANES, width),
        "second.bias": (_LANES,),
        "value.weight": (1, _LANES),
        "value.bias": (1,),
    }
    if shapes != {name: array.shape for name, array in arrays.items()}:
        raise ValueError("the layers have the wrong sizes")

    by_mover = np.stack([arrays["shared"] + arrays["difference"], arrays["shared"] - arrays["difference"]])
    rows = np.concatenate([by_mover * arrays["input_scales"][:, None], arrays["biases"][:, None]], axis=1)
    second = vectors.padded(arrays["second.weight"], _LANES).T
    output_bias = vectors.padded(arrays["value.bias"], _LANES)
    value = np.vstack([second, arrays["second.bias"], arrays["value.weight"], output_bias])
    return Layers(
        rows=vectors.aligned(vectors.padded(rows, _LANES), np.float32),
        policy=vectors.aligned(vectors.padded(arrays["policy.weight"], _LANES), np.float32),
        policy_biases=arrays["policy.bias"].copy(),
        value=vectors.aligned(value, np.float32),
    )


class NnueFields(NamedTuple):
    game: BoardGame
    stack: StateStack
    layers: Layers
    observation: Array
    seen: Array  # [mover, entry]: the observation that the mover's accumulator stands for, padded to whole words
    accumulators: Array  # [mover, unit]. A third row has the present position's, after the ReLU.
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
        scratch["luck"] = zlib.crc32(layers.policy_biases)
        return cls(
            game=game,
            stack=StateStack.new(game, _MOST_PLIES),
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

    def outcome_key(self) -> int:
        return self.stack.outcome_key()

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
            store(self.accumulators[2], unit, larger(_load(accumulator, unit), _ZERO))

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

    def value(self) -> float:
        self.update_accumulator()
        features = self.accumulators[2]
        weights = self.layers.value
        width = len(features)
        # Four separate sums keep the processor from waiting for each product in turn.
        first = _load(weights, width * _LANES)
        second = third = fourth = first * _ZERO
        for unit in range(0, width, 4):
            first += _load(weights, unit * _LANES) * features[u64(unit)]
            second += _load(weights, (unit + 1) * _LANES) * features[u64(unit + 1)]
            third += _load(weights, (unit + 2) * _LANES) * features[u64(unit + 2)]
            fourth += _load(weights, (unit + 3) * _LANES) * features[u64(unit + 3)]
        hidden = larger(first + second + third + fourth, _ZERO)
        output = hidden * _load(weights, (width + 1) * _LANES) + _load(weights, (width + 2) * _LANES)
        return math.tanh(sum_of_lanes(output))

    def logit(self, move: int) -> float:
        self.update_accumulator()
        features = self.accumulators[2]
        weights = self.layers.policy[u64(move)]
        products = _load(features, 0) * _load(weights, 0)
        for unit in range(_LANES, len(features), _LANES):
            products += _load(features, unit) * _load(weights, unit)
        return sum_of_lanes(products) + self.layers.policy_biases[u64(move)]

    # For PUCT.

    def policy(self, edges: Array, is_root: bool) -> tuple[int, int]:
        self.update_accumulator()  # before the moves are listed, since it uses the same room
        count = self.legal_moves(self.numbers)
        for place in range(count):
            edges[place].action = self.numbers[place]
            edges[place].prior = self.logit(self.numbers[place])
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
        return i64(-_COST_OF_A_LOGIT * self.logit(move))

    def futile_score(self, beta: int, depth: int) -> int:
        if depth > _FUTILITY_DEPTH:
            return NO_SCORE
        at_least = self.score() - _FUTILITY_MARGIN * depth
        return at_least if at_least >= beta else NO_SCORE

    def reduction(self, depth: int, place: int, is_principal: bool) -> int:
        plies = _REDUCTIONS[min(depth, len(_REDUCTIONS) - 1), min(place, _REDUCTIONS.shape[1] - 1)]
        return max(plies - 1, 0) if is_principal else plies
