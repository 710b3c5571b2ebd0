"""One game on a Digital Curling 4 server, which takes moves over HTTP and sends states as server-sent events.

The makers' client only logs a move that fails to arrive, which loses the game on time, so this one uses httpx.
"""

import contextlib
import os
import re
import time
from collections import Counter
from collections.abc import Generator, Iterator, Mapping
from typing import Any

import httpx
from pydantic import TypeAdapter, ValidationError

from bonspiel.agents import AgentSpec
from bonspiel.arena.games.curling.dc4 import SET_UPS, TEAMS, Match, State, Team, shot_of
from bonspiel.arena.games.curling.thrower import Thrower
from bonspiel.envs.core import InputError, make_game
from bonspiel.envs.curling.aiming import FCV1_NOISE_ANGLE, FCV1_NOISE_SPEED
from bonspiel.envs.curling.doubles import placement_of
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.sheet import FCV1

USER = "BONSPIEL_DC4_USER"
PASSWORD = "BONSPIEL_DC4_PASSWORD"
_ADDRESS = re.compile(r"(https?://[^?#\s]+)/matches/([0-9a-f-]{36})/?(?:\?team=(team[01]))?", re.IGNORECASE)
_SILENCE = 10.0
"""After so many seconds without a word, a connection is taken for dead. The server lets a client that comes back
wait in vain if another has come in the five seconds before, so this is longer than that."""
_PAUSE = 0.25
"""The seconds before another try. A move that was cut off has been played by then, if it arrived at all."""
_PATIENCE = 300.0
"""It gives up on a server that has not answered for so many seconds."""
_MOST_TRIES = 100
"""Of one move, on a server that answers but does not take it."""


class _DroppedError(Exception):
    """The server did not answer, and may or may not have done what was asked."""


def play_on_server(address: str, spec: AgentSpec, seed: int | None, variables: Mapping[str, str] = os.environ) -> str:
    """Returns a line that says how the game ended. The account is in `variables`."""
    if "@" in address:  # the message must not repeat the address
        raise InputError(f"a server's address must not hold a user or a password; set {USER} and {PASSWORD}")
    found = _ADDRESS.fullmatch(address)
    if not found:
        raise InputError("the address of a Digital Curling 4 match is http://HOST:PORT/matches/ID, with its UUID")
    server, match_id, wanted_team = found.groups()
    user, password = variables.get(USER), variables.get(PASSWORD)
    if not (user and password):
        raise InputError(f"set the variables {USER} and {PASSWORD} to your account on the server")
    try:
        # A proxy from the environment would be shown the password.
        with httpx.Client(base_url=server, auth=(user, password), timeout=_SILENCE, trust_env=False) as http:
            return _Client(http, match_id, f"Bonspiel ({user})").play(spec, seed, (wanted_team or TEAMS[0]).lower())
    except httpx.InvalidURL as error:
        raise InputError(f"cannot use the server's address: {error}") from None
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"this is not a Digital Curling 4 message: {fault['loc']}: {fault['msg']}") from None


