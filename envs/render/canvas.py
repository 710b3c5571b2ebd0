"""Smooth shapes on a picture, and the frame that all boards share."""

import string
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

Point = tuple[float, float]

BACKGROUND, TEXT, FAINT_TEXT, ACCENT = "#1d2430", "#eef1f5", "#93a0b4", "#ff5a4d"
STONE_COLOURS = {"X": ("#16181d", "#3a3f4a"), "O": ("#f7f5ef", "#b9b6ad")}  # face and rim
_OVERSAMPLING = 3


class Canvas:
    """Drawn large and then shrunk, since Pillow does not smooth edges. Lengths are in pixels of the result."""

    def __init__(self, width: int, height: int) -> None:
        self._image = Image.new("RGB", (width * _OVERSAMPLING, height * _OVERSAMPLING), BACKGROUND)
        self._pen = ImageDraw.Draw(self._image, "RGBA")

    def rectangle(self, corner: Point, opposite: Point, colour: str, rounding: float = 0) -> None:
        self._pen.rounded_rectangle([_large(corner), _large(opposite)], rounding * _OVERSAMPLING, colour)

    def disc(self, centre: Point, radius: float, colour: str) -> None:
        self._pen.circle(_large(centre), radius * _OVERSAMPLING, colour)

    def ring(self, centre: Point, radius: float, colour: str, width: float) -> None:
        self._pen.circle(_large(centre), radius * _OVERSAMPLING, None, colour, round(width * _OVERSAMPLING))

    def line(self, points: Sequence[Point], colour: str, width: float, round_ends: bool = False) -> None:
        self._pen.line([_large(point) for point in points], colour, round(width * _OVERSAMPLING), "curve")
        if round_ends:
            self.disc(points[0], width / 2, colour)
            self.disc(points[-1], width / 2, colour)

    def text(self, at: Point, text: str, size: float, colour: str = TEXT, anchor: str = "mm") -> None:
        self._pen.text(_large(at), text, colour, ImageFont.load_default(size * _OVERSAMPLING), anchor)

    def picture(self) -> Image.Image:
        return self._image.reduce(_OVERSAMPLING)


def _large(point: Point) -> Point:
    return point[0] * _OVERSAMPLING, point[1] * _OVERSAMPLING


class BoardCanvas(Canvas):
    """An empty board with coordinates and a caption."""

    WIDTH, HEIGHT, MARGIN = 512, 544, 36

    def __init__(self, shape: tuple[int, int], caption: str, colour: str) -> None:
        super().__init__(self.WIDTH, self.HEIGHT)
        self.rows, self.columns = shape
        self.cell = (self.WIDTH - 2 * self.MARGIN) / max(self.rows, self.columns)
        self.rectangle(self.point(0, 0), self.point(self.rows, self.columns), colour, 8)
        size = min(15, self.cell * 0.55)
        for column in range(self.columns):
            x, _ = self.point(0, column + 0.5)
            self.text((x, self.MARGIN / 2), string.ascii_lowercase[column], size, FAINT_TEXT)
        for row in range(self.rows):
            self.text((self.MARGIN / 2, self.point(row + 0.5, 0)[1]), str(row + 1), size, FAINT_TEXT)
        self.text((self.WIDTH / 2, self.HEIGHT - 34), caption, 20)

    def point(self, row: float, column: float) -> Point:
        return self.MARGIN + column * self.cell, self.MARGIN + row * self.cell

    def centre(self, cell: int, down: float = 0, right: float = 0) -> Point:
        """The middle of a cell, moved by fractions of a cell."""
        row, column = divmod(cell, self.columns)
        return self.point(row + 0.5 + down, column + 0.5 + right)

    def grid(self, colour: str, width: float, through_centres: bool = False) -> None:
        inset = 0.5 if through_centres else 0
        for row in range(not through_centres, self.rows):
            ends = self.point(row + inset, inset), self.point(row + inset, self.columns - inset)
            self.line(ends, colour, width)
        for column in range(not through_centres, self.columns):
            ends = self.point(inset, column + inset), self.point(self.rows - inset, column + inset)
            self.line(ends, colour, width)

    def stones(self, cells: str, last: int | None) -> None:
        for cell, side in enumerate(cells):
            if side != "-":
                face, rim = STONE_COLOURS.get(side, STONE_COLOURS["X"])
                self.disc(self.centre(cell, 0.04, 0.03), self.cell * 0.42, "#00000050")
                self.disc(self.centre(cell), self.cell * 0.42, rim)
                self.disc(self.centre(cell, -0.01, -0.01), self.cell * 0.39, face)
        if last is not None:
            self.disc(self.centre(last), self.cell * 0.1, ACCENT)
