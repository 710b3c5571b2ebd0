"""Any Gomoku agent as a Gomocup engine. The manager sets the board size and the rule."""

import itertools
import math
import re
import time
from collections.abc import Iterable, Iterator
from importlib.metadata import version

import numpy as np
import psutil

from bonspiel.agents import Agent, AgentSpec, Limits, make_agent
from bonspiel.agents.games.gomoku.gomocup import format_point, parse_point, rule_of
from bonspiel.arena.clocks import get_ready, share_of_clock
from bonspiel.arena.games.gomoku.rule_names import NUMBERS_IN_WORDS, rule_numbered
from bonspiel.envs.core import EMPTY, LAST_MOVE, SIDES, Batch, InputError, make_game, parse_start
from bonspiel.envs.gomoku.rules import Gomoku

_OPENINGS_TRIED = 8
_OPENING_AREA = 5
"""The side of the square that the three stones of a Swap2 offer lie in."""
_MOVES_PLANNED = 25
"""The time that is left is always shared out as if among this many moves."""
_SECONDS_OF_THE_QUICKEST_MOVE = 0.002
"""This much is kept back for each move that the game could still last."""
_SPARE_BYTES = 2**24
"""Of the memory that the manager allows, this much is kept for all that is not the search's tree."""


class GomocupServer:
    def __init__(self, game: Gomoku, agent: AgentSpec, seed: int | None) -> None:
        self.spec = agent
        self.seed = seed
        self.info = {"rule": str(rule_of(game))}
        self.own: dict[int, bool] = {}
        """For each stone, in the order played, whether it is the engine's."""
        self._set_up(game)
        _compile_forbidden_moves()

    def _set_up(self, game: Gomoku) -> None:
        self.agent = make_agent(self.spec, game)
        get_ready(self.agent)
        self._session: Agent | None = None
        self.game = game
        self.games = Batch(game)
        self.games.seed(self.seed)

    def _change(self, **options: object) -> float:
        """Returns the seconds that it took to build the agent again."""
        began = time.perf_counter()
        before = self.agent
        game = make_game(self.game, **options)
        assert isinstance(game, Gomoku)
        if game == self.game:
            return 0
        self._set_up(game)
        if before is not self.agent:
            before.close()
        return time.perf_counter() - began

    def answers(self, lines: Iterable[str]) -> Iterator[str]:
        pending = (line.strip() for line in lines if line.strip())
        try:
            for line in pending:
                command, _, rest = line.partition(" ")
                if command.upper() == "END":
                    return
                try:
                    answer = self._run(command.upper(), rest.strip(), pending)
                except InputError as error:
                    answer = f"ERROR {error}"
                if answer:
                    yield answer + "\n"
        finally:
            self.agent.close()

    def _run(self, command: str, rest: str, pending: Iterator[str]) -> str | None:
        match command:
            case "START" | "RESTART":
                self._change(size=rest if command == "START" else self.game.size)
                self.own = {}
                return "OK"
            case "RECTSTART":
                raise InputError("only square boards are supported")
            case "BEGIN":
                return self._reply({})
            case "TURN":
                return self._reply(self._with_stone(self.own, rest, False))
            case "BOARD":
                return self._reply(self._read_board(pending))
            case "SWAP2BOARD":
                return self._swap2(self._lines_until_done(pending))
            case "TAKEBACK":
                if self.own.pop(self._cell(rest), None) is None:
                    raise InputError(f"there is no stone on {rest}")
                return "OK"
            case "INFO":
                key, _, value = rest.partition(" ")
                if key.lower() in ("rule", "timeout_turn", "time_left", "max_memory"):
                    if key.lower() == "max_memory" and value.strip() != self.info.get("max_memory"):
                        self._session = None
                    self.info[key.lower()] = value.strip()
                return None
            case "ABOUT":
                return f'name="Bonspiel", version="{version("bonspiel")}"'
        return f"UNKNOWN {command:.40}"

    def _lines_until_done(self, pending: Iterator[str]) -> list[str]:
        lines = itertools.takewhile(lambda line: line.upper() != "DONE", pending)
        listed = list(itertools.islice(lines, self.game.size**2 + 1))  # one too many is sure to be refused
        for _ in lines:
            pass
        return listed

    def _read_board(self, pending: Iterator[str]) -> dict[int, bool]:
        own: dict[int, bool] = {}
        for line in self._lines_until_done(pending):
            point, _, who = line.rpartition(",")
            if who.strip() not in ("1", "2"):
                raise InputError(f"a stone is x,y,1 or x,y,2, not {line:.40}")
            own = self._with_stone(own, point, who.strip() == "1")
        return own

    def _cell(self, point: str) -> int:
        if (cell := parse_point(self.game, point)) is None:
            raise InputError(f"{point:.40} is not a point x,y on a board of size {self.game.size}")
        return cell

    def _with_stone(self, own: dict[int, bool], point: str, is_own: bool) -> dict[int, bool]:
        if (cell := self._cell(point)) in own:
            raise InputError(f"there is already a stone on {point}")
        return own | {cell: is_own}

    def _swap2(self, points: list[str]) -> str:
        """It offers the most even of a few random openings, and takes Black only where its agent prefers Black."""
        if len(points) not in (0, 3, 5):
            raise InputError(f"SWAP2BOARD has 0, 3 or 5 stones, not {len(points)}")
        if not points:
            offers = ({cell: ply != 1 for ply, cell in enumerate(cells)} for cells in self._random_openings())
            self.own = min(offers, key=lambda own: abs(self._value(_swapped(own), _OPENINGS_TRIED)))
            return " ".join(format_point(self.game, cell) for cell in self.own)
        as_white: dict[int, bool] = {}
        for ply, point in enumerate(points):
            as_white = self._with_stone(as_white, point, ply % 2 == 1)
        if self._value(as_white, 2) >= 0:
            return self._reply(as_white, 2)
        self.own = _swapped(as_white)
        return "SWAP"

    def _random_openings(self) -> Iterator[list[int]]:
        rng = np.random.default_rng(self.seed)
        size = self.game.size
        for top, left in rng.integers(size - _OPENING_AREA + 1, size=(_OPENINGS_TRIED, 2)):
            rows, columns = np.divmod(rng.choice(_OPENING_AREA**2, 3, replace=False), _OPENING_AREA)
            yield ((top + rows) * size + left + columns).tolist()

    def _value(self, own: dict[int, bool], searches: int) -> float:
        player = self._prepare(own, searches)
        return player.analyse(self.games, 0).value or 0

    def _reply(self, own: dict[int, bool], searches: int = 1) -> str:
        player = self._prepare(own, searches)
        actions = player.act(self.games, self.games.rows)
        if not self.games.legal(self.games.rows, actions)[0]:
            raise InputError("the agent found no legal move")
        self.own = own | {int(actions[0]): True}
        return format_point(self.game, int(actions[0]))

    def _prepare(self, own: dict[int, bool], searches: int) -> Agent:
        """Set the position up with the engine to move. Returns the agent, with the time for one of its searches."""
        # INFO has no answer, so a rule that we lack is refused at the next move.
        rule = self.info["rule"]
        if (options := rule_numbered(rule)) is None:
            raise InputError(f"rule {rule:.40} is not supported; only {NUMBERS_IN_WORDS}")
        spent = self._change(**options)
        seat = _seat_of_engine(own)
        cells = (SIDES[seat ^ (not own[cell])] if cell in own else EMPTY for cell in range(self.game.size**2))
        start = parse_start(self.game, {"position": f"{''.join(cells)} {SIDES[seat]}"})
        start.state[LAST_MOVE] = next(reversed(own), -1)
        self.games.restart(self.games.rows, start)
        spare = self._seconds("time_left") - _SECONDS_OF_THE_QUICKEST_MOVE * (self.game.size**2 - len(own)) / 2
        for_this_turn = min(self._seconds("timeout_turn"), spare / _MOVES_PLANNED) - spent
        return self._current_session().within(share_of_clock(for_this_turn, searches))

    def _current_session(self) -> Agent:
        """Its tree may take whatever memory the process does not take already. A limit of 0 means none."""
        if self._session is None:
            self._session = self.agent.new_session()
            if 0 < self._number("max_memory") < math.inf:
                left = self._number("max_memory") - psutil.Process().memory_info().rss - _SPARE_BYTES
                self._session = self._session.within(Limits(memory=int(max(left, _SPARE_BYTES // 2))))
        return self._session

    def _seconds(self, key: str) -> float:
        return self._number(key) / 1000

    def _number(self, key: str) -> float:
        text = self.info.get(key, "")
        return int(text) if re.fullmatch("-?[0-9]{1,18}", text) else math.inf


def _compile_forbidden_moves() -> None:
    """A manager names the rule only once the engine has said that it is ready."""
    games = Batch(Gomoku(renju=True))
    games.masks(games.rows)


def _seat_of_engine(own: dict[int, bool]) -> int:
    """The counts tell its colour where a game could reach them. In a puzzle, the first stone is Black's."""
    deficit = len(own) - 2 * sum(own.values())
    if deficit in (0, 1):
        return deficit
    return 0 if next(iter(own.values())) else 1


def _swapped(own: dict[int, bool]) -> dict[int, bool]:
    return {cell: not is_own for cell, is_own in own.items()}
