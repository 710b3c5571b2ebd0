from pathlib import Path
from typing import Any

from bonspiel.envs.core import Batch
from bonspiel.envs.duel.rules import KINDS
from bonspiel.web.profile import PageProfile


class DuelPage(PageProfile):
    script = Path(__file__).with_suffix(".js")

    def scene(self, games: Batch) -> dict[str, Any]:
        scene = super().scene(games) | {"beam": self.game.last_beam(games.states[0])}
        for move in scene["moves"]:
            move["from"] = self.game.parse_move(move["name"]) // KINDS
        return scene
