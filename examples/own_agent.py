"""A hand-written tic-tac-toe agent, in a match and an exam."""

import numpy as np

import bonspiel


def centre_then_corners(observation: np.ndarray, action_mask: np.ndarray) -> int:
    return next(cell for cell in (4, 0, 2, 6, 8, 1, 3, 5, 7) if action_mask[cell])


result = bonspiel.arena.match("tictactoe", centre_then_corners, "random", games=400)
print(f"Score against random play: {result.score:.2f}")
print(bonspiel.arena.exam("tictactoe", centre_then_corners).verdict())
