"""Any Reversi agent as an engine for the NBoard program, in version 2 of its protocol."""

import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError

import numpy as np

from bonspiel.agents import Agent, Limits
from bonspiel.agents.limits import UNLIMITED
from bonspiel.arena.games.reversi.ggf import replay_ggf
from bonspiel.envs.core import Batch, InputError, Start, game_spec
from bonspiel.envs.kernels.interrupts import unless
from bonspiel.envs.reversi.ggf import move_in, move_text
from bonspiel.envs.reversi.rules import Reversi

_SECONDS_OF_GRACE = 0.1
"""A search may always take this long, so that a quick one answers even if all the commands come at once."""


class _Ping(threading.Event):
    """It is set once a `ping` is waiting its turn, by which the program says that it wants no more of this search."""

    def __init__(self, waiting: Callable[[], list[str]]) -> None:
        super().__init__()
        self._waiting = waiting
        self._earliest = time.monotonic() + _SECONDS_OF_GRACE

    def is_set(self) -> bool:
        commands = (line.lower().split()[:1] for line in self._waiting())
        return time.monotonic() > self._earliest and ["ping"] in commands


class NBoardServer:
    """Unknown commands are ignored, as the protocol asks. It has no errors, so those go to the status line."""

    def __init__(self, game: Reversi, agent: Agent, seed: int | None, waiting: Callable[[], list[str]]) -> None:
        """`waiting` gives the commands that have come and are not yet taken."""
        self.game = game
        self._waiting = waiting
        self._session = agent.new_session()
        self.agent = self._session
        """The same, held to the depth that was set."""
        self.games = Batch(game, trails=True)
        self.games.seed(seed)
        self.is_lost = False
        """After a game or a move that could not be followed, no position is known."""

    def answers(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            command, rest, *_ = *line.split(maxsplit=1), "", ""
            if command.lower() == "quit":
                return
            try:
                answers = self._run(command.lower(), rest.strip())
            except InputError as error:
                answers = [f"status {error}"]
            yield from (answer + "\n" for answer in answers)

    def _run(self, command: str, rest: str) -> list[str]:
        match command:
            case "nboard":
                return ["set myname Bonspiel"]
            case "ping":
                return [f"pong {rest}"]
            case "learn":
                return ["learned"]
            case "set" if rest.lower().startswith("game"):
                self._set_game(rest)
            case "set" if depth := re.fullmatch(r"depth\s+([1-9][0-9]?)", rest.lower()):
                if self._session.takes_depth:
                    self.agent = self._session.within(Limits(depth=int(depth[1])))
            case "move" if not self.is_lost:
                self.is_lost = True
                self.games.play_listed(0, [move_in(rest)])
                self.is_lost = False
            case "go" | "hint" if self.is_lost:
                raise InputError("the position is unknown until the next set game")
            case "go":
                return self._until_a_ping(lambda: [self._go()])
            case "hint" if len(self.games.unfinished()):
                count = int(rest[:4]) if rest.isdecimal() else 1
                return [*self._until_a_ping(lambda: self._hints(count)), "status"]
        return []

    def _until_a_ping(self, search: Callable[[], list[str]]) -> list[str]:
        try:
            with unless(_Ping(self._waiting)):
                return search()
        except CancelledError:
            return []

    def _set_game(self, text: str) -> None:
        self.is_lost = True
        played = replay_ggf(text)
        if played.game != self.game:
            raise InputError(f"this engine plays {game_spec(self.game)}, not {played.record.game}")
        self.games.restart(self.games.rows, Start(played.states[-1], trail=played.games.trails[0]))
        self.is_lost = False

    def _go(self) -> str:
        """The move is not made: the board sends it back if it stands."""
        if not len(self.games.unfinished()):
            return "=== PA"
        started = time.monotonic()
        actions = self.agent.act(self.games, self.games.rows)
        return f"=== {self._legal_text(actions[0])}//{time.monotonic() - started:.2f}"

    def _hints(self, count: int) -> list[str]:
        """The agent's move, and then the next best of those that it has a value for."""
        found = self.agent.analyse(self.games, 0)
        values = {found.best: found.value or 0}
        if found.move_values is not None:
            is_rated = np.isfinite(found.move_values) & (self.games.masks(self.games.rows)[0] != 0)
            for action in sorted(np.flatnonzero(is_rated).tolist(), key=found.move_values.__getitem__, reverse=True):
                values.setdefault(action, found.move_values[action])
        best = list(values.items())[: max(count, 1)]
        return [f"search {self._legal_text(action)} {value:.2f} 0 {self._depth_text()}" for action, value in best]

    def _depth_text(self) -> str:
        if self.agent.is_exact:
            return "100%"
        depth = self.agent.search_limits.depth
        return "0" if depth == UNLIMITED else str(depth)

    def _legal_text(self, action: int) -> str:
        if not self.games.legal(self.games.rows, np.array([action]))[0]:
            raise InputError("the agent found no legal move")
        return move_text(self.game, action)
