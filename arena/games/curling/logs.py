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
from bonspiel.envs.curling.sheet import STONES
from bonspiel.envs.curling.shots import action_of

_REASONS: dict[str, Reason] = {"concede": "resignation", "time_limit": "time"}


def read_dcl(source: Source) -> Iterator[Replay]:
    """Section `EESS` has the sheet before stone SS of end EE, and the shot. `EE16` has the result."""
    log = configparser.ConfigParser(interpolation=None, strict=False, delimiters="=", allow_no_value=True)
    try:
        log.read_file(itertools.dropwhile(lambda line: line[0] != "[", (line for _, line in source.lines())))
    except configparser.Error as error:
        raise InputError(f"{source.name} is not a .dcl log: {error.message:.200}") from None
    sections = {name.lower(): log[name] for name in log.sections()}

    def words(end: int, stone: int, key: str) -> list[str]:
        """What follows the command that each value starts with."""
        section = f"{end:02}{stone:02}"
        return (sections[section].get(key) or "").split()[1:] if section in sections else []

    moves, outcomes = list[Any](), list[dict[str, Any]]()
    with located(f"{source.name}, game 1"):
        with located("SETSTATE of section [0000]"):
            ends = int(numbers_in(words(0, 0, "setstate"), 3)[2])
        for end, stone in itertools.product(range(100), range(STONES)):
            if not (thrown := words(end, stone, "runshot")):
                break
            with located(f"move {len(moves) + 1}"):
                after, score = words(end, stone + 1, "position"), words(end, stone + 1, "score")
                moves.append(action_of(*parse_throw(words(end, stone, "bestshot") or thrown)).tolist())
                throw, stones = parse_throw(thrown), parse_sheet(after).tolist() if after else None
                outcomes.append(dict(throw=throw, stones=stones, score=int(numbers_in(score, 1)[0]) if score else None))
        if sum(bool(section.get("runshot")) for section in sections.values()) > len(moves):
            raise InputError(f"move {len(moves) + 1} is missing, and later ones are not")
        info: Any = sections.get("gameinfo", {})
        spec = f"curling:ends={ends},extra_ends={len(moves) > ends * STONES}"
        players = info.get("first") or "", info.get("second") or ""
        replayed = Record(spec, players=players, moves=moves, outcomes=outcomes).replay()
    yield replayed


def read_dcl2(source: Source) -> Iterator[Replay]:
    spec, players, before, asked = "curling:physics=fcv1,ends=10", ("", ""), None, None
    moves, outcomes = list[Any](), list[dict[str, Any]]()
    date = result = None
    for number, line in source.json_lines():
        with located(f"{source.name}, game 1, move {len(moves) + 1} (line {number})"), dc3.well_formed():
            message = parse_json(line.lower())["log"]
            match message.get("cmd"):
                case "dc":
                    date = parse_date(str(message.get("date_time", "")))
                case "is_ready":
                    spec = dc3.spec_of(message["game"])
                case "new_game":
                    first, second = re.findall(r'(?i)"team[01]"\s*:\s*("(?:\\.|[^"\\])*")', line)  # in their own case
                    players = parse_json(first), parse_json(second)
                case "move":
                    asked = dc3.throw_of(message["move"])
                case "update":
                    state, last = message["state"], message["last_move"]
                    if before and last and (thrown := dc3.throw_of(last["actual_move"])):
                        if state["end"] * STONES + state["shot"] != len(moves) + 1:
                            raise InputError(
                                f"it is missing: the log goes on with stone {state['shot']} of end {state['end']}"
                            )
                        moves.append(action_of(*(asked or thrown), "fcv1").tolist())
                        stones = dc3.stones_of(state) if state["shot"] else None
                        score = dc3.lead_of(state) - dc3.lead_of(before)
                        outcomes.append({"throw": thrown, "stones": stones, "score": score})
                    before, asked = state, None
                    verdict = state.get("game_result")
                    if verdict and verdict["reason"] in _REASONS:
                        result = StatedResult(dc3.TEAMS.index(verdict["winner"]), _REASONS[verdict["reason"]])
    if before:
        with located(f"{source.name}, game 1"):
            replayed = Record(spec, players=players, moves=moves, outcomes=outcomes, result=result, date=date).replay()
        yield replayed
