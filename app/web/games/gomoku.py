from typing import Any

from bonspiel.arena.games.gomoku.rule_names import name_of_rule
from bonspiel.envs.core import EMPTY, Batch
from bonspiel.envs.gomoku.renju import foul_in_words
from bonspiel.web.profile import PageProfile


class GomokuPage(PageProfile):
    def scene(self, games: Batch) -> dict[str, Any]:
        """`barred` gives the reason for each empty cell that the mover may not take."""
        scene = super().scene(games)
        legal = {move["cell"] for move in scene["moves"]}
        empty = (cell for cell, stone in enumerate(scene["cells"]) if stone == EMPTY)
        barred = {cell: self._why_forbidden(games, cell) for cell in empty if legal and cell not in legal}
        return scene | {"barred": barred}

    def _why_forbidden(self, games: Batch, cell: int) -> str:
        foul = foul_in_words(games.states[0], self.game.size, cell)
        return f"In renju, {self.game.cell_name(cell)} is forbidden to Black, since it would make {foul}."

    def rules_in_words(self) -> str:
        size = self.game.size
        others = self._changed_options(leaving_out=("size", "exact", "renju", "caro"))
        return ", ".join([f"{size}x{size}", name_of_rule(self.game), *others])
