"""The evaluator that any board game has. It knows only the rules, and keeps a state for each ply."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bonspiel.agents.search.evaluators.for_puct import PuctEvaluator
from bonspiel.agents.search.evaluators.for_pvs import GREATEST_GUESS, WIN, PvsEvaluator
from bonspiel.envs.core import ENDING, MOVER, RESULT, BoardGame, check_chance_is_declared, copy_state, sign_of
from bonspiel.envs.kernels import GOLDEN_RATIO, Array, Record, i64, u64
from bonspiel.envs.kernels.streams import scrambled
from bonspiel.envs.kernels.words import WORD_BYTES, word_at, word_count, zeros_with_a_spare_word

_TOP = np.dtype([("ply", np.uint64), ("has_drawn", np.bool_)], align=True)


class StackFields(NamedTuple):
    game: BoardGame
    states: Array  # [ply]
    key_masks: Array  # [word]: the bits of a state that tell positions apart
    chance: Array  # the stream that moves draw from
    top: Record  # the present ply, and whether any move has drawn from `chance`


class StateStack(PvsEvaluator, PuctEvaluator, StackFields):
    """In a game with luck, each `push` draws a new outcome."""

    game: BoardGame

    @classmethod
    def new(cls, game: BoardGame, most_plies: int, ignored: Sequence[int] = ()) -> "StateStack":
        """`ignored` are the entries of a state that do not tell positions apart."""
        start = game.start()
        return cls(
            game=game,
            states=zeros_with_a_spare_word((most_plies + 1, len(start)), start.dtype),
            key_masks=_key_masks(start, ignored),
            chance=np.zeros(1, np.uint64),
            top=np.zeros(1, _TOP)[0],
        )

    def check_chance_is_declared(self) -> None:
        check_chance_is_declared(self.game, has_drawn=self.top["has_drawn"])

    # Compiled.

    def reset(self, state: Array) -> None:
        self.top.ply = 0
        copy_state(state, self.states[0])

    def seed_luck(self, seed: int) -> None:
        """The outcomes to come depend only on this number and on the present position."""
        self.chance[0] = scrambled(self.position_key() + u64(seed))

    def push(self, move: int) -> int:
        before = self.states[self.top.ply]
        self.top.ply += u64(1)
        after = self.states[self.top.ply]
        copy_state(before, after)
        unused_luck = self.chance[0]
        self.game.play(after, move, self.chance)
        self.top.has_drawn |= self.chance[0] != unused_luck
        return 1 if after[MOVER] == before[MOVER] else -1

    def pop(self) -> None:
        self.top.ply -= u64(1)

    def mover(self) -> int:
        return i64(self.states[self.top.ply, MOVER])

    def is_over(self) -> bool:
        return self.states[self.top.ply, ENDING] != 0

    def result(self) -> int:
        return i64(self.states[self.top.ply, RESULT])

    def position_key(self) -> int:
        state = self.states[self.top.ply]
        key = GOLDEN_RATIO
        for word in range(len(self.key_masks)):
            key = scrambled(key ^ (word_at(state, word) & self.key_masks[word]))
        return key

    def key(self) -> tuple[int, int]:
        return self.position_key(), u64(0)

    def legal_moves(self, moves: Array) -> int:
        return self.game.legal_moves(self.states[self.top.ply], moves)

    def score(self) -> int:
        if self.is_over():
            return self.final_score()
        guess = i64(self.game.evaluate(self.states[self.top.ply]))
        return min(max(guess, -GREATEST_GUESS), GREATEST_GUESS)

    def final_score(self) -> int:
        return self.result() * sign_of(self.mover()) * (WIN - i64(self.top.ply))

    def ordering_cost(self, move: int, depth: int) -> int:
        """A move that wins comes first, and one that loses comes last."""
        player = i64(self.states[self.top.ply - u64(1), MOVER])
        return -self.result() * sign_of(player) * WIN


def _key_masks(start: Array, ignored: Sequence[int]) -> Array:
    masks = np.zeros(WORD_BYTES * word_count(start), np.uint8)
    by_entry = masks[: start.nbytes].reshape(len(start), -1)
    by_entry[:] = 0xFF
    by_entry[list(ignored)] = 0
    return masks.view(np.uint64)
