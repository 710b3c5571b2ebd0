"""Tabular Monte Carlo for tic-tac-toe: each side's table keeps the mean return of every board and move."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bonspiel.agents import Weights
from bonspiel.agents.games.tictactoe.q_table import TABLE_SHAPE, WIN_REWARD, board_number
from bonspiel.envs.core import ENDING, MOVER, RESULT, Amount, Count, Share, copy_state, sign_of
from bonspiel.envs.kernels import Array, Purpose, check_interrupt, jit, kernel, new_streams, random_below, reseed
from bonspiel.envs.tictactoe.rules import TicTacToe
from bonspiel.recipes import RunSettings, Trainer
from bonspiel.recipes.run.script import run_as_script
from bonspiel.recipes.run.trainer import Metrics
from bonspiel.storage.checkpoint import Tree

_GAMES_BETWEEN_CHECKS = 2**16
_CELLS = 9
# A row of `visited` has these columns.
_BOARD = 0
_MOVE = 1
_BLOCKED = 2


@dataclass(frozen=True)
class Settings(RunSettings):
    games: Count = 50_000
    """In one iteration."""
    discount: Share = 0.9
    block_bonus: Amount = 0.0
    """Paid for a move that stops the other side from winning next turn. A win pays 100."""
    improve: bool = True
    """Play the table's best moves after a random start. Otherwise both sides play at random throughout."""
    memory: Share = 0.25
    """The weight that earlier returns keep at each iteration. Below 1, those of a worse policy fade."""


_QUICK = Settings(
    iterations=20,
    yardsticks=("random", "perfect"),
    evaluation_seconds=0,
)

_PAPER = dict(
    improve=False,
    memory=1,
    block_bonus=5,
)

_SMOKE = dict(
    iterations=2,
    games=1000,
)


class MonteCarlo(Trainer[TicTacToe, Settings]):
    game_class = TicTacToe
    defaults = _QUICK
    presets = {"paper": _PAPER, "smoke": _SMOKE}
    plots = ("changed_moves", "boards_seen")

    def __init__(self, game: TicTacToe, settings: Settings) -> None:
        super().__init__(game, settings)
        self.sums = np.zeros(TABLE_SHAPE)
        self.counts = np.zeros(TABLE_SHAPE)
        self.frames = 0
        self.streams = new_streams(1)
        reseed(self.streams, [settings.seed], Purpose.CHOICE)

    def iterate(self, progress: float) -> Metrics:
        settings = self.settings
        before = self._means().argmax(axis=2)
        self.sums *= settings.memory
        self.counts *= settings.memory
        job = _Job(settings.games, settings.improve, settings.discount, settings.block_bonus, self.game.start())
        state = self.game.start()
        visited = np.empty((_CELLS + 1, 3), int)
        self.frames += _play_games(self.game, job, self.sums, self.counts, self.streams[0], state, visited)
        return {
            "frames": self.frames,
            "changed_moves": int((self._means().argmax(axis=2) != before).sum()),
            "boards_seen": int(self.counts.any(axis=2).sum()),
        }

    def _means(self) -> Array:
        return np.divide(self.sums, self.counts, out=np.zeros(TABLE_SHAPE), where=self.counts > 0)

    def weights(self) -> Weights:
        return Weights(self.game, {"kind": "table"}, {"values": self._means().astype(np.float32)})

    def state(self) -> Tree:
        return self.sums, self.counts, self.streams, self.frames

    def restore(self, state: Tree) -> None:
        self.sums, self.counts, self.streams, self.frames = state


class _Job(NamedTuple):
    games: int
    improve: bool
    discount: float
    block_bonus: float
    start: Array


@kernel
def _play_games(
    game: TicTacToe, job: _Job, sums: Array, counts: Array, stream: Array, state: Array, visited: Array
) -> int:
    """Returns the moves played.

    `visited` has a row for each ply, of board, move and whether it blocked, and one more for the next move.
    """
    frames = 0
    games, improve, discount, block_bonus, start = job
    next_move = visited[_CELLS]
    for number in range(games):
        if number % _GAMES_BETWEEN_CHECKS == 0:
            check_interrupt()
        copy_state(start, state)
        random_plies = random_below(stream, _CELLS) + 1 if improve else _CELLS
        plies = 0
        while not state[ENDING]:
            mover = state[MOVER]
            board = board_number(state)
            if plies < random_plies:
                game.random_move(state, stream, next_move, 0)
            else:
                next_move[0] = _best_move(game, state, sums[mover, board], counts[mover, board])
            opponents_mark = 2 - mover
            visited[plies, _BOARD] = board
            visited[plies, _MOVE] = next_move[0]
            visited[plies, _BLOCKED] = game.makes_line(state, next_move[0], opponents_mark)
            game.play(state, next_move[0], stream)
            plies += 1
        frames += plies

        # A return tells of the table's own policy only if no random move came after.
        first_credited = min(random_plies, plies) - 1 if improve else 0
        for player in range(2):
            gain = WIN_REWARD * state[RESULT] * sign_of(player)
            for ply in range(plies - 1, first_credited - 1, -1):
                if ply % 2 == player:
                    gain += block_bonus * visited[ply, _BLOCKED]  # which is 0 or 1
                    sums[player, visited[ply, _BOARD], visited[ply, _MOVE]] += gain
                    counts[player, visited[ply, _BOARD], visited[ply, _MOVE]] += 1
                    gain *= discount
    return frames


@jit
def _best_move(game: TicTacToe, state: Array, sums: Array, counts: Array) -> int:
    best = -1
    best_mean = -np.inf
    for action in range(_CELLS):
        mean = sums[action] / counts[action] if counts[action] else 0.0
        if game.is_legal(state, action) and mean > best_mean:
            best = action
            best_mean = mean
    return best


if __name__ == "__main__":
    run_as_script("monte-carlo")
