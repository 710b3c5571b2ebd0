"""The far end of the sheet as the thrower sees it, with the paths of the last shot and the scoreboard."""

import numpy as np
from PIL.Image import Image

from bonspiel.envs.core import ENDING, MOVER, Array, result_in_words
from bonspiel.envs.curling.entries import END, LAST_SHOT, SCORES, SHOT, first_thrower, last_first_thrower, sheet_of
from bonspiel.envs.curling.playback import film_last_shot
from bonspiel.envs.curling.rules import CurlingRules
from bonspiel.envs.curling.sheet import DC1, HALF_WIDTH, RADIUS, STONES, Physics, end_score
from bonspiel.envs.curling.words import score_in_words
from bonspiel.envs.render.canvas import FAINT_TEXT, Canvas, Point

_TEAM_COLOURS = ("#e0413a", "#f2b705")
_ICE_COLOUR = "#f6fafd"
_LINE_COLOUR = "#9aa7b5"
_HOG_LINE_COLOUR = "#c9504b"
_PANEL_COLOUR = "#2a3444"
_RINGS = ((1.0, "#3f7fd0a0"), (2 / 3, _ICE_COLOUR), (1 / 3, "#d9534fa0"), (1 / 12, _ICE_COLOUR))
"""The rings of the house from the outside in: each one's share of the house's radius, and its colour."""

# The picture, in pixels.
_WIDTH = 560
_HEIGHT = 672
_MARGIN = 16
_PANEL_HEIGHT = 104
_PANEL_SPACING = 116
# The part of the sheet that it shows, in metres beyond the tee.
_TOP = 2.5
_BOTTOM = -7.1
_PIXELS_PER_METRE = (_HEIGHT - 2 * _MARGIN) / (_TOP - _BOTTOM)
_STONE_RADIUS = RADIUS * _PIXELS_PER_METRE
_SHORTEST_PATH = 0.01
"""A stone that moved less than this many metres is drawn without a path."""

# The text rendering is a grid of characters. Lengths are in metres.
_TEXT_ROWS = 29
_TEXT_TOP = 2.1
_CHARACTER_HEIGHT = 0.3
_CHARACTER_WIDTH = 0.15
_TEE_ROW = 7
_TEE_COLUMN = 15


def on_show(game: CurlingRules, state: Array) -> tuple[Array, Array, list[str]]:
    """The frames of the last shot, the stones to show, and the lines of text that go with them.

    A finished end stays on show until the first stone of the next one is thrown.
    """
    fps = 200 if game.physics == DC1.number else 20  # a shot on dc1 takes about a tenth of the time
    shot = film_last_shot(game, state, "compiled", fps)
    frames = np.empty((0, STONES, 2)) if shot is None else shot.positions
    if state[LAST_SHOT] == STONES - 1:
        stones = frames[-1]
        news = [_result_of_end(game, state, stones)]
    else:
        stones = sheet_of(state)
        news = []
    return frames[:-1], stones, news + _status(game, state)


def _result_of_end(game: CurlingRules, state: Array, stones: Array) -> str:
    points = int(end_score(game.ice(), stones))
    if not points:
        return "Blank end"
    first = last_first_thrower(state)
    scorer = first if points > 0 else 1 - first
    return f"{game.side_names[scorer]} scores {abs(points)}"


def _status(game: CurlingRules, state: Array) -> list[str]:
    if state[ENDING]:
        return [result_in_words(state, game.side_names)]
    end = f"End {int(state[END]) + 1} of {game.ends}" if state[END] < game.ends else "Extra end"
    thrower = game.side_names[int(state[MOVER])]
    if game.is_placing(state):
        return [end, f"{thrower} places the stones"]
    return [end, f"{thrower} throws stone {int(state[SHOT]) - game.first_throw() + 1}"]


def _stones_in_play(stones: Array) -> list[int]:
    return np.flatnonzero(~np.isnan(stones[:, 0])).tolist()


def _owner(state: Array, stone: int) -> int:
    return (stone + last_first_thrower(state)) % 2


def describe(game: CurlingRules, state: Array) -> str:
    _, stones, news = on_show(game, state)
    grid = _empty_grid(game.ice())
    for stone in _stones_in_play(stones):
        x, y = stones[stone]
        row = round((_TEXT_TOP - y) / _CHARACTER_HEIGHT)
        column = _TEE_COLUMN + round(x / _CHARACTER_WIDTH)
        grid[row, column] = game.side_names[_owner(state, stone)][0]
    lines = [f"|{''.join(characters)}|" for characters in grid]
    lines.append(". ".join([score_in_words(game, state), *news]))
    return "\n".join(lines)


