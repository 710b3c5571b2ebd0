from pathlib import Path
from typing import Any

from bonspiel.envs.core import SIDES, Array, Batch, BoardGame
from bonspiel.web.profile import PageProfile


class ReversiPage(PageProfile):
    script = Path(__file__).with_suffix(".js")

    def scene(self, games: Batch) -> dict[str, Any]:
        game = self.game
        state = games.states[0]
        discs = (f"{name} {count}" for name, count in zip(game.side_names, self.points(state), strict=True))
        return super().scene(games) | {"status": f"{BoardGame.status(game, state)}. {', '.join(discs)}."}

    def rules_in_words(self) -> str:
        return f"{self.game.size}x{self.game.size}"

    def points(self, state: Array) -> list[int]:
        return [self.game.cells(state).count(side) for side in SIDES]
