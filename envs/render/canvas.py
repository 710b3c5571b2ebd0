"""Smooth shapes on a picture, and the frame that all boards share."""

import string
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

Point = tuple[float, float]

BACKGROUND = "#1d2430"
TEXT = "#eef1f5"
FAINT_TEXT = "#93a0b4"
ACCENT = "#ff5a4d"
STONE_COLOURS = {"X": ("#16181d", "#3a3f4a"), "O": ("#f7f5ef", "#b9b6ad")}
"""The colours of each side's face and rim."""
_SHADOW = "#00000050"
_OVERSAMPLING = 3
"""A picture is drawn this many times too large."""


class Canvas:
    """Drawn large and then shrunk, since Pillow does not smooth edges. Lengths are in pixels of the result."""

    def __init__(self, width: int, height: int) -> None:
        self._image = Image.new("RGB", (width * _OVERSAMPLING, height * _OVERSAMPLING), BACKGROUND)
        self._pen = ImageDraw.Draw(self._image, "RGBA")

    def rectangle(self, corner: Point, opposite: Point, colour: str, rounding: float = 0) -> None:
        corners = [_large(corner), _large(opposite)]
        self._pen.rounded_rectangle(corners, radius=rounding * _OVERSAMPLING, fill=colour)

    def disc(self, centre: Point, radius: float, colour: str) -> None:
        self._pen.circle(_large(centre), radius * _OVERSAMPLING, fill=colour)

    def ring(self, centre: Point, radius: float, colour: str, width: float) -> None:
        self._pen.circle(_large(centre), radius * _OVERSAMPLING, outline=colour, width=round(width * _OVERSAMPLING))

    def line(self, points: Sequence[Point], colour: str, width: float, round_ends: bool = False) -> None:
        large_points = [_large(point) for point in points]
        self._pen.line(large_points, fill=colour, width=round(width * _OVERSAMPLING), joint="curve")
        if round_ends:
            self.disc(points[0], width / 2, colour)
            self.disc(points[-1], width / 2, colour)

    def text(self, at: Point, text: str, size: float, colour: str = TEXT, anchor: str = "mm") -> None:
        font = ImageFont.load_default(size * _OVERSAMPLING)
        self._pen.text(_large(at), text, fill=colour, font=font, anchor=anchor)

    def picture(self) -> Image.Image:
        return self._image.reduce(_OVERSAMPLING)


def _large(point: Point) -> Point:
    x, y = point
    return x * _OVERSAMPLING, y * _OVERSAMPLING


def picture_of_text(text: str) -> Image.Image:
    """Each character has a cell of its own, so that a board that is drawn in text keeps its columns."""
    lines = text.splitlines()
    canvas = Canvas(BoardCanvas.WIDTH, BoardCanvas.HEIGHT)
    cell = BoardCanvas.WIDTH / (max(len(lines), *map(len, lines)) + 1)
    for row, line in enumerate(lines, 1):
        for column, character in enumerate(line, 1):
            canvas.text((column * cell, row * cell), character, size=max(cell, 1))
    return canvas.picture()


class BoardCanvas(Canvas):
    """An empty board with coordinates and a caption."""

    WIDTH = 512
    HEIGHT = 544
    MARGIN = 36

    def __init__(self, shape: tuple[int, int], caption: str, colour: str) -> None:
        super().__init__(self.WIDTH, self.HEIGHT)
        self.rows, self.columns = shape
        self.cell = (self.WIDTH - 2 * self.MARGIN) / max(self.rows, self.columns)
        self.rectangle(self.point(0, 0), self.point(self.rows, self.columns), colour, rounding=8)
        self._coordinates()
        self.text((self.WIDTH / 2, self.HEIGHT - 34), caption, size=20)

    def _coordinates(self) -> None:
        size = min(15, self.cell * 0.55)
        for column in range(self.columns):
            x, _ = self.point(0, column + 0.5)
            self.text((x, self.MARGIN / 2), string.ascii_lowercase[column], size, FAINT_TEXT)
        for row in range(self.rows):
            _, y = self.point(row + 0.5, 0)
            self.text((self.MARGIN / 2, y), str(row + 1), size, FAINT_TEXT)

    def point(self, row: float, column: float) -> Point:
        return self.MARGIN + column * self.cell, self.MARGIN + row * self.cell

    def centre(self, cell: int, down: float = 0, right: float = 0) -> Point:
        """The middle of a cell, moved by fractions of a cell."""
        row, column = divmod(cell, self.columns)
        return self.point(row + 0.5 + down, column + 0.5 + right)

    def grid(self, colour: str, width: float, through_centres: bool = False) -> None:
        """Draw the lines between the cells, or those through their centres as on a Go board."""
        inset = 0.5 if through_centres else 0
        first = 0 if through_centres else 1
        for row in range(first, self.rows):
            left = self.point(row + inset, inset)
            right = self.point(row + inset, self.columns - inset)
            self.line([left, right], colour, width)
        for column in range(first, self.columns):
            top = self.point(inset, column + inset)
            bottom = self.point(self.rows - inset, column + inset)
            self.line([top, bottom], colour, width)

    def stones(self, cells: str, last: int | None) -> None:
        """Draw a stone on each cell that is not empty, and mark the cell of the last move."""
        for cell, side in enumerate(cells):
            if side != "-":
                self._stone(cell, side)
        if last is not None:
            self.disc(self.centre(last), self.cell * 0.1, ACCENT)

    def _stone(self, cell: int, side: str) -> None:
        face, rim = STONE_COLOURS.get(side, STONE_COLOURS["X"])
        radius = self.cell * 0.42
        self.disc(self.centre(cell, down=0.04, right=0.03), radius, _SHADOW)
        self.disc(self.centre(cell), radius, rim)
        self.disc(self.centre(cell, down=-0.01, right=-0.01), self.cell * 0.39, face)
