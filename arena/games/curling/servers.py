"""Any curling agent in a tournament: as a DCP engine, or as a client of a Digital Curling 3 server."""

import json
import socket
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from bonspiel.agents import Agent, AgentSpec, make_agent
from bonspiel.agents.games.curling.dcp import numbers_in, parse_sheet
from bonspiel.arena.games.curling import dc3
from bonspiel.arena.games.curling.thrower import Thrower
from bonspiel.envs.core import InputError, make_game, parse_json
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.sheet import STONES

_KEEP_THE_HAMMER = 1
"""Of the four ways to place the stones before an end of mixed doubles."""
_LONGEST_MESSAGE = 2**24
"""A server may be set to send every frame of a shot."""


class DcpServer:
    """The number of ends is the manager's. DCP has no answer for a wrong message, so those go to standard error."""

    def __init__(self, game: Curling, spec: AgentSpec, seed: int | None) -> None:
        self.spec = spec
        self.seed = seed
        self.thrower = Thrower(game._replace(extra_ends=2), spec, seed)
        self.stones = parse_sheet(["0"] * 2 * STONES)
        self.turn = [0, 0, game.ends, 0]
        """The shot, the end, the number of ends and the mover."""
        self.scores: list[int] = []
        self.is_mixed_doubles = False

    def answers(self, messages: Iterable[str]) -> Iterator[str]:
        """An answer ends as its question did: with NUL, or as a line."""
        try:
            for message in messages:
                command, *words = message.strip("\0").upper().split() or [""]
                try:
                    answer = self._run(command, words)
                except InputError as error:
                    print(f"{command}: {error}", file=sys.stderr)
                    answer = "CONCEDE" if command == "GO" else None
                if answer:
                    yield answer + ("\0" if message.endswith("\0") else "\n")
        finally:
            self.thrower.agent.close()

    def _run(self, command: str, words: list[str]) -> str | None:
        match command:
            case "ISREADY":
                return "READYOK"
            case "NEWGAME":
                self.scores = []
            case "GAMEINFO":
                self.is_mixed_doubles = words[:1] == ["1"]
            case "SETORDER":
                return "SETORDER 0 1" if self.is_mixed_doubles else "SETORDER 0 1 2 3"
            case "PUTSTONE":
                return f"PUTSTONE {_KEEP_THE_HAMMER}"
            case "POSITION":
                self.stones = parse_sheet(words)
            case "SETSTATE":
                self.turn = [int(number) for number in numbers_in(words, 4)]
            case "SCORE":  # one end's, or in version 1.1 a list of all
                points = [int(number) for number in numbers_in(words, max(len(words), 1))]
                self.scores = points if len(points) > 1 else self.scores + points
            case "GO":
                return self._go(numbers_in(words, 2))
        return None

    def _go(self, clocks: list[float]) -> str:
        shot, end, ends, mover = self.turn
        lead = sum(self.scores)
        if ends != self.thrower.game.ends:
            before = self.thrower
            game = make_game(before.game, ends=ends)
            assert isinstance(game, Curling)
            self.thrower = Thrower(game, self.spec, self.seed)
            before.agent.close()
        score = [max(lead, 0), max(-lead, 0)]
        hammer = (mover + shot + 1) % 2
        throw = self.thrower.throw(
            self.stones, clocks[mover % 2] / 1000, shot=shot, end=end, score=score, hammer=hammer
        )
        return f"BESTSHOT {throw[0]:.6f} {throw[1]:.6f} {int(throw[2] < 0)}" if throw else "CONCEDE"


def play_on_server(address: str, spec: AgentSpec, seed: int | None) -> str:
    """One game, on the Digital Curling 3 server at `HOST:PORT`. Returns a line that says how it ended."""
    host, _, port = address.rpartition(":")
    if not (host and port.isascii() and port.isdigit() and int(port[:6]) < 2**16):
        raise InputError("a server's address is HOST:PORT, or for Digital Curling 4 http://HOST:PORT/matches/ID")
    # A wrong agent must not cost the server its game. Only the server knows the other options.
    own_game = spec.game if isinstance(spec, Agent) and isinstance(spec.game, Curling) else "curling"
    make_agent(spec, make_game(own_game, physics="fcv1")).close()
    try:
        connection = socket.create_connection((host.strip("[]"), int(port)))
    except OSError as error:
        raise InputError(f"cannot connect to {address}: {error.strerror}") from None
    with connection, connection.makefile("rb") as lines, dc3.well_formed():
        messages = map(parse_json, iter(lambda: lines.readline(_LONGEST_MESSAGE), b""))
        try:
            return _play_dc3(
                messages, lambda answer: connection.sendall(f"{json.dumps(answer)}\n".encode()), spec, seed
            )
        except ConnectionError as error:
            raise InputError(f"the server closed the connection before the game was over: {error.strerror}") from None


def _play_dc3(messages: Iterator[Any], send: Callable[[Any], None], spec: AgentSpec, seed: int | None) -> str:
    thrower = None
    team = ""
    result = "The server ended the game with no result."
    for message in messages:
        match message["cmd"]:
            case "dc":
                if message["version"]["major"] != 1:
                    raise InputError(f"the server speaks protocol {message['version']['major']}, and this client 1")
                send({"cmd": "dc_ok", "name": "Bonspiel"})
            case "is_ready":
                game = make_game(dc3.spec_of(message["game"]))
                assert isinstance(game, Curling)
                thrower = Thrower(game, spec, seed)
                team = message["team"]
                send({"cmd": "ready_ok", "player_order": [0, 1, 2, 3]})
            case "update" if message["state"]["game_result"]:
                result = dc3.result_for(team, message["state"])
            case "update" if thrower and message["next_team"] == team:
                state = message["state"]
                score = dc3.points_of(state)
                hammer = dc3.TEAMS.index(state["hammer"])
                seconds = state["thinking_time_remaining"][team]
                position = dict(shot=state["shot"], end=state["end"], score=score, hammer=hammer)
                throw = thrower.throw(dc3.stones_of(state), seconds, **position)
                send({"cmd": "move", "move": dc3.move_of(*throw) if throw else {"type": "concede"}})
            case "game_over":
                return result
    raise InputError("the server closed the connection before the game was over")
