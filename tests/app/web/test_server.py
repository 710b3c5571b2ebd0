"""The page's server, without a browser."""

import json
import mimetypes
import shutil
import socket
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from http.client import HTTPConnection

import pytest
import uvicorn
from fastapi.testclient import TestClient
from helpers import DATA

from bonspiel.agents.baselines.alphabeta import AlphaBeta
from bonspiel.arena import analyse
from bonspiel.envs import InputError, make_game
from bonspiel.envs.kernels import check_interrupt
from bonspiel.web.roster import Roster
from bonspiel.web.server import make_app


def client_of(runs=(), host="127.0.0.1"):
    return TestClient(make_app(Roster(runs), host), base_url="http://127.0.0.1:8150")


def record(game, *moves):
    return {"format": 1, "game": game, "game_version": 0, "moves": list(moves)}


@pytest.fixture(scope="module")
def client(stored):
    return client_of([stored / "monte-carlo"])


@pytest.mark.parametrize(
    "agent",
    ["gtp:command=ls", "alphabeta:depth=64", "run:path=/", "/", "perfect", "pretrained:sims=99999", "monte-carlo"],
)
@pytest.mark.parametrize("route", ["move", "analysis"])
def test_a_request_names_only_agents_on_offer(client, route, agent):
    answer = client.post(f"/api/{route}", json={"record": record("reversi"), "agent": agent})
    assert answer.status_code == 400
    assert "choose from easy, medium, hard" in answer.json()["error"]


def test_a_request_names_no_game_of_openspiels_that_is_not_on_offer(client):
    answer = client.post("/api/scene", json={"record": record("openspiel:game=hex(board_size=99)")})
    assert answer.status_code == 400
    assert "name a run of it" in answer.json()["error"]
    file = json.dumps(record("OpenSpiel:game=no_such_game"))
    assert "name a run of it" in client.post("/api/records?name=a.txt", content=file).json()["error"]


def test_a_run_folder_is_offered_for_its_own_game(client):
    assert "monte-carlo" in client.post("/api/scene", json={"record": record("tictactoe")}).json()["opponents"]
    assert (
        client.post("/api/move", json={"record": record("tictactoe"), "agent": "monte-carlo"}).json()["move"][0]
        in "abc"
    )
    with pytest.raises(InputError, match="no trained agent"):
        Roster([DATA])


@pytest.mark.parametrize(
    ("host", "name", "status"),
    [
        ("127.0.0.1", "localhost:8150", 200),
        ("127.0.0.1", "[::1]:8150", 200),
        ("127.0.0.1", "rebound.example", 400),
        ("127.0.0.1", "127.0.0.1.rebound.example", 400),
        ("127.0.0.1", "192.0.2.1", 400),
        ("0.0.0.0", "192.0.2.1:8150", 200),
        ("0.0.0.0", "rebound.example", 400),
    ],
)
def test_the_host_header(host, name, status):
    assert client_of(host=host).get("/", headers={"host": name}).status_code == status


def test_other_sites_and_large_requests_are_refused(client):
    assert client.post("/api/scene", json={}, headers={"origin": "http://other.example"}).status_code == 403
    assert client.post("/api/records?name=a.txt", content=b" " * (2**20 + 1)).status_code == 413
    assert client.post("/api/records?name=a.txt", content=iter([b"f5"])).status_code == 411
    assert client.get("/%2e%2e/server.py").status_code == 404


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        ("scene", {}, "record"),
        ("scene", {"record": record("chess")}, "chess"),
        ("scene", {"record": record("gomoku:size=999")}, "size"),
        ("scene", {"record": record("reversi", "a1")}, "move 1"),
        ("scene", {"record": record("duel", *["a4:e"] * 2001)}, "2000"),
        ("scene", {"record": record("curling", [0, 0])}, "shape"),
        ("scene", {"record": record("curling", [0, 0, 0]) | {"outcomes": [{"throw": "far"}]}}, "throw"),
        ("scene", {"record": record("reversi") | {"seed": "lucky"}}, "seed"),
        ("move", {"record": record("tictactoe", "a1", "a2", "b1", "b2", "c1"), "agent": "easy"}, "over"),
        ("aim", {"record": record("curling"), "x": 9, "y": 0, "weight": "draw", "spin": 1}, "x"),
        ("aim", {"record": record("duel"), "x": 0, "y": 0, "weight": "draw", "spin": 1}, "not aimed"),
    ],
)
def test_bad_requests_get_their_cause(client, route, body, cause):
    answer = client.post(f"/api/{route}", content=json.dumps(body), headers={"content-type": "application/json"})
    assert answer.status_code == 400
    assert cause in answer.json()["error"]


