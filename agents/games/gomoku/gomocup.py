"""A Gomoku engine that speaks the Gomocup protocol."""

import itertools
import re
import time
from typing import NamedTuple

import numpy as np

from bonspiel.agents.external.engine import EngineAgent, EngineError, EngineProcess, Seconds
from bonspiel.envs.core import LAST_MOVE, MOVER, Batch, Game, InputError
from bonspiel.envs.core.lines import CELLS
from bonspiel.envs.gomoku.rules import Gomoku

_LINE_END = "\r\n"
_OWN = 1
_OTHERS = 2
"""The protocol marks a stone by whether it is the engine's, and not by its colour."""
_PAUSE = 0.01
"""Rapfi prints its move before it listens again, and drops a command that comes sooner than this."""


def rule_of(game: Gomoku) -> int:
    return game.exact + 4 * game.renju + 8 * game.caro


def format_point(game: Gomoku, cell: int) -> str:
    return f"{cell % game.size},{cell // game.size}"


def parse_point(game: Gomoku, text: str) -> int | None:
    found = re.fullmatch(r"\s*([0-9]{1,2})\s*,\s*([0-9]{1,2})\s*", text)
    if found and max(int(found[1]), int(found[2])) < game.size:
        return int(found[2]) * game.size + int(found[1])
    return None


class _Memory(NamedTuple):
    stones: list[int]
    """On the engine's board, in playing order."""
    owners: list[int]
    answered_at: float


class GomocupEngine(EngineAgent):
    """The engine is told that it has half of `timeout` for a move. `info` has more to tell it: `max_depth=4;rule=1`.

    One process may serve several games in turn. It hears only the last move of a game that it has been following.
    """

    game: Gomoku
    reads_trail = True

    def __init__(self, game: Gomoku, *, info: str = "", command: str, timeout: Seconds = 60.0) -> None:
        super().__init__(game, command=command, timeout=timeout)
        self.facts: dict[str, object] = {"rule": rule_of(game), "timeout_match": 0, "timeout_turn": int(timeout * 500)}
        for fact in filter(str.strip, info.split(";")):
            if not (found := re.fullmatch(r"(\w+)[ =]+([^\0\r\n]+)", fact.strip())):
                raise InputError(f"info is key=value;key=value, and {fact!r:.60} is no such pair")
            self.facts[found[1].lower()] = found[2]

    @classmethod
    def plays(cls, game: Game) -> bool:
        return isinstance(game, Gomoku) and game.connect == 5 and not game.swap2

    def ask(self, process: EngineProcess, games: Batch, row: int) -> int:
        stones = _in_playing_order(games, row)
        state = games.states[row]
        owners = [_OWN if state[CELLS + cell] == state[MOVER] + 1 else _OTHERS for cell in stones]
        known = process.memory
        is_following = known is not None and known.stones == stones[:-1] and [*known.owners, _OTHERS] == owners
        with process.setting_up():
            if process.memory is not None:
                time.sleep(max(0.0, process.memory.answered_at + _PAUSE - time.monotonic()))
            if not is_following:
                self._clear_board(process)

        points = [format_point(self.game, cell) for cell in stones]
        if not stones:
            process.send(["BEGIN"], _LINE_END)
        elif is_following or owners == [_OTHERS]:
            process.send([f"TURN {points[-1]}"], _LINE_END)
        else:
            listed = (f"{point},{owner}" for point, owner in zip(points, owners, strict=True))
            process.send(["BOARD", *listed, "DONE"], _LINE_END)
        if (answer := _answer(process)).upper().startswith("SUGGEST "):
            process.send([f"PLAY {answer.partition(' ')[2].strip()}"], _LINE_END)
            answer = _answer(process)
        if (cell := parse_point(self.game, answer)) is None:
            raise EngineError(f"it answered {answer!r:.60} when asked for a move")
        process.memory = _Memory([*stones, cell], [*owners, _OWN], time.monotonic())
        return cell

    def _clear_board(self, process: EngineProcess) -> None:
        if process.memory is not None:
            process.send(["RESTART"], _LINE_END)
            if _answer(process).upper() == "OK":
                return
            process.restart()  # RESTART is optional, and an engine without it is run again
        process.send([f"START {self.game.size}"], _LINE_END)
        if (answer := _answer(process)).upper() != "OK":
            raise EngineError(f"it refused a board of size {self.game.size}: {answer:.60}")
        process.send((f"INFO {key} {value}" for key, value in self.facts.items()), _LINE_END)


def _in_playing_order(games: Batch, row: int) -> list[int]:
    """Black's and White's stones in turn. Those of a starting position have no known order, and come first."""
    state = games.states[row]
    known = [*(games.trails[row].moves if games.trails else ()), state[LAST_MOVE]]
    plies = {cell: ply for ply, cell in enumerate(known)}
    sides = (np.flatnonzero(state[CELLS:] == player + 1).tolist() for player in (0, 1))
    black, white = (sorted(cells, key=lambda cell: plies.get(cell, -1)) for cells in sides)
    # In a puzzle, one side may have stones to spare.
    return [cell for pair in itertools.zip_longest(black, white) for cell in pair if cell is not None]


def _answer(process: EngineProcess) -> str:
    while not (line := process.receive()) or line.upper().startswith(("MESSAGE", "DEBUG")):
        pass
    return line