def _empty_grid(physics: Physics) -> Array:
    """Characters that show the house, the tee and the hog line."""
    across = np.arange(-_TEE_COLUMN, _TEE_COLUMN + 1) * _CHARACTER_WIDTH
    along = _TEXT_TOP - np.arange(_TEXT_ROWS) * _CHARACTER_HEIGHT
    x, y = np.meshgrid(across, along)
    grid = np.where(np.hypot(x, y) < physics.house, ".", " ")
    grid[_TEE_ROW, _TEE_COLUMN] = "+"
    grid[-1] = "-"
    return grid


def _pixel(x: float, y: float) -> Point:
    return _MARGIN + (x + HALF_WIDTH) * _PIXELS_PER_METRE, _MARGIN + (_TOP - y) * _PIXELS_PER_METRE


def draw(game: CurlingRules, state: Array) -> Image:
    frames, stones, news = on_show(game, state)
    canvas = Canvas(_WIDTH, _HEIGHT)
    _draw_ice(canvas, game.ice())
    _draw_paths(canvas, state, frames)
    for stone in _stones_in_play(stones):
        _draw_stone(canvas, _pixel(*stones[stone]), _STONE_RADIUS, _TEAM_COLOURS[_owner(state, stone)])
    _draw_scoreboard(canvas, game, state, news)
    return canvas.picture()


def _draw_ice(canvas: Canvas, physics: Physics) -> None:
    canvas.rectangle(_pixel(-HALF_WIDTH, _TOP), _pixel(HALF_WIDTH, _BOTTOM), _ICE_COLOUR, rounding=8)
    for share, colour in _RINGS:
        canvas.disc(_pixel(0, 0), share * physics.house * _PIXELS_PER_METRE, colour)
    centre_line = [_pixel(0, _TOP), _pixel(0, _BOTTOM)]
    canvas.line(centre_line, _LINE_COLOUR, width=1)
    canvas.line(_line_across(physics.house), _LINE_COLOUR, width=1)
    canvas.line(_line_across(0), _LINE_COLOUR, width=1)
    canvas.line(_line_across(-physics.hog_line), _HOG_LINE_COLOUR, width=5)


def _line_across(y: float) -> list[Point]:
    return [_pixel(-HALF_WIDTH, y), _pixel(HALF_WIDTH, y)]


def _draw_paths(canvas: Canvas, state: Array, frames: Array) -> None:
    """Trace each stone that moved in the last shot. A ring marks where a struck stone lay before."""
    for stone in range(STONES):
        is_visible = frames[:, stone, 1] > _BOTTOM
        path = frames[is_visible, stone]
        has_moved = len(path) > 1 and np.ptp(path, axis=0).max() > _SHORTEST_PATH
        if not has_moved:
            continue
        colour = _TEAM_COLOURS[_owner(state, stone)]
        canvas.line([_pixel(x, y) for x, y in path], colour, width=2)
        if stone != state[LAST_SHOT]:
            canvas.ring(_pixel(*path[0]), _STONE_RADIUS, colour, width=1.5)


def _draw_stone(canvas: Canvas, centre: Point, radius: float, colour: str) -> None:
    canvas.disc(centre, radius, "#4b525c")
    canvas.disc(centre, 0.88 * radius, "#a4abb4")
    canvas.disc(centre, 0.62 * radius, colour)


def _draw_scoreboard(canvas: Canvas, game: CurlingRules, state: Array, news: list[str]) -> None:
    edge_of_ice, _ = _pixel(HALF_WIDTH, 0)
    left = edge_of_ice + _MARGIN
    for side in range(2):
        _draw_panel(canvas, game, state, side, left)
    for number, line in enumerate(news):
        y = _MARGIN + 256 + 30 * number
        canvas.text((left + 4, y), line, size=17, anchor="lm")


def _draw_panel(canvas: Canvas, game: CurlingRules, state: Array, side: int, left: float) -> None:
    """Show one team's name and score, whether it has the hammer, and the stones that it has yet to throw."""
    top = _MARGIN + _PANEL_SPACING * side
    right = _WIDTH - _MARGIN
    colour = _TEAM_COLOURS[side]
    score = int(state[SCORES + side])
    canvas.rectangle((left, top), (right, top + _PANEL_HEIGHT), _PANEL_COLOUR, rounding=8)
    canvas.text((left + 14, top + 28), game.side_names[side], size=22, colour=colour, anchor="lm")
    canvas.text((right - 14, top + 34), str(score), size=40, anchor="rm")
    if state[ENDING]:
        return
    has_hammer = side != first_thrower(state)
    if has_hammer:
        canvas.text((left + 14, top + 54), "hammer", size=14, colour=FAINT_TEXT, anchor="lm")
    own_stones = range(1 if has_hammer else 0, STONES, 2)
    waiting = sum(stone >= max(state[SHOT], game.first_throw()) for stone in own_stones)
    for place in range(waiting):
        _draw_stone(canvas, (left + 22 + 21.5 * place, top + 83), 9, colour)
