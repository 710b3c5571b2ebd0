"""What the game brings beyond its rules. All of it is optional."""

from pathlib import Path
from typing import Any

from bonspiel.agents import AgentProfile, Level
from bonspiel.envs import Batch
from bonspiel.recipes import RecipeProfile
from bonspiel.web import PageProfile


class Agents(AgentProfile):
    easy = Level("alphabeta:depth=1", slip_rate=0.5)
    medium = Level("alphabeta:depth=2")
    hard = Level("alphabeta:depth=8")


class Recipes(RecipeProfile):
    presets = {"alphazero": {"one-minute": dict(minutes=1, yardsticks=("easy", "medium"), evaluation_seconds=20)}}


class Page(PageProfile):
    script = Path(__file__).parent / "look.js"

    def scene(self, games: Batch) -> dict[str, Any]:
        """Each move gets the cell where its disc would land, so that a click there plays it."""
        scene = super().scene(games)
        for move in scene["moves"]:
            column = self.game.parse_move(move["name"])
            landing_row = scene["cells"][column :: self.game.columns].count("-") - 1
            move["cell"] = landing_row * self.game.columns + column
        return scene
