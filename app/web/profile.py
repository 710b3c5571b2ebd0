"""Positions and analyses as the page draws them, and what a game may add to those."""

from collections import Counter
from collections.abc import Collection, Mapping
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
    game_spec,
)
from bonspiel.envs.core.specs import split_spec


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
            {"name": game.format_move(action), "label": self.move_in_words(state, action), "cell": game.cell_of(action)}
            for action in legal
        ]
        names_no_cell = all(move["cell"] is None for move in moves)
        is_blank = names_no_cell and set(cells) == {EMPTY}
        # Another library's game never has pieces, and trying each of its moves may be slow.
        if moves and not game.has_chance and (game.compiled or not is_blank):
            children, _, _ = children_of(game, state[None], masks)
            for move, after in zip(moves, map(game.cells, children.states), strict=True):
                # With these the page draws a person's move before the server has answered.
                move["changes"] = {cell: piece for cell, piece in enumerate(after) if piece != cells[cell]}
            if names_no_cell:
                _add_steps(moves, cells)
        is_bare = is_blank and not any(move.get("changes") for move in moves)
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

    def history(self, states: Array) -> dict[str, Any]:
        """What a scene shows of the positions that led to it. Its own is the last."""
        return {}

    def rules_in_words(self) -> str:
        """The options in force, in a few words. Those that go unnamed have their defaults."""
        return ", ".join(self._changed_options()) or "the usual rules"

    def _changed_options(self, leaving_out: Collection[str] = ()) -> list[str]:
        _, changed = split_spec(game_spec(self.game))
        options = (f"{name.replace('_', ' ')} {value}" for name, value in changed.items() if name not in leaving_out)
        return [option.removesuffix(" true") for option in options]

    def points(self, state: Array) -> list[int]:
        """Each player's, in a game that counts any."""
        return []

    def move_in_words(self, state: Array, action: Any) -> str:
        return self.game.describe_move(state, action)

    def marks_of(self, state: Array, move: Any) -> dict[str, Any]:
        """What a `View` needs, beside the scene, to mark a move that is given in notation."""
        return {"move": move}

    def _note_on_passes(self, state: Array, legal: list[int]) -> str:
        passing = self.game.pass_action()
        names = self.game.side_names
        if legal == [passing]:
            return f"{names[state[MOVER]]} has no legal move, and must pass."
        return f"{names[1 - state[MOVER]]} had no legal move, and passed." if state[LAST_MOVE] == passing else ""

    def analysis(self, agent: Agent, found: Analysis, state: Array, in_full: bool) -> dict[str, Any]:
        """What the page shows beside the best move and the value."""
        words = {"words": self.move_in_words(state, found.best)}
        if found.policy is None or found.move_values is None:
            return words
        values = [None if np.isnan(value) else float(value) for value in found.move_values]
        moves = [
            {"name": self.game.format_move(action), "share": float(share), "value": value}
            for action, (share, value) in enumerate(zip(found.policy, values, strict=True))
        ]
        return words | {"moves": [move for move in moves if move["share"] or move["value"] is not None]}

    def aim(self, state: Array, request: dict[str, Any]) -> dict[str, Any]:
        """The move that a `View` means by a point and its other controls, where actions are continuous."""
        raise InputError(f"a move in {game_name(self.game)} is not aimed")


def _add_steps(moves: list[dict[str, Any]], cells: str) -> None:
    """A move that takes one piece to another cell gets those two cells, so that it can be played by clicks."""
    steps = [_step_of(cells, move["changes"]) for move in moves]
    counts = Counter(steps)
    for move, step in zip(moves, steps, strict=True):
        if step and counts[step] == 1:  # two moves that take the same step, as promotions do, keep their buttons
            move["from"], move["cell"] = step


def _step_of(cells: str, changes: dict[int, str]) -> tuple[int, int] | None:
    left = [cell for cell, piece in changes.items() if piece == EMPTY]
    steps = [(origin, target) for origin in left for target, piece in changes.items() if piece == cells[origin]]
    return steps[0] if len(steps) == 1 else None
