"""Guns, mirrors and the beam of the last shot."""

from itertools import pairwise

from PIL.Image import Image

from bonspiel.envs.canvas import BoardCanvas
from bonspiel.envs.compiling import Array
from bonspiel.envs.contract import ENDING, MOVER, Ending
from bonspiel.envs.duel.rules import AIMS, GUNS, STEPS, Duel

_COLOURS = ("#ff9f43", "#4db8ff")


def describe(game: Duel, state: Array) -> str:
    cells = list(game.cells(state))
    for (row, column), (next_row, _) in pairwise(game.last_beam(state)):
        if cells[4 * row + column] in ".-|":
            mark = "-" if row == next_row else "|"
            cells[4 * row + column] = mark if cells[4 * row + column] in (".", mark) else "+"
    return game.describe_grid("".join(cells), game.status(state))


def draw(game: Duel, state: Array) -> Image:
    canvas = BoardCanvas(game, game.status(state), "#0e131b")
    canvas.grid("#283244", 1.5)
    if beam := game.last_beam(state):
        points = [canvas.point(min(max(row + 0.5, 0), 4), min(max(column + 0.5, 0), 4)) for row, column in beam]
        colour = _COLOURS[1 - state[MOVER]]
        for shade, width in ((colour + "30", 18), (colour, 6), ("#ffffff", 2)):
            canvas.line(points, shade, width)
        if state[ENDING] in (Ending.HIT, Ending.OWN_HIT):
            for radius in (0.46, 0.39, 0.32):
                canvas.disc(points[-1], canvas.cell * radius, "#ff3b3060")
    for cell, piece in enumerate(game.cells(state)):
        if piece in "/\\":
            slant = 0.28 if piece == "/" else -0.28
            ends = canvas.centre(cell, -0.28, slant), canvas.centre(cell, 0.28, -slant)
            canvas.line(ends, "#66758c", 12, round_ends=True)
            canvas.line(ends, "#e8f1fb", 6, round_ends=True)
    for player, colour in enumerate(_COLOURS):
        cell, (down, right) = int(state[GUNS + player]), STEPS[state[AIMS + player]]
        canvas.line((canvas.centre(cell), canvas.centre(cell, 0.42 * down, 0.42 * right)), colour, 18)
        canvas.disc(canvas.centre(cell), canvas.cell * 0.24, colour)
        canvas.ring(canvas.centre(cell), canvas.cell * 0.14, "#0e131b", 4)
    return canvas.picture()
