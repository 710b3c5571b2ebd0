"""Positions and analyses as the page draws them, and what a game may add to those."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bonspiel.agents import Agent, Analysis
from bonspiel.envs.core import (
    EMPTY,
    ENDING,
    LAST_MOVE,
    MOVER,
    Array,
    Batch,
    InputError,
    Profile,
    children_of,
    game_name,
)


class PageProfile(Profile):
    """The default draws stones on a wooden board, with a button for each move that has no cell.

    A game with nothing on its cells is shown as text.
    """

    layer = "page"
    script: Path | None = None
    """A JavaScript module that may export a `title`, a `look` for the board, or a `View` in place of the board."""
    analysts: Mapping[str, str] = {"mcts": "mcts:playouts=5000"}
    """Specs by name, of agents that the page offers only for analysis."""

    def scene(self, games: Batch) -> dict[str, Any]:
        """The position of a batch's one game."""
        game = self.game
        state = games.states[0]
        masks = games.masks(games.rows)
        legal = np.flatnonzero(masks[0]).tolist()
        cells = game.cells(state)
        moves = [
            {"name": game.format_move(action), "label": game.describe_move(state, action), "cell": game.cell_of(action)}
            for action in legal
        ]
        names_no_cell = all(move["cell"] is None for move in moves)
        is_bare = names_no_cell and set(cells) == {EMPTY}
        if moves and names_no_cell and not is_bare and not game.has_chance:
            for move, step in zip(moves, self._steps(state, masks), strict=True):
                move.update(step)
        return {
            "shape": game.board_shape(),
            "cells": cells,
            "text": game.describe(state).removesuffix(game.status(state)).rstrip() if is_bare else "",
            "status": game.status(state),
            "note": self._note_on_passes(state, legal),
            "last": game.last_cell(state),
            "line": game.winning_cells(state) if state[ENDING] else [],
            "moves": moves,
        }

    def _steps(self, state: Array, masks: Array) -> list[dict[str, int]]:
        """For each move that takes one piece to another cell, those two cells, so that it can be played by clicks."""
        children, _, _ = children_of(self.game, state[None], masks)
        before = self.game.cells(state)
        steps = [_step_between(before, self.game.cells(after)) for after in children.states]
        # Two moves that take the same step, as promotions do, keep their buttons.
        counts = Counter(steps)
        return [{"from": step[0], "cell": step[1]} if step and counts[step] == 1 else {} for step in steps]

    def _note_on_passes(self, state: Array, legal: list[int]) -> str:
        passing = self.game.pass_action()
        names = self.game.side_names
        if legal == [passing]:
            return f"{names[state[MOVER]]} has no legal move, and must pass."
        return f"{names[1 - state[MOVER]]} had no legal move, and passed." if state[LAST_MOVE] == passing else ""

    def analysis(self, agent: Agent, found: Analysis, state: Array, in_full: bool) -> dict[str, Any]:
        """What the page shows beside the best move and the value."""
        if found.policy is None or found.move_values is None:
            return {}
        values = [None if np.isnan(value) else float(value) for value in found.move_values]
        moves = [
            {"name": self.game.format_move(action), "share": float(share), "value": value}
            for action, (share, value) in enumerate(zip(found.policy, values, strict=True))
        ]
        return {"moves": [move for move in moves if move["share"] or move["value"] is not None]}

    def aim(self, state: Array, request: dict[str, Any]) -> dict[str, Any]:
        """The move that a `View` means by a point and its other controls, where actions are continuous."""
        raise InputError(f"a move in {game_name(self.game)} is not aimed")


def _step_between(before: str, after: str) -> tuple[int, int] | None:
    changed = [cell for cell in range(len(before)) if before[cell] != after[cell]]
    left = [cell for cell in changed if after[cell] == EMPTY]
    steps = [(origin, target) for origin in left for target in changed if after[target] == before[origin]]
    return steps[0] if len(steps) == 1 else None
