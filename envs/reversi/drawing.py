"""Discs on green baize, with the legal moves marked."""

import numpy as np
from PIL.Image import Image

from bonspiel.envs.board import BoardGame
from bonspiel.envs.canvas import BoardCanvas
from bonspiel.envs.compiling import Array
from bonspiel.envs.games import Games


def draw(game: BoardGame, state: Array) -> Image:
    canvas = BoardCanvas(game, game.status(state), "#2c8a5a")
    canvas.grid("#1d6540", 1.5)
    games = Games.holding(game, state[None])
    _, masks = games.observe(games.rows, games.movers(games.rows))
    for cell in np.flatnonzero(masks[0, :-1]):
        canvas.disc(canvas.centre(int(cell)), canvas.cell * 0.09, "#00000048")
    canvas.stones(game, state)
    return canvas.picture()
