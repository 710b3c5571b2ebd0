"""A Digital Curling 4 server on the loopback address, written from the behaviour of the real one's source.

It shares only the physics of a shot with the product. It keeps the real server's awkward habits: a second request to
join takes the other seat, a stream is silent until both teams are there, and in doubles the state after an end's last
stone looks like a call to place the next.
"""

import base64
import contextlib
import json
import math
import select
import socket
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import numpy as np
from pydantic import BaseModel, ValidationError

from bonspiel.envs import curling

USERS = {"ann": "pass:word-1", "bob": "another-one"}
TEAMS = ("team0", "team1")
GUARDS = [(1.093, 35.350), (1.087, 35.060), (1.073, 34.435), (1.067, 34.145), (1.053, 33.520), (1.047, 33.230)]
TEE = (0, 38.405)
PLACEMENTS = {"center_guard": 0, "center_house": 0, "pp_left": -1, "pp_right": 1}


class Player(BaseModel):
    max_velocity: float
    shot_std_dev: float
    angle_std_dev: float
    player_name: str


class TeamConfig(BaseModel):
    use_default_config: bool
    team_name: str
    player1: Player
    player2: Player
    player3: Player | None = None
    player4: Player | None = None


class Shot(BaseModel):
    translational_velocity: float
    angular_velocity: float
    shot_angle: float


class RefusedError(Exception):
    pass


def require(condition, status, detail):
    if not condition:
        raise RefusedError(status, detail)