@pytest.mark.parametrize("spin", [1, -1])
def test_a_draw_stops_where_it_is_aimed(client, spin):
    aim = {"record": record("curling"), "x": 0.5, "y": -2, "weight": "draw", "spin": spin}
    frames = client.post("/api/aim", json=aim).json()["film"]["frames"]
    assert frames[-1][0] == pytest.approx([0.5, -2], abs=0.01)
    assert (frames[0][0][0] - 0.5) * spin > 0.1  # spin 1 curls left, so it comes from the right


def test_a_slow_search_holds_up_no_other_request(monkeypatch):
    thinking, released, act = threading.Event(), threading.Event(), AlphaBeta.act

    def stuck(*arguments):
        thinking.set()
        assert released.wait(120)
        return act(*arguments)

    monkeypatch.setattr(AlphaBeta, "act", stuck)
    with client_of() as client, ThreadPoolExecutor() as pool:
        slow = pool.submit(client.post, "/api/move", json={"record": record("duel"), "agent": "hard"})
        assert thinking.wait(120)
        assert client.post("/api/scene", json={"record": record("duel")}).status_code == 200
        released.set()
        assert slow.result().status_code == 200


def test_scripts_get_their_media_type_whatever_the_system_says():
    mimetypes.add_type("text/plain", ".js")  # as in the registry of some Windows machines
    assert client_of().get("/main.js").headers["content-type"].startswith("text/javascript")


def test_a_run_folder_may_have_the_name_of_a_built_in_agent(stored, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(stored / "monte-carlo", "run")
    assert "run'" in Roster(["run"]).opponents(make_game("tictactoe"))


def test_any_name_survives_and_bad_games_are_named_beside_the_good(client):
    named = json.dumps(record("reversi") | {"players": ["\ud800", "b"]})
    answer = client.post("/api/records?name=a.jsonl", content=f"{named}\n{json.dumps(record('reversi', 'a1'))}")
    assert [each["players"] for each in answer.json()] == [["\ud800", "b"]]
    assert "game%202" in answer.headers["bad-games"]
    answer = client.post("/api/scene", content=f'{{"record": {named}}}', headers={"content-type": "application/json"})
    assert answer.json()["record"]["players"][0] == "\ud800"


@pytest.mark.parametrize(
    ("game", "move", "agent"), [("curling:noise=0", [0, 0, 1], "kr-uct"), ("gomoku", "e5", "mcts")]
)
def test_an_analysis_is_the_commands_whatever_the_games_seed(client, game, move, agent):
    (wanted,) = analyse(game, agent.replace("mcts", "mcts:playouts=5000"), moves=[move])
    for seed in (1, 2):
        question = {"record": record(game, move) | {"seed": seed}, "agent": agent, "in_full": False}
        answer = client.post("/api/analysis", json=question).json()
        assert (answer["move"], -answer["value"]) == (wanted.best, pytest.approx(wanted.value))


@pytest.mark.parametrize(
    ("stones", "foul"), [("e8 f8 g8", None), ("e8 f8 g8 i8 j8", "six"), ("e8 f8 g8 h5 h6 h7", "two fours")]
)
def test_each_kind_of_forbidden_point_is_named(client, stones, foul):
    cells = ["-"] * 225
    for name in stones.split():
        cells[make_game("gomoku:size=15").parse_cell(name)] = "X"
    puzzle = record("gomoku:size=15,renju=true") | {"position": f"{''.join(cells)} X"}
    barred = client.post("/api/scene", json={"record": puzzle}).json()["barred"]
    assert foul in barred["112"] if foul else barred == {}


def test_a_fault_in_a_users_agent_gets_a_message():
    def broken(observation, mask):
        raise KeyError

    with TestClient(make_app(Roster([broken])), "http://127.0.0.1", raise_server_exceptions=False) as client:
        answer = client.post("/api/move", json={"record": record("tictactoe"), "agent": "broken"})
    assert (answer.status_code, "KeyError" in answer.json()["error"]) == (500, True)


def test_an_abandoned_analysis_stops(monkeypatch):
    started, stopped = threading.Event(), threading.Event()

    def endless(*_):
        started.set()
        try:
            for _ in range(12_000):
                check_interrupt()
                time.sleep(0.01)
        except CancelledError:
            stopped.set()
            raise

    monkeypatch.setattr(AlphaBeta, "analyse", endless)
    server = uvicorn.Server(uvicorn.Config(make_app(Roster([])), log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        pool.submit(server.run, [listener])
        browser, question = HTTPConnection(*listener.getsockname()), {"record": record("duel"), "agent": "hard"}
        try:
            browser.request("POST", "/api/analysis", json.dumps(question), {"content-type": "application/json"})
            assert started.wait(120)
            browser.close()
            assert stopped.wait(100)
        finally:
            server.should_exit = True
