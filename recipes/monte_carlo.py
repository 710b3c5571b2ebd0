"""Tabular Monte Carlo for tic-tac-toe: each side's table keeps the mean return of every board and move."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bonspiel.agents import Weights
from bonspiel.agents.games.tictactoe.q_table import TABLE_SHAPE, WIN_REWARD, board_number
from bonspiel.envs.core import ENDING, MOVER, RESULT, Amount, Count, Share, copy_state, sign_of
from bonspiel.envs.kernels import Array, Purpose, below, check_interrupt, jit, kernel, new_streams, reseed
from bonspiel.envs.tictactoe.rules import TicTacToe
from bonspiel.recipes import RunSettings, Trainer
from bonspiel.recipes.run.command import main
from bonspiel.recipes.run.trainer import Metrics

_GAMES_BETWEEN_CHECKS = 2**16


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


class MonteCarlo(Trainer):
    game_class = TicTacToe
    defaults = Settings(iterations=20, yardsticks=("random", "perfect"), evaluation_seconds=0)
    presets = {"paper": dict(improve=False, memory=1, block_bonus=5), "smoke": dict(iterations=2, games=1000)}
    plots = ("changed_moves", "boards_seen")

    def __init__(self, game: TicTacToe, settings: Settings) -> None:
        super().__init__(game, settings)
        self.sums, self.counts = np.zeros(TABLE_SHAPE), np.zeros(TABLE_SHAPE)
        self.streams, self.frames = new_streams(1), 0
        reseed(self.streams, [settings.seed], Purpose.CHOICE)

    def iterate(self, progress: float) -> Metrics:
        settings, before = self.settings, self._means().argmax(axis=2)
        self.sums *= settings.memory
        self.counts *= settings.memory
        job = _Job(settings.games, settings.improve, settings.discount, settings.block_bonus, self.game.start())
        scratch = self.game.start(), np.empty((10, 3), int)
        moves = _play_games(self.game, job, self.sums, self.counts, self.streams[0], *scratch)
        self.frames += moves
        return {
            "frames": self.frames,
            "changed_moves": int((self._means().argmax(axis=2) != before).sum()),
            "boards_seen": int(self.counts.any(axis=2).sum()),
        }

    def _means(self) -> Array:
        return np.divide(self.sums, self.counts, out=np.zeros(TABLE_SHAPE), where=self.counts > 0)

    def weights(self) -> Weights:
        return Weights(self.game, {"kind": "table"}, {"values": self._means().astype(np.float32)})

    def state(self) -> Any:
        return self.sums, self.counts, self.streams, self.frames

    def restore(self, state: Any) -> None:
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
    (games, improve, discount, block_bonus, start), moves = job, visited[9]
    for number in range(games):
        if number % _GAMES_BETWEEN_CHECKS == 0:
            check_interrupt()
        copy_state(start, state)
        random_plies, plies = below(stream, 9) + 1 if improve else 9, 0
        while not state[ENDING]:
            mover, board = state[MOVER], board_number(state)
            if plies < random_plies:
                game.random_move(state, stream, moves, 0)
            else:
                moves[0] = _best_move(game, state, sums[mover, board], counts[mover, board])
            blocks = game.makes_line(state, moves[0], 2 - mover)
            visited[plies, 0], visited[plies, 1], visited[plies, 2] = board, moves[0], blocks
            game.play(state, moves[0], stream)
            plies += 1
        frames += plies

        # A return tells of the table's own policy only if no random move came after.
        first_credited = min(random_plies, plies) - 1 if improve else 0
        for player in range(2):
            gain = WIN_REWARD * state[RESULT] * sign_of(player)
            for ply in range(plies - 1, first_credited - 1, -1):
                if ply % 2 == player:
                    gain += block_bonus * visited[ply, 2]
                    sums[player, visited[ply, 0], visited[ply, 1]] += gain
                    counts[player, visited[ply, 0], visited[ply, 1]] += 1
                    gain *= discount
    return frames


@jit
def _best_move(game: TicTacToe, state: Array, sums: Array, counts: Array) -> int:
    best, best_mean = -1, -np.inf
    for action in range(9):
        mean = sums[action] / counts[action] if counts[action] else 0.0
        if game.is_legal(state, action) and mean > best_mean:
            best, best_mean = action, mean
    return best


if __name__ == "__main__":
    main("monte-carlo")
