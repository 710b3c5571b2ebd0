"""The evaluator that any board game has. It knows only the rules, and keeps a state for each ply."""

from typing import NamedTuple

import numpy as np

from bonspiel.agents.search.evaluators.for_puct import PuctEvaluator
from bonspiel.agents.search.evaluators.for_pvs import GREATEST_GUESS, WIN, PvsEvaluator
from bonspiel.envs.core import ENDING, MOVER, RESULT, BoardGame, check_chance_is_declared, copy_state, sign_of
from bonspiel.envs.kernels import GOLDEN_RATIO, Array, Record, i64, jit, u64

_TOP = np.dtype([("ply", np.uint64), ("has_drawn", np.bool_)], align=True)


class StackFields(NamedTuple):
    game: BoardGame
    states: Array  # [ply]
    seeds: Array  # [ply]: of the luck of the move that led there. The first is the whole search's.
    chance: Array  # the stream that a move draws from
    top: Record  # the present ply, and whether any move has drawn from `chance`


class StateStack(PvsEvaluator, PuctEvaluator, StackFields):
    """In a game with luck, the same line always has the same outcomes, until `change_luck`."""

    game: BoardGame

    @classmethod
    def new(cls, game: BoardGame, most_plies: int) -> "StateStack":
        start = game.start()
        return cls(
            game=game,
            states=np.empty((most_plies + 1, len(start)), start.dtype),
            seeds=np.zeros(most_plies + 1, np.uint64),
            chance=np.zeros(1, np.uint64),
            top=np.zeros(1, _TOP)[0],
        )

    def change_luck(self, seed: int) -> None:
        self.seeds[0] = seed

    def check_chance_is_declared(self) -> None:
        check_chance_is_declared(self.game, has_drawn=self.top["has_drawn"])

    # Compiled.

    def reset(self, state: Array) -> None:
        self.top.ply = 0
        copy_state(state, self.states[0])

    def push(self, move: int) -> int:
        before = self.states[self.top.ply]
        seed = _mixed(_mixed(self.seeds[self.top.ply], 1), move)
        self.top.ply += u64(1)
        self.seeds[self.top.ply] = seed
        self.chance[0] = seed
        after = self.states[self.top.ply]
        copy_state(before, after)
        self.game.play(after, move, self.chance)
        self.top.has_drawn |= self.chance[0] != seed
        return 1 if after[MOVER] == before[MOVER] else -1

    def pop(self) -> None:
        self.top.ply -= u64(1)

    def mover(self) -> int:
        return i64(self.states[self.top.ply, MOVER])

    def is_over(self) -> bool:
        return self.states[self.top.ply, ENDING] != 0

    def result(self) -> int:
        return i64(self.states[self.top.ply, RESULT])

    def key(self) -> tuple[int, int]:
        key = GOLDEN_RATIO
        for number in self.states[self.top.ply]:
            key = _mixed(key, number)
        return key, u64(0)

    def legal_moves(self, moves: Array) -> int:
        return self.game.legal_moves(self.states[self.top.ply], moves)

    def score(self) -> int:
        if self.is_over():
            return self.result() * sign_of(self.mover()) * (WIN - i64(self.top.ply))
        guess = i64(self.game.evaluate(self.states[self.top.ply]))
        return min(max(guess, -GREATEST_GUESS), GREATEST_GUESS)

    def ordering_cost(self, move: int, depth: int) -> int:
        """A move that wins comes first, and one that loses comes last."""
        player = i64(self.states[self.top.ply - u64(1), MOVER])
        return -self.result() * sign_of(player) * WIN


@jit
def _mixed(key: int, number: int) -> int:
    return (key ^ (key >> u64(29)) ^ u64(number)) * GOLDEN_RATIO
