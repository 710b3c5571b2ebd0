"""Positions and analyses as the page draws them, and what a game may add to those."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bonspiel.agents import Agent, Analysis
from bonspiel.envs.core import ENDING, LAST_MOVE, MOVER, Array, Batch, InputError, Profile, game_name


class PageProfile(Profile):
    """The default draws stones on a wooden board, with a button for each move that has no cell."""

    layer = "page"
    script: Path | None = None
    """A JavaScript module that may export a `title`, a `look` for the board, or a `View` in place of the board."""
    analysts: Mapping[str, str] = {"mcts": "mcts:playouts=5000"}
    """Specs by name, of agents that the page offers only for analysis."""

    def scene(self, games: Batch) -> dict[str, Any]:
        """The position of a batch's one game."""
        game = self.game
        state = games.states[0]
        legal = np.flatnonzero(games.masks(games.rows)[0]).tolist()
        return {
            "shape": game.board_shape(),
            "cells": game.cells(state),
            "status": game.status(state),
            "note": self._note_on_passes(state, legal),
            "last": game.last_cell(state),
            "line": game.winning_cells(state) if state[ENDING] else [],
            "moves": [{"name": game.format_move(action), "cell": game.cell_of(action)} for action in legal],
        }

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
