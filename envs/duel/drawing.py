"""Guns, mirrors and the beam of the last shot."""

from PIL.Image import Image

from bonspiel.envs.render.canvas import BoardCanvas, Point

_SIZE = 4
_PLAYER_COLOURS = ("#ff9f43", "#4db8ff")
_BOARD_COLOUR = "#0e131b"
_BARRELS = {"n": (-1, 0), "e": (0, 1), "s": (1, 0), "w": (0, -1)}


def draw(cells: str, caption: str, beam: list[tuple[int, int]], shooter: int, has_hit: bool) -> Image:
    canvas = BoardCanvas((_SIZE, _SIZE), caption, _BOARD_COLOUR)
    canvas.grid("#283244", 1.5)
    if beam:
        _draw_beam(canvas, beam, _PLAYER_COLOURS[shooter], has_hit)
    for cell, piece in enumerate(cells):
        if piece in "/\\":
            _draw_mirror(canvas, cell, piece)
    first_gun = next(cell for cell, piece in enumerate(cells) if piece.isupper())
    second_gun = next(cell for cell, piece in enumerate(cells) if piece.islower())
    _draw_gun(canvas, first_gun, cells[first_gun].lower(), _PLAYER_COLOURS[0])
    _draw_gun(canvas, second_gun, cells[second_gun], _PLAYER_COLOURS[1])
    return canvas.picture()


def _draw_beam(canvas: BoardCanvas, beam: list[tuple[int, int]], colour: str, has_hit: bool) -> None:
    points = [_beam_point(canvas, row, column) for row, column in beam]
    glow = colour + "30"
    canvas.line(points, glow, width=18)
    canvas.line(points, colour, width=6)
    canvas.line(points, "#ffffff", width=2)
    if has_hit:
        for radius in (0.46, 0.39, 0.32):
            canvas.disc(points[-1], canvas.cell * radius, "#ff3b3060")


def _beam_point(canvas: BoardCanvas, row: int, column: int) -> Point:
    """The middle of a cell, or the edge of the board for a place beyond it."""
    down = min(max(row + 0.5, 0), _SIZE)
    right = min(max(column + 0.5, 0), _SIZE)
    return canvas.point(down, right)


def _draw_mirror(canvas: BoardCanvas, cell: int, piece: str) -> None:
    slant = 0.28 if piece == "/" else -0.28
    ends = canvas.centre(cell, -0.28, slant), canvas.centre(cell, 0.28, -slant)
    canvas.line(ends, "#66758c", width=12, round_ends=True)
    canvas.line(ends, "#e8f1fb", width=6, round_ends=True)


def _draw_gun(canvas: BoardCanvas, cell: int, direction: str, colour: str) -> None:
    down, right = _BARRELS[direction]
    centre = canvas.centre(cell)
    muzzle = canvas.centre(cell, 0.42 * down, 0.42 * right)
    canvas.line((centre, muzzle), colour, width=18)
    canvas.disc(centre, canvas.cell * 0.24, colour)
    canvas.ring(centre, canvas.cell * 0.14, _BOARD_COLOUR, width=4)
