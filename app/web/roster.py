"""The agents that the page may ask for. A request only ever names one of these."""

import functools
from collections.abc import Sequence
from pathlib import Path

from bonspiel.agents import Agent, make_agent
from bonspiel.agents.registry import agent_names
from bonspiel.agents.storage import Weights
from bonspiel.envs import Game, game_names
from bonspiel.envs.errors import unknown
from bonspiel.envs.games import Games
from bonspiel.envs.registry import sample_game
from bonspiel.envs.reversi import Reversi

_LEVELS = ("easy", "medium", "hard")
_ANALYSTS = {"pretrained": "pretrained", "perfect": "perfect", "mcts": "mcts:playouts=5000", "kr-uct": "kr-uct"}


class Roster:
    def __init__(self, runs: Sequence[str | Path]) -> None:
        self._runs: dict[str, Path] = {}
        for run in map(Path, runs):
            make_agent(run, Weights.load(run).game)
            name = run.resolve().name
            while name in (*self._runs, *_LEVELS, *_ANALYSTS, "person"):
                name += "'"
            self._runs[name] = run
        self._specs = functools.lru_cache(64)(self._find_specs)
        self.agent = functools.lru_cache(32)(self._make_agent)

    def _find_specs(self, game: Game) -> dict[str, str | Path]:
        names = agent_names(game)
        if isinstance(game, Reversi) and game.size > 4:
            names.remove("perfect")
        built_in = {level: level for level in _LEVELS} | _ANALYSTS
        specs: dict[str, str | Path] = {name: spec for name, spec in built_in.items() if name in names}
        return specs | {name: run for name, run in self._runs.items() if Weights.fit(run, game)}

    def opponents(self, game: Game) -> list[str]:
        return [name for name in self._specs(game) if name not in ("mcts", "kr-uct")]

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
                    games = Games(game)
                    self.agent(game, name).act(games, games.rows)
