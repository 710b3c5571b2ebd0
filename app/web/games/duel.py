from pathlib import Path
from typing import Any

from bonspiel.envs.core import MOVER, Array, Batch, BoardGame
from bonspiel.envs.duel.rules import FLIP, KINDS, PLIES_LEFT, POINT
from bonspiel.web.profile import PageProfile

_DIRECTIONS = ("up", "right", "down", "left")


class DuelPage(PageProfile):
    script = Path(__file__).with_suffix(".js")

    def scene(self, games: Batch) -> dict[str, Any]:
        scene: dict[str, Any] = super().scene(games) | {
            "beam": self.game.last_beam(games.states[0]),
            "status": self._status(games.states[0]),
        }
        for move in scene["moves"]:
            move["from"] = self.game.parse_move(move["name"]) // KINDS
        return scene

    def move_in_words(self, state: Array, action: int) -> str:
        cell, kind = divmod(int(action), KINDS)
        piece = "gun" if self.game.cells(state)[cell].isalpha() else "mirror"
        origin = self.game.cell_name(cell)
        if kind == FLIP:
            return f"flip the mirror on {origin}"
        if kind >= POINT:
            return f"point the gun {_DIRECTIONS[kind - POINT]}"
        return f"slide the {piece} from {origin} to {self.game.cell_name(self.game.cell_of(action))}"

    def _status(self, state: Array) -> str:
        mover, last_mover = self.game.side_names[:: 1 - 2 * state[MOVER]]
        reasons = {
            "none": f"A draw in {state[PLIES_LEFT]} more move{'s' * int(state[PLIES_LEFT] != 1)}.",
            "hit": f"The beam hit {mover}'s gun.",
            "own_hit": f"{last_mover} hit its own gun.",
            "ply_limit": "The moves ran out.",
        }
        return f"{BoardGame.status(self.game, state)}. {reasons.get(self.game.ending_name(state), '')}".strip()
