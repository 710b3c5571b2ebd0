"""Fills the compile cache ahead of time, by doing a little of all that a game is used for."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from bonspiel import arena, recipes
from bonspiel.agents import Limits, make_agent
from bonspiel.agents.registry import agent_names, needs_options
from bonspiel.envs import GameEnv
from bonspiel.envs.core import RECIPES, Batch, Game, InputError
from bonspiel.recipes.run.trainer import DEFAULT_PRESET, preset_names
from bonspiel.web.profile import PageProfile
from bonspiel.wrappers import OpponentEnv, OpponentVectorEnv, TwoSidedBatch

_SMALLEST_PRESET = "smoke"
_BRIEFLY = Limits(ms=1)

Step = tuple[str, Callable[[], object]]
"""A title, and the work."""


def steps_to_compile(game: Game) -> Iterator[Step]:
    yield "envs", partial(_use_envs, game)
    for name in agent_names(game):
        if not needs_options(name):
            yield name, partial(_use_agent, game, name)
    for name in RECIPES:
        if RECIPES[name].trains(game):
            yield name, partial(_use_recipe, game, name)


def _use_envs(game: Game) -> None:
    batch = TwoSidedBatch(game, 2)
    batch.reset(seed=0)
    actions = batch.random_actions()
    Batch(game, 2).legal(np.arange(2), actions)  # for strict envs, and for opponents whose moves are checked
    batch.step(actions)
    aec = GameEnv(game)
    aec.reset(seed=0)
    aec.last()
    aec.step(actions[0])
    with contextlib.closing(OpponentEnv(game, seat="random")) as single:
        single.reset(seed=0)
        single.step(single.batch.games.random_actions(single.batch.rows)[0])
    with contextlib.closing(OpponentVectorEnv(game, 2, seat="random")) as vector:
        vector.reset(seed=0)
        vector.step(vector.batch.games.random_actions(vector.batch.rows))
    replay = arena.match(game, "random", "random", games=2).records[0].replay()
    for state in replay.states[[0, -1]]:
        PageProfile.of(game).scene(Batch.holding(game, np.array([state])))


def _use_agent(game: Game, spec: str | Path) -> None:
    """A whole game reaches what only its last moves need. A solver refuses what is beyond its reach."""
    with contextlib.suppress(InputError), make_agent(spec, game) as agent:
        agent.prepare()
        brief = agent.within(_BRIEFLY)
        arena.match(game, brief, "random", games=2, workers=1)
        list(arena.analyse(game, brief))


def _use_recipe(game: Game, recipe: str) -> None:
    preset = _SMALLEST_PRESET if _SMALLEST_PRESET in preset_names(recipe, game) else DEFAULT_PRESET
    with tempfile.TemporaryDirectory() as folder:
        run = recipes.train(game, recipe, preset=preset, iterations=2, out=folder, quiet=True)
        _use_agent(game, run.folder)
