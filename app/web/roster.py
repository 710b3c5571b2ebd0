"""The agents that the page may ask for. A request only ever names one of these."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bonspiel.agents import Agent, Weights, make_agent
from bonspiel.agents.profile import perfect
from bonspiel.agents.registry import agent_names
from bonspiel.agents.trained import can_play
from bonspiel.envs.core import AGENTS, Batch, Game, game_names, unknown
from bonspiel.envs.core.specs import REQUIRED, options_of, sample_game, split_spec
from bonspiel.web.profile import PageProfile

_LEVELS = ("easy", "medium", "hard")
_QUICK_EMPTIES = 12


def _needs_options(agent: str) -> bool:
    return any(option.default is REQUIRED for option in options_of(AGENTS[agent]).values())


class Roster:
    def __init__(self, runs: Sequence[str | Path]) -> None:
        self._runs: dict[str, Path] = {}
        for run in map(Path, runs):
            make_agent(run, Weights.load(run).game)
            name = run.resolve().name
            while name in (*self._runs, *AGENTS, "person"):
                name += "'"
            self._runs[name] = run
        self._specs = functools.lru_cache(64)(self._find_specs)
        self.agent = functools.lru_cache(32)(self._make_agent)

    def _find_specs(self, game: Any) -> dict[str, str | Path]:
        names = agent_names(game)
        solves = "perfect" in names and perfect(game, empties=_QUICK_EMPTIES).reaches(game.start())
        own = (name for name in names if name not in AGENTS.built_in and not _needs_options(name))
        specs = {name: name for name in (*_LEVELS, "pretrained", *["perfect"] * solves)}
        specs |= {**PageProfile.of(game).analysts, **{name: name for name in own}}
        runs = {name: run for name, run in self._runs.items() if can_play(game, run)}
        return {**{name: spec for name, spec in specs.items() if split_spec(spec)[0] in names}, **runs}

    def opponents(self, game: Game) -> list[str]:
        analysts = PageProfile.of(game).analysts
        return [name for name in self._specs(game) if name not in analysts]

    def analysts(self, game: Game) -> list[str]:
        """Those that have values, and not just moves."""
        return [name for name in self._specs(game) if name not in _LEVELS]

    def _make_agent(self, game: Game, name: str) -> Agent:
        if name not in self._specs(game):
            raise unknown("agent", name[:80], self._specs(game))
        return make_agent(self._specs(game)[name], game)

    def warm_up(self) -> None:
        """Compile and load ahead of the first request."""
        import torch

        torch.set_num_threads(1)  # so that one search leaves the other cores to other tabs
        for levels_first in (True, False):
            for game in map(sample_game, game_names()):
                for name in [name for name in self._specs(game) if (name in _LEVELS) == levels_first]:
                    games = Batch(game)
                    self.agent(game, name).act(games, games.rows)
