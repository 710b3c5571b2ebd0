"""Guns, mirrors and the beam of the last shot."""

from itertools import pairwise

from PIL.Image import Image

from bonspiel.envs.canvas import BoardCanvas
from bonspiel.envs.compiling import Array
from bonspiel.envs.contract import ENDING, LAST_MOVE, MOVER, Ending
from bonspiel.envs.duel.rules import AIMS, GUNS, PLIES_LEFT, STEPS, Duel

_COLOURS = ("#ff9f43", "#4db8ff")


def _last_beam(game: Duel, state: Array) -> list[tuple[int, int]]:
    return game.beam(state, 1 - state[MOVER]) if state[LAST_MOVE] >= 0 else []


def _caption(game: Duel, state: Array) -> str:
    return game.status(state) + ("" if state[ENDING] else f", {state[PLIES_LEFT]} plies left")


def describe(game: Duel, state: Array) -> str:
    cells = list(game.cells(state))
    for (row, column), (next_row, _) in pairwise(_last_beam(game, state)):
        if cells[4 * row + column] in ".-|":
            mark = "-" if row == next_row else "|"
            cells[4 * row + column] = mark if cells[4 * row + column] in (".", mark) else "+"
    return game.describe_grid("".join(cells), _caption(game, state))


def draw(game: Duel, state: Array) -> Image:
    canvas = BoardCanvas(game, _caption(game, state), "#0e131b")
    canvas.grid("#283244", 1.5)
    if beam := _last_beam(game, state):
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
