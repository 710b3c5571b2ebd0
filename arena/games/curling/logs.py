"""The logs of the official curling servers. Stones and scores are taken as logged, and not simulated again."""

import configparser
import itertools
import re
from collections.abc import Iterator
from typing import Any

from bonspiel.agents.games.curling.dcp import numbers_in, parse_sheet, parse_throw
from bonspiel.arena import Record, Replay, Source
from bonspiel.arena.games.curling import dc3
from bonspiel.arena.records.dates import parse_date
from bonspiel.arena.records.results import Reason, StatedResult
from bonspiel.envs.core import InputError, located, parse_json
from bonspiel.envs.curling.doubles import FIRST_THROW
from bonspiel.envs.curling.sheet import STONES
from bonspiel.envs.curling.shots import action_of

_REASONS: dict[str, Reason] = {"concede": "resignation", "time_limit": "time"}
_MOST_ENDS = 100
"""The name of a section has two digits for its end."""
_TEAM_NAME = re.compile(r'"team[01]"\s*:\s*("(?:\\.|[^"\\])*")', re.IGNORECASE)

_Action = list[float]
_Json = dict[str, Any]


def read_dcl(source: Source) -> Iterator[Replay]:
    log = _DclLog(source)
    with located(f"{source.name}, game 1"):
        replayed = log.record().replay()
    yield replayed


class _DclLog:
    """A log of the first generation, which is an INI file.

    Section `EESS` has the sheet before stone SS of end EE, and the shot. Section `EE16` has the end's result.
    """

    def __init__(self, source: Source) -> None:
        lines = (line for _, line in source.lines())
        from_first_section = itertools.dropwhile(lambda line: not line.startswith("["), lines)
        parser = configparser.ConfigParser(interpolation=None, strict=False, delimiters="=", allow_no_value=True)
        try:
            parser.read_file(from_first_section)
        except configparser.Error as error:
            raise InputError(f"{source.name} is not a .dcl log: {error.message:.200}") from None
        self._sections = {name.lower(): parser[name] for name in parser.sections()}

    def record(self) -> Record:
        if self._is_mixed_doubles():
            raise InputError("it is a log of mixed doubles, which is read only from Bonspiel's own records")
        with located("SETSTATE of section [0000]"):
            _, _, ends = numbers_in(self._words(0, 0, "setstate"), 3)
        moves: list[_Action] = []
        outcomes = []
        for end, stone in itertools.product(range(_MOST_ENDS), range(STONES)):
            if not self._words(end, stone, "runshot"):
                break
            with located(f"move {len(moves) + 1}"):
                moves.append(self._action(end, stone))
                outcomes.append(self._outcome(end, stone))
        logged_shots = sum(1 for section in self._sections.values() if section.get("runshot"))
        if logged_shots > len(moves):
            raise InputError(f"move {len(moves) + 1} is missing, and later ones are not")
        has_extra_ends = len(moves) > int(ends) * STONES
        spec = f"curling:ends={int(ends)},extra_ends={has_extra_ends}"
        players = self._value("gameinfo", "first"), self._value("gameinfo", "second")
        return Record(spec, players=players, moves=moves, outcomes=outcomes)

    def _is_mixed_doubles(self) -> bool:
        """The server logs the placing of the stones as six throws without speed. Its spots are not ours."""
        return all(self._words(0, stone, "runshot") == ["0", "0", "0"] for stone in range(FIRST_THROW))

    def _action(self, end: int, stone: int) -> _Action:
        """The shot that the player asked for, or if that is not logged, the one that was thrown."""
        words = self._words(end, stone, "bestshot") or self._words(end, stone, "runshot")
        return action_of(*parse_throw(words)).tolist()

    def _outcome(self, end: int, stone: int) -> _Json:
        sheet = self._words(end, stone + 1, "position")
        score = self._words(end, stone + 1, "score")
        return {
            "throw": parse_throw(self._words(end, stone, "runshot")),
            "stones": parse_sheet(sheet).tolist() if sheet else None,
            "score": int(numbers_in(score, 1)[0]) if score else None,
        }

    def _words(self, end: int, stone: int, key: str) -> list[str]:
        """What follows the command that each value starts with."""
        return self._value(f"{end:02}{stone:02}", key).split()[1:]

    def _value(self, section: str, key: str) -> str:
        if section not in self._sections:
            return ""
        return self._sections[section].get(key) or ""


def read_dcl2(source: Source) -> Iterator[Replay]:
    log = _Dcl2Log()
    for number, line in source.json_lines():
        with located(f"{source.name}, game 1, move {len(log.moves) + 1} (line {number})"), dc3.well_formed():
            log.read(line)
    if log.state:
        with located(f"{source.name}, game 1"):
            replayed = log.record().replay()
        yield replayed


class _Dcl2Log:
    """What is known so far of a log of Digital Curling 3, which has one of the server's messages on each line."""

    def __init__(self) -> None:
        self.spec = "curling:physics=fcv1,ends=10"
        self.players = ("", "")
        self.date: str | None = None
        self.moves: list[_Action] = []
        self.outcomes: list[_Json] = []
        self.result: StatedResult | None = None
        self.state: _Json | None = None  # that of the latest update
        self.asked: tuple[float, float, int] | None = None  # the throw that a player has asked for since then

    def record(self) -> Record:
        return Record(
            self.spec,
            players=self.players,
            moves=self.moves,
            outcomes=self.outcomes,
            result=self.result,
            date=self.date,
        )

    def read(self, line: str) -> None:
        message = parse_json(line.lower())["log"]
        match message.get("cmd"):
            case "dc":
                self.date = parse_date(str(message.get("date_time", "")))
            case "is_ready":
                self.spec = dc3.spec_of(message["game"])
            case "new_game":
                first, second = _TEAM_NAME.findall(line)  # the line itself still has their capitals
                self.players = parse_json(first), parse_json(second)
            case "move":
                self.asked = dc3.throw_of(message["move"])
            case "update":
                self._update(message["state"], message["last_move"])

    def _update(self, state: _Json, last_move: _Json | None) -> None:
        if self.state and last_move:
            thrown = dc3.throw_of(last_move["actual_move"])
            if thrown:
                self._add_shot(thrown, before=self.state, after=state)
        self.state = state
        self.asked = None
        verdict = state.get("game_result")
        if verdict and verdict["reason"] in _REASONS:
            self.result = StatedResult(dc3.TEAMS.index(verdict["winner"]), _REASONS[verdict["reason"]])

    def _add_shot(self, thrown: tuple[float, float, int], before: _Json, after: _Json) -> None:
        if after["end"] * STONES + after["shot"] != len(self.moves) + 1:
            raise InputError(f"it is missing: the log goes on with stone {after['shot']} of end {after['end']}")
        vx, vy, spin = self.asked or thrown
        self.moves.append(action_of(vx, vy, spin, "fcv1").tolist())
        stones = dc3.stones_of(after) if after["shot"] else None  # a finished end's stones are already cleared
        score = dc3.lead_of(after) - dc3.lead_of(before)
        self.outcomes.append({"throw": thrown, "stones": stones, "score": score})
