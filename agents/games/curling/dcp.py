"""DCP, the text protocol of first-generation Digital Curling, and an outside engine that speaks it."""

import math
import re
from collections.abc import Sequence

import numpy as np

from bonspiel.agents.external.engine import EngineAgent, EngineError, EngineProcess
from bonspiel.envs.core import MOVER, Array, Batch, Game, InputError
from bonspiel.envs.curling.entries import END, SHOT, lead_of, sheet_of
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.sheet import DC1, DC1_FIVE_ROCKS, STONES, to_official
from bonspiel.envs.curling.shots import action_of


def numbers_in(words: Sequence[str], count: int) -> list[float]:
    try:
        numbers = [float(word) for word in words[:count]]
    except ValueError:
        numbers = []
    if len(numbers) != count or not all(abs(number) < 1e12 for number in numbers):
        raise InputError(f"expected {count} numbers, not {' '.join(words)!r:.80}")
    return numbers


def parse_sheet(words: Sequence[str]) -> Array:
    """An absent stone is at (0, 0), which is out of play."""
    return np.reshape(numbers_in(words, 2 * STONES), (STONES, 2))


def parse_throw(words: Sequence[str]) -> tuple[float, float, int]:
    vx, vy, flag = numbers_in(words, 3)
    return vx, vy, -1 if flag else 1


class DcpEngine(EngineAgent):
    """It is told that it has half of `timeout` for each of its remaining shots.

    The protocol's own sample engine takes each read for one message, ends none of its own, and says each shot twice.
    """

    game: Curling
    unterminated = re.compile(rb"READYOK|CONCEDE|BESTSHOT [^ ]{1,40} [^ ]{1,40} -?[0-9]", re.IGNORECASE)

    @classmethod
    def plays(cls, game: Game) -> bool:
        """The protocol can tell an engine of no other ice, and of no placed stones."""
        if not isinstance(game, Curling) or game.doubles or game.has_spread():
            return False
        return game.ice() in (DC1, DC1_FIVE_ROCKS)

    def ask(self, process: EngineProcess, games: Batch, row: int) -> Array:
        state = games.states[row]
        with process.setting_up():
            self._tell_position(process, state)
        shots_left = max(self.game.ends - int(state[END]), 1) * STONES - int(state[SHOT]) + 1
        clock = round(500 * self.timeout * shots_left / 2)
        process.send([f"GO {clock} {clock}"])
        try:
            return action_of(*parse_throw(_wait_for(process, "BESTSHOT")))
        except InputError as error:
            raise EngineError(f"its shot is wrong: {error}") from None

    def _tell_position(self, process: EngineProcess, state: Array) -> None:
        end = int(state[END])
        lead = lead_of(state, 0)
        if process.memory is None:
            process.send(["ISREADY"])
            _wait_for(process, "READYOK")
        if process.memory != (end, lead):
            self._tell_earlier_ends(process, end, lead)
            process.memory = end, lead
        stones = np.nan_to_num(to_official(DC1, sheet_of(state)))
        sheet = " ".join(f"{number:.6f}" for number in stones.flat)
        turn = f"{int(state[SHOT])} {end} {self.game.ends} {int(state[MOVER])}"
        process.send_singly([f"POSITION {sheet}", f"SETSTATE {turn}"])

    def _tell_earlier_ends(self, process: EngineProcess, end: int, lead: int) -> None:
        """One process may serve many games in turn, so a game is retold as ends that add up to its score."""
        commands = ["NEWGAME first second"]
        if process.memory is not None:
            commands.insert(0, "GAMEOVER DRAW")
        process.send_singly(commands)
        for earlier in range(end):
            points = math.floor(lead * (earlier + 1) / end) - math.floor(lead * earlier / end)
            process.send_singly([f"SETSTATE {STONES} {earlier} {self.game.ends} 0", f"SCORE {points}"])


def _wait_for(process: EngineProcess, command: str) -> list[str]:
    while True:
        word, *rest = process.receive().upper().split() or [""]
        if word == "CONCEDE":
            raise EngineError("it conceded")
        if word == command:
            return rest
