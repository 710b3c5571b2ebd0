"""A picture of what each shot is worth."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from bonspiel.agents import Agent
from bonspiel.agents.games.curling.evaluator import ShotEvaluator
from bonspiel.agents.games.curling.heat_map import heat_map
from bonspiel.envs.core import Array, InputError
from bonspiel.envs.curling.entries import first_thrower, sheet_of
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.playback import film_last_shot
from bonspiel.envs.curling.sheet import HALF_WIDTH, RADIUS
from bonspiel.envs.curling.shots import without_noise

_HIT_STRIP = (2.1, 2.5)


def plot_heat_map(agent: Agent, state: Array, best: Array) -> Figure:
    game = agent.game
    evaluator = agent.guide()
    assert isinstance(game, Curling)
    if not isinstance(evaluator, ShotEvaluator):
        raise InputError(f"{agent.name} has no values for a heat map; kr-uct, pretrained and kr-dl-uct runs do")
    if game.is_placing(state):
        raise InputError("a heat map is for a throw, and this move places the stones")
    heat = heat_map(evaluator.judge(), state)
    figure = Figure(figsize=(5.6, 8.5), layout="constrained")
    axes = figure.add_subplot(aspect=1, xlim=(-HALF_WIDTH, HALF_WIDTH), ylim=(-6.4, _HIT_STRIP[1]))
    axes.set(title="Draws by where they stop; top strip: hits", xlabel="metres from the tee")
    values = np.append(heat.draws, heat.hits)
    shades = {"vmin": values.min(), "vmax": values.max()}
    axes.pcolormesh(heat.across, _HIT_STRIP, [heat.hits] * 2, shading="gouraud", **shades)
    mesh = axes.pcolormesh(heat.across, heat.along, heat.draws, shading="gouraud", **shades)
    figure.colorbar(mesh, label="The thrower's chance of winning", shrink=0.6)

    for share in (1, 2 / 3, 1 / 3):
        axes.add_patch(Circle((0, 0), share * game.ice().house, fill=False, color="white", linewidth=0.8))
    for stone, (x, y) in enumerate(sheet_of(state)):
        colour = game.side_names[(stone + first_thrower(state)) % 2].lower()
        axes.add_patch(Circle((x, y), RADIUS, facecolor=colour, edgecolor="black", zorder=3))
    if shot := film_last_shot(game, without_noise(game, state, best[None])[0], "compiled", 200):
        axes.plot(shot.positions[:-1, :, 0], shot.positions[:-1, :, 1], color="magenta")
    return figure
