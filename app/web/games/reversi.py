from pathlib import Path
from typing import Any

from bonspiel.envs.core import SIDES, Batch, BoardGame
from bonspiel.web.profile import PageProfile


class ReversiPage(PageProfile):
    script = Path(__file__).with_suffix(".js")

    def scene(self, games: Batch) -> dict[str, Any]:
        scene = super().scene(games)
        game = self.game
        discs = (f"{name} {scene['cells'].count(side)}" for name, side in zip(game.side_names, SIDES, strict=True))
        return scene | {"status": f"{BoardGame.status(game, games.states[0])}. {', '.join(discs)}."}