class Match:
    def __init__(self, rule, ends, seconds, pattern, seed):
        self.rule = rule
        self.doubles = rule == 2
        self.ends = ends
        self.pattern = pattern
        self.rng = np.random.default_rng(seed)
        self.names = [None, None]
        self.seats = {}
        self.present = [0, 0]
        self.clocks = [[seconds, seconds], [seconds, seconds]]  # in the usual ends, and in extra ones
        self.scores = [[0] * (ends + 1), [0] * (ends + 1)]
        self.power_plays = [None, None]
        self.selector = 1
        self.winner = None
        self.lost_on_time = False
        self.end = -1
        self.states = []
        self.placements = []
        self.begin_end(first=0)

    def facts(self):
        return {
            "first_team_name": self.names[0],
            "second_team_name": self.names[1],
            "standard_end_count": self.ends,
            "applied_rule": self.rule,
            "game_mode": "mixed_doubles" if self.doubles else "standard",
            "simulator": {"simulator_name": "fcv1"},
            "mixed_doubles_settings": {"positioned_stones_pattern": self.pattern} if self.doubles else None,
        }

    def publish(self, last_move=None):
        is_hidden = self.doubles and self.mover is None
        stones = [[{"x": x, "y": y} for x, y in np.nan_to_num(self.stones[team::2]).tolist()] for team in (0, 1)]
        if self.doubles and (last_move or is_hidden):
            stones = [team[:6] for team in stones]
        settings = {
            "end_setup_team": TEAMS[self.selector],
            "positioned_stones_pattern": self.pattern,
            "power_play_end": dict(zip(TEAMS, self.power_plays, strict=True)),
        }
        state = {
            "winner_team": None if self.winner is None else TEAMS[self.winner],
            "end_number": self.end,
            "team_shot_number": None if is_hidden else self.shot // 2,
            "total_shot_number": None if is_hidden else self.shot,
            "next_shot_team": None if self.mover is None else TEAMS[self.mover],
            "first_team_remaining_time": self.clocks[0][0],
            "second_team_remaining_time": self.clocks[0][1],
            "first_team_extra_end_remaining_time": self.clocks[1][0],
            "second_team_extra_end_remaining_time": self.clocks[1][1],
            "mixed_doubles_settings": settings if self.doubles else None,
            "last_move": last_move,
            "stone_coordinate": {"data": dict(zip(TEAMS, stones, strict=True))},
            "score": dict(zip(TEAMS, self.scores, strict=True)),
        }
        self.states.append((self.end, json.dumps(state)))
        self.since = time.monotonic()

    def begin_end(self, first):
        self.end += 1
        self.stones = np.full((16, 2), np.nan)  # team0 has the even rows
        self.shot = 0
        self.mover = None if self.doubles else first
        self.publish()

    def join(self, user, wanted, config):
        require(wanted in TEAMS, 422, "expected_match_team_name")
        free = [seat for seat in (TEAMS.index(wanted), 0, 1) if self.names[seat] is None]
        require(free or user in self.seats, 409, "This match has already started.")
        if free:
            self.names[free[0]] = config.team_name
            self.seats[user] = free[0]
        require(not (self.doubles and (config.player3 or config.player4)), 400, "Mixed doubles uses only two players.")
        return TEAMS[self.seats[user]]

    def set_up(self, team, request):
        require(request in PLACEMENTS, 422, "request")
        require(self.doubles, 400, "end-setup is only for mixed_doubles.")
        require(self.winner is None, 409, "Match already finished.")
        require(self.mover is None, 409, "End already started.")
        require(team == self.selector, 409, "Not your turn to setup positioned stones.")
        self.placements.append(request)
        side = PLACEMENTS[request] if self.end < self.ends and self.power_plays[team] is None else 0
        if side:
            self.power_plays[team] = self.end
        self.mover = team if request == "center_guard" else 1 - team
        self.stones[self.mover] = side * GUARDS[self.pattern][0], GUARDS[self.pattern][1]
        self.stones[1 - self.mover] = (side * 1.219, 38.260) if side else (0, 38.870)
        self.publish()

    def throw(self, team, shot):
        require(self.winner is None, 409, "Match already finished.")
        require(self.mover is not None, 409, "End setup required.")
        require(team == self.mover, 409, "Not your turn.")
        clocks = self.clocks[self.end >= self.ends]
        clocks[team] -= time.monotonic() - self.since
        if clocks[team] < 0:
            self.winner, self.lost_on_time = 1 - team, True
        speed = min(shot.translational_velocity, 4.0) + self.rng.normal(0, 0.0076)
        angle = shot.shot_angle + self.rng.normal(0, 0.0018)
        self.slide(team, speed * math.cos(angle), speed * math.sin(angle), -1 if shot.angular_velocity > 0 else 1)
        self.shot += 1
        self.mover = 1 - team
        if self.shot < (10 if self.doubles else 16):
            self.publish(shot.model_dump())
            return
        scorer = self.score()
        self.mover = None
        self.publish(shot.model_dump())
        if self.winner is None:
            self.selector = 1 - (self.selector if scorer is None else scorer)
            self.begin_end(first=1 - team if scorer is None else scorer)

    def slide(self, team, vx, vy, spin):
        """The stone is thrown as number 15, which none of the product's guard rules touches."""
        order = np.arange(16)
        thrown = 2 * (self.shot // 2 + self.doubles) + team
        order[[15, thrown]] = thrown, 15
        before = self.stones
        after = curling.simulate(before[order], 15, vx, vy, spin, "fcv1", "compiled")[order]
        is_lost = np.isnan(after[:, 0]) & ~np.isnan(before[:, 0])
        is_theirs = np.arange(16) % 2 != team
        is_guard = is_theirs & (np.linalg.norm(before - TEE, axis=1) >= 1.974) & (before[:, 1] < 38.26)
        is_ticked = (abs(before[:, 0]) < 0.145) & ~(abs(after[:, 0]) < 0.145) & (self.rule == 1)
        if self.doubles:
            is_foul = self.shot < 3 and is_lost.any()
        else:
            is_foul = self.shot < 5 and (is_guard & (is_lost | is_ticked)).any()
        self.stones = before if is_foul else after

    def score(self):
        distances = np.nan_to_num(np.linalg.norm(self.stones - TEE, axis=1), nan=99)
        scorer = int(distances.argmin() % 2) if distances.min() <= 1.974 else None
        if scorer is not None:
            to_beat = min(distances[1 - scorer :: 2].min(), 1.974)
            self.scores[scorer][min(self.end, self.ends)] = int((distances[scorer::2] < to_beat).sum())
        lead = sum(self.scores[0]) - sum(self.scores[1])
        if lead and self.end >= self.ends - 1:
            self.winner = int(lead < 0)
        return scorer


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.answer()

    def do_POST(self):
        self.answer()

    def drops(self):
        return self.server.is_unlucky()

    def answer(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(self.path.encode() + body)
        if self.command == "POST" and self.drops():  # before the request is acted on
            return
        try:
            with self.server.changed:
                result = self.route(self.command, url.path.strip("/").split("/"), query, body)
                self.server.changed.notify_all()
        except RefusedError as error:
            status, detail = error.args
            self.server.refusals.append(detail)
            self.send(status, {"detail": detail})
            return
        except ValidationError as error:
            self.send(422, {"detail": str(error)})
            return
        if callable(result):
            with contextlib.suppress(OSError):
                result()
        elif not (self.command == "POST" and self.drops()):  # after it
            self.send(200, result)

    def route(self, method, path, query, body):
        match_id = path[1] if path[0] == "matches" else query.get("match_id")
        match = self.server.matches.get(match_id)
        require(match, 404, "Match not found.")
        match method, path[0], path[2:]:
            case "GET", "matches", []:
                return match.facts()
            case "GET", "matches", ["viewer"]:
                return lambda: self.stream(match, None)
            case "POST", "store-team-config", []:
                config = TeamConfig.model_validate_json(body)
                return match.join(self.user(), query.get("expected_match_team_name"), config)
        require(self.user() in match.seats, 401, "Invalid match data")
        team = match.seats[self.user()]
        match method, path[0], path[2:]:
            case "GET", "matches", ["stream"]:
                return lambda: self.stream(match, team)
            case "POST", "matches", ["end-setup"]:
                return match.set_up(team, query.get("request"))
            case "POST", "shots", []:
                return match.throw(team, Shot.model_validate_json(body))
        raise RefusedError(404, "Not Found")

    def user(self):
        scheme, _, token = self.headers.get("Authorization", "").partition(" ")
        user, _, password = base64.b64decode(token).decode().partition(":")
        require(scheme == "Basic" and user in USERS, 401, "Invalid username")
        require(USERS[user] == password, 401, "Invalid password")
        return user

    def send(self, status, content):
        text = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def wait_until(self, condition):
        """It raises once the client has gone."""
        while True:
            with self.server.changed:
                if self.server.changed.wait_for(condition, 0.02):
                    return
            if select.select([self.connection], [], [], 0)[0] and not self.connection.recv(1, socket.MSG_PEEK):
                raise ConnectionError

    def stream(self, match, team):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream; charset=utf-8")
        self.end_headers()
        self.wfile.write(b": ping\n\n")
        with self.present(match, team):
            self.wait_until(lambda: team is None or all(match.present))
            states = list(match.states)
            *earlier, latest = (state for end, state in states if end == states[-1][0])
            for state in earlier:
                self.wfile.write(f"event: state_update\ndata: {state}\n\n".encode())
            sent = len(states)
            while True:
                event = f"event: latest_state_update\ndata: {latest}\n\n".encode()
                if self.drops():
                    return
                self.wfile.write(event)
                self.wait_until(lambda sent=sent: len(match.states) > sent)
                _, latest = match.states[sent]
                sent += 1

    @contextlib.contextmanager
    def present(self, match, team):
        with self.server.changed:
            match.present[team or 0] += team is not None
        try:
            yield
        finally:
            with self.server.changed:
                match.present[team or 0] -= team is not None


class Server(ThreadingHTTPServer):
    """`drop_rate` is the share of its chances to cut a connection that it takes."""

    def __init__(self, drop_rate=0.0):
        super().__init__(("127.0.0.1", 0), Handler)
        self.drop_rate = drop_rate
        self.rng = np.random.default_rng(0)
        self.changed = threading.Condition()
        self.matches = {}
        self.seen = []
        self.refusals = []
        self.dropped = 0
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def is_unlucky(self):
        with self.changed:
            drops = self.rng.random() < self.drop_rate
            self.dropped += drops
        return drops

    def new_match(self, rule, ends=2, seconds=120.0, pattern=0):
        """`rule` is 0 for the guard rule, 1 for no-tick and 2 for doubles. Returns the match and its address."""
        match_id = str(uuid.uuid4())
        self.matches[match_id] = Match(rule, ends, seconds, pattern, seed=len(self.matches))
        return self.matches[match_id], f"http://127.0.0.1:{self.server_port}/matches/{match_id}"

    def __exit__(self, *error):
        self.shutdown()
        super().__exit__(*error)
