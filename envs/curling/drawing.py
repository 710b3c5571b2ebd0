"""The far end of the sheet as the thrower sees it, with the paths of the last shot and the scoreboard."""

import numpy as np
from PIL.Image import Image

from bonspiel.envs.core import ENDING, MOVER, Array, winner_of
from bonspiel.envs.curling.playback import film_last_shot
from bonspiel.envs.curling.rules import END, LAST_SHOT, SCORES, SHOT, CurlingRules, last_first_thrower, sheet_of
from bonspiel.envs.curling.sheet import HALF_WIDTH, RADIUS, STONES, end_score
from bonspiel.envs.render.canvas import FAINT_TEXT, TEXT, Canvas, Point

_COLOURS = ("#e0413a", "#f2b705")
_WIDTH, _HEIGHT, _MARGIN = 560, 672, 16
_TOP, _BOTTOM = 2.5, -7.1  # metres from the tee
_SCALE = (_HEIGHT - 2 * _MARGIN) / (_TOP - _BOTTOM)
_RINGS = ((1.0, "#3f7fd0"), (2 / 3, "#f6fafd"), (1 / 3, "#d9534f"), (1 / 12, "#f6fafd"))


def on_show(game: CurlingRules, state: Array) -> tuple[Array, Array, list[str]]:
    """The frames of the last shot, the stones and the news. An end stays up until the next one's first stone."""
    shot = film_last_shot(game, state, "compiled", fps=200 if game.physics == 0 else 20)
    frames = np.empty((0, STONES, 2)) if shot is None else shot.positions
    stones, news = sheet_of(state), []
    if state[LAST_SHOT] == STONES - 1:
        stones = frames[-1]
        points = int(end_score(game.ice(), stones))
        scorer = game.side_names[(last_first_thrower(state) + (points < 0)) % 2]
        news.append(f"{scorer} scores {abs(points)}" if points else "Blank end")
    if state[ENDING]:
        winner = winner_of(state)
        news.append("Draw" if winner is None else f"{game.side_names[winner]} wins")
    else:
        end = f"End {int(state[END]) + 1} of {game.ends}" if state[END] < game.ends else "Extra end"
        news += [end, f"{game.side_names[int(state[MOVER])]} throws stone {int(state[SHOT]) + 1}"]
    return frames[:-1], stones, news


def describe(game: CurlingRules, state: Array) -> str:
    _, stones, news = on_show(game, state)
    x, y = np.meshgrid(np.arange(-15, 16) * 0.15, 2.1 - np.arange(29) * 0.3)
    grid = np.where(np.hypot(x, y) < game.ice().house, ".", " ")
    grid[7, 15], grid[-1] = "+", "-"
    for stone in np.flatnonzero(~np.isnan(stones[:, 0])):
        cell = round((2.1 - stones[stone, 1]) / 0.3), round(stones[stone, 0] / 0.15) + 15
        grid[cell] = game.side_names[(stone + last_first_thrower(state)) % 2][0]
    score = ", ".join(f"{name} {int(state[SCORES + side])}" for side, name in enumerate(game.side_names))
    return "\n".join([*(f"|{''.join(row)}|" for row in grid), ". ".join([score, *news])])


def _pixel(x: float, y: float) -> Point:
    return _MARGIN + (x + HALF_WIDTH) * _SCALE, _MARGIN + (_TOP - y) * _SCALE


def draw(game: CurlingRules, state: Array) -> Image:
    physics, canvas = game.ice(), Canvas(_WIDTH, _HEIGHT)
    canvas.rectangle(_pixel(-HALF_WIDTH, _TOP), _pixel(HALF_WIDTH, _BOTTOM), "#f6fafd", 8)
    for share, colour in _RINGS:
        canvas.disc(_pixel(0, 0), share * physics.house * _SCALE, colour + ("" if colour == "#f6fafd" else "a0"))
    canvas.line([_pixel(0, _TOP), _pixel(0, _BOTTOM)], "#9aa7b5", 1)
    for y, colour, width in ((physics.house, "#9aa7b5", 1), (0, "#9aa7b5", 1), (-physics.hog_line, "#c9504b", 5)):
        canvas.line([_pixel(-HALF_WIDTH, y), _pixel(HALF_WIDTH, y)], colour, width)

    frames, stones, news = on_show(game, state)
    colours = [_COLOURS[(stone + last_first_thrower(state)) % 2] for stone in range(STONES)]
    for stone, colour in enumerate(colours):
        path = frames[frames[:, stone, 1] > _BOTTOM, stone]
        if len(path) > 1 and np.ptp(path, axis=0).max() > 0.01:
            canvas.line([_pixel(*point) for point in path], colour, 2)
            if stone != state[LAST_SHOT]:
                canvas.ring(_pixel(*path[0]), RADIUS * _SCALE, colour, 1.5)
    for stone in np.flatnonzero(~np.isnan(stones[:, 0])).tolist():
        _draw_stone(canvas, _pixel(*stones[stone]), RADIUS * _SCALE, colours[stone])
    _draw_scoreboard(canvas, game, state, news)
    return canvas.picture()


def _draw_stone(canvas: Canvas, centre: Point, radius: float, colour: str) -> None:
    for share, shade in ((1, "#4b525c"), (0.88, "#a4abb4"), (0.62, colour)):
        canvas.disc(centre, share * radius, shade)


def _draw_scoreboard(canvas: Canvas, game: CurlingRules, state: Array, news: list[str]) -> None:
    left, right = _pixel(HALF_WIDTH, 0)[0] + _MARGIN, _WIDTH - _MARGIN
    for side, name in enumerate(game.side_names):
        top = _MARGIN + 116 * side
        order = int(side + state[MOVER] + state[SHOT]) % 2
        canvas.rectangle((left, top), (right, top + 104), "#2a3444", 8)
        canvas.text((left + 14, top + 28), name, 22, _COLOURS[side], "lm")
        canvas.text((right - 14, top + 34), str(int(state[SCORES + side])), 40, TEXT, "rm")
        if not state[ENDING]:
            canvas.text((left + 14, top + 54), "hammer" if order else "", 14, FAINT_TEXT, "lm")
            for waiting in range((STONES - int(state[SHOT]) + order) // 2):
                _draw_stone(canvas, (left + 22 + 21.5 * waiting, top + 83), 9, _COLOURS[side])
    for number, line in enumerate(news):
        canvas.text((left + 4, _MARGIN + 256 + 30 * number), line, 17, TEXT, "lm")
