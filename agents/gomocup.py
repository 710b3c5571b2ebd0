"""A Gomoku engine that speaks the Gomocup protocol."""

import re
import time

from bonspiel.agents.engine import EngineAgent, EngineError, EngineProcess
from bonspiel.envs.contract import LAST_MOVE, MOVER, Game
from bonspiel.envs.games import Games
from bonspiel.envs.gomoku.rules import Gomoku
from bonspiel.envs.lines import CELLS

_LINE_END = "\r\n"
_PAUSE = 0.01
"""Rapfi prints its move before it listens again, and drops a command that comes sooner than this."""


def format_point(game: Gomoku, cell: int) -> str:
    return f"{cell % game.size},{cell // game.size}"


def parse_point(game: Gomoku, text: str) -> int | None:
    found = re.fullmatch(r"\s*([0-9]{1,2})\s*,\s*([0-9]{1,2})\s*", text)
    if found and max(int(found[1]), int(found[2])) < game.size:
        return int(found[2]) * game.size + int(found[1])
    return None


class GomocupEngine(EngineAgent):
    """The engine is told that it has half of `timeout` for a move."""

    game: Gomoku

    @classmethod
    def plays(cls, game: Game) -> bool:
        return isinstance(game, Gomoku) and game.connect == 5

    def ask(self, process: EngineProcess, games: Games, row: int) -> int:
        if process.memory is None:
            process.send([f"START {self.game.size}"], _LINE_END)
            if (answer := _answer(process)).upper() != "OK":
                raise EngineError(f"it refused a board of size {self.game.size}: {answer:.60}")
            facts = {"rule": int(self.game.exact), "timeout_match": 0, "timeout_turn": int(self.timeout * 500)}
            process.send((f"INFO {key} {value}" for key, value in facts.items()), _LINE_END)
        else:
            time.sleep(max(0.0, process.memory + _PAUSE - time.monotonic()))

        state = games.states[row]
        cells = sorted(state[CELLS:].nonzero()[0], key=lambda cell: cell == state[LAST_MOVE])
        own = state[MOVER] + 1
        stones = (f"{format_point(self.game, cell)},{1 if state[CELLS + cell] == own else 2}" for cell in cells)
        process.send(["BOARD", *stones, "DONE"], _LINE_END)
        answer = _answer(process)
        process.memory = time.monotonic()
        if (cell := parse_point(self.game, answer)) is None:
            raise EngineError(f"it answered {answer!r:.60} when asked for a move")
        return cell


def _answer(process: EngineProcess) -> str:
    while not (line := process.receive()) or line.upper().startswith(("MESSAGE", "DEBUG")):
        pass
    return line
