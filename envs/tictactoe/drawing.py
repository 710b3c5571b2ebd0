"""Noughts and crosses."""

from PIL.Image import Image

from bonspiel.envs.canvas import BoardCanvas
from bonspiel.envs.compiling import Array
from bonspiel.envs.lines import LineGame


def draw(game: LineGame, state: Array) -> Image:
    canvas = BoardCanvas(game, game.status(state), "#f4f1ea")
    for cell in game.winning_cells(state):
        canvas.rectangle(canvas.centre(cell, -0.45, -0.45), canvas.centre(cell, 0.45, 0.45), "#ffe08a", 10)
    canvas.grid("#c4bdac", 4)
    for cell, side in enumerate(game.cells(state)):
        if side == "O":
            canvas.ring(canvas.centre(cell), canvas.cell * 0.32, "#2f7fd1", 16)
        elif side == "X":
            for slant in (-0.24, 0.24):
                ends = canvas.centre(cell, -0.24, slant), canvas.centre(cell, 0.24, -slant)
                canvas.line(ends, "#e0503f", 16, round_ends=True)
    return canvas.picture()