class _Client:
    def __init__(self, http: httpx.Client, match_id: str, name: str) -> None:
        self.http = http
        self.match_id = match_id
        self.name = name
        self.last_heard = time.monotonic()
        self.answered = (-1, -1)
        """The latest turn whose move the server has confirmed."""
        self.tries = Counter[tuple[int, int]]()

    def play(self, spec: AgentSpec, seed: int | None, wanted_team: str) -> str:
        try:
            game = make_game(self._match().spec())
        except _DroppedError as error:
            raise InputError(f"cannot connect to {self.http.base_url}: {error}") from None
        assert isinstance(game, Curling)
        thrower = Thrower(game, spec, seed)  # before joining, so that a wrong agent takes no seat
        with thrower.agent:
            team = self._join(game, wanted_team)
            last = self._follow(thrower, team)
        own, theirs = last.points()[:: 1 if team == TEAMS[0] else -1]
        return f"Bonspiel {'won' if last.winner_team == team else 'lost'} as {team}, with {own} to {theirs}."

    def _match(self) -> Match:
        with self._request("GET", f"/matches/{self.match_id}") as response:
            return Match.model_validate_json(response.read())

    def _join(self, game: Curling, wanted_team: str) -> Team:
        """A client that asks twice is given both seats, so it first looks whether it has one."""
        player = {"max_velocity": FCV1.top_speed, "shot_std_dev": FCV1_NOISE_SPEED, "angle_std_dev": FCV1_NOISE_ANGLE}
        names = [f"player{number + 1}" for number in range(2 if game.doubles else 4)]
        team = {"use_default_config": True, "team_name": self.name}
        team |= {name: player | {"player_name": name} for name in names}
        query = {"match_id": self.match_id, "expected_match_team_name": wanted_team}
        while True:
            with self._surviving_a_drop():
                if seat := self._match().team_called(self.name):
                    return seat
                with self._request("POST", "/store-team-config", params=query, json=team) as response:
                    return TypeAdapter(Team).validate_json(response.read())

    def _follow(self, thrower: Thrower, team: Team) -> State:
        """Move whenever it is due, and return the last state."""
        has_begun = False
        while True:
            # The players' stream is silent until both are there. The viewers' says at once what was missed.
            for stream in ("viewer", "stream") if has_begun else ("stream",):
                with self._surviving_a_drop(), contextlib.closing(self._states(stream)) as states:
                    for state in states:
                        has_begun = True
                        if state.winner_team:
                            return state
                        if state.mover() == team and state.turn() > self.answered:
                            self._move(thrower, state, team)
                        if stream == "viewer":
                            break

    def _states(self, stream: str) -> Generator[State, None, None]:
        """Only the latest ones: a new stream first tells the end so far, under another name."""
        with self._request("GET", f"/matches/{self.match_id}/{stream}") as response:
            event = ""
            for line in response.iter_lines():
                self.last_heard = time.monotonic()
                field, _, value = line.partition(":")
                if field == "event":
                    event = value.strip()
                elif field == "data" and event == "latest_state_update":
                    yield State.model_validate_json(value)
        raise _DroppedError("it closed the stream")

    def _move(self, thrower: Thrower, state: State, team: Team) -> None:
        """A move that is cut off is not sent again, since it could then be taken for the next. A new state decides."""
        self.tries[state.turn()] += 1
        if self.tries[state.turn()] > _MOST_TRIES:
            raise InputError(f"the server has failed {_MOST_TRIES} times to take a move")
        game = thrower.game
        seconds = state.seconds_left(game, team)
        query = {"match_id": self.match_id}
        if state.is_placing():
            action = thrower.move(seconds=seconds, **state.position(game, team))
            placement = "house" if action is None else placement_of(thrower.games.states[0], action, game.ends)
            path, body = f"/matches/{self.match_id}/end-setup", None
            query["request"] = SET_UPS[placement]
        else:
            throw = thrower.throw(seconds=seconds, **state.position(game, team))
            if throw is None:
                raise InputError(f"{thrower.agent.name} found no legal shot, and the server takes no concession")
            path, body = "/shots", shot_of(*throw)
        with self._request("POST", path, params=query, json=body, may_conflict=True):
            self.answered = state.turn()

    @contextlib.contextmanager
    def _request(self, method: str, path: str, may_conflict: bool = False, **more: Any) -> Iterator[httpx.Response]:
        try:
            with self.http.stream(method, path, **more) as response:
                if response.is_server_error or (may_conflict and response.status_code == httpx.codes.CONFLICT):
                    raise _DroppedError(_answer(response))
                if not response.is_success:
                    raise InputError(f"the server refused {method} {path}: {_answer(response)}")
                self.last_heard = time.monotonic()
                yield response
        except httpx.RequestError as error:
            raise _DroppedError(str(error) or type(error).__name__) from None

    @contextlib.contextmanager
    def _surviving_a_drop(self) -> Iterator[None]:
        try:
            yield
        except _DroppedError as error:
            if time.monotonic() - self.last_heard > _PATIENCE:
                raise InputError(f"lost the server before the game was over: {error}") from None
            time.sleep(_PAUSE)


def _answer(response: httpx.Response) -> str:
    response.read()
    return f"{response.status_code} {response.text!r:.200}"
