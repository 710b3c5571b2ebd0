"""Guns, mirrors and the beam of the last shot."""

from PIL.Image import Image

from bonspiel.envs.render.canvas import BoardCanvas

_COLOURS = ("#ff9f43", "#4db8ff")
_BARRELS = {"n": (-1, 0), "e": (0, 1), "s": (1, 0), "w": (0, -1)}


def draw(cells: str, caption: str, beam: list[tuple[int, int]], shooter: int, has_hit: bool) -> Image:
    canvas = BoardCanvas((4, 4), caption, "#0e131b")
    canvas.grid("#283244", 1.5)
    if beam:
        points = [canvas.point(min(max(row + 0.5, 0), 4), min(max(column + 0.5, 0), 4)) for row, column in beam]
        for shade, width in ((_COLOURS[shooter] + "30", 18), (_COLOURS[shooter], 6), ("#ffffff", 2)):
            canvas.line(points, shade, width)
        for radius in (0.46, 0.39, 0.32) if has_hit else ():
            canvas.disc(points[-1], canvas.cell * radius, "#ff3b3060")
    for cell, piece in enumerate(cells):
        if piece in "/\\":
            slant = 0.28 if piece == "/" else -0.28
            ends = canvas.centre(cell, -0.28, slant), canvas.centre(cell, 0.28, -slant)
            canvas.line(ends, "#66758c", 12, round_ends=True)
            canvas.line(ends, "#e8f1fb", 6, round_ends=True)
    for is_own, colour in zip((str.isupper, str.islower), _COLOURS, strict=True):
        cell = next(cell for cell, piece in enumerate(cells) if is_own(piece))
        down, right = _BARRELS[cells[cell].lower()]
        canvas.line((canvas.centre(cell), canvas.centre(cell, 0.42 * down, 0.42 * right)), colour, 18)
        canvas.disc(canvas.centre(cell), canvas.cell * 0.24, colour)
        canvas.ring(canvas.centre(cell), canvas.cell * 0.14, "#0e131b", 4)
    return canvas.picture()
