"""Curling's two tournament protocols."""

import io
import json
import socket
import sys
import threading

import numpy as np
import pytest
from helpers import DATA

from bonspiel.agents import Agent, AgentFactory, make_agent
from bonspiel.arena import match, serve
from bonspiel.arena.games.curling import dc3
from bonspiel.envs import InputError, curling, make_game
from bonspiel.envs.core import Batch

LOG = [json.loads(line)["log"] for line in (DATA / "game_fcv1_rulebased.dcl2").read_text().splitlines()]
EMPTY_SHEET = "POSITION" + " 0" * 32


class Spy(Agent):
    """Draws to the tee, and keeps what it was told."""

    def __init__(self, game):
        super().__init__(game)
        self.positions, self.limits = [], []

    def limit_time(self, seconds):
        self.limits.append(seconds)

    def act(self, games, rows):
        self.positions.append(games.game.format_position(games.states[0]))
        return games.new_actions(1)


def talk(agent, *messages):
    replies = io.StringIO()
    serve("curling", agent, commands=messages, replies=replies)
    return replies.getvalue()


@pytest.mark.parametrize("end", ["\n", "\0"])
def test_dcp_draws_to_the_tee(end):
    messages = ["ISREADY", "NEWGAME a b", "SETSTATE 0 0 8 0", EMPTY_SHEET, "GO 219000 219000", "GAMEOVER WIN"]
    ready, shot, _ = talk("rules", *(message + end for message in messages)).split(end)
    assert (ready, shot.split()[0]) == ("READYOK", "BESTSHOT")
    assert [float(word) for word in shot.split()[1:]] == pytest.approx([-0.9858, -29.5599, 0], abs=2e-3)


@pytest.mark.parametrize(
    "scores", [["SCORE 2", "SCORE -3"], ["SCORE 2 0 0 0 0 0 0 0 0 0", "SCORE 2 -3 0 0 0 0 0 0 0 0"]]
)
def test_dcp_follows_the_score_and_the_clock(scores):
    spy = Spy(make_game("curling"))
    talk(spy, "NEWGAME a b", *scores, "POSITION 2.3 4.8" + " 0" * 30, "SETSTATE 1 2 8 0", "GO 48000 1000")
    seen = spy.positions[-1]
    assert (seen["score"], seen["end"], seen["shot"], seen["hammer"]) == ([0, 1], 2, 1, 0)
    assert seen["stones"][:2] == [pytest.approx([2.3, 4.8]), None]
    assert 0.5 < spy.limits[-1] < 1  # 48 seconds for 48 shots


def test_dcp_concedes_where_it_cannot_move(capsys):
    assert talk("rules", "POSITION 1 2", "SETSTATE 99 0 8 0", "GO 1 1") == "CONCEDE\n"
    assert "32 numbers" in capsys.readouterr().err


def test_a_search_stops_when_its_time_is_up():
    games, agent = Batch(make_game("curling")), make_agent("kr-uct:sims=2000", "curling")
    agent.limit_time(0)
    assert 0 < agent.search(games, games.rows).visits.sum() < 100


def test_our_dcp_engine_plays_as_the_agent_itself():
    engine = f"dcp:timeout=200,command={sys.executable} -m bonspiel engine curling rules"
    outside, inside = (match("curling:ends=2", agent, "easy", games=2, workers=1) for agent in (engine, "rules"))
    assert outside.forfeits == 0
    for theirs, ours in zip(outside.records, inside.records, strict=True):
        assert np.allclose(theirs.moves[:4], ours.moves[:4], atol=1e-2)


@pytest.mark.parametrize("answer", ["CONCEDE", "BESTSHOT nan 1 0", "BESTSHOT 1"])
def test_a_dcp_engine_forfeits_by_a_bad_answer(answer, tmp_path):
    answers = {"IS": "READYOK", "GO": answer}
    script = f"import sys\nfor line in sys.stdin: print({answers}.get(line[:2], ''), end='\\0', flush=True)"
    (tmp_path / "engine.py").write_text(script)
    with pytest.warns(UserWarning, match="forfeit"):
        assert match("curling", f"dcp:command={sys.executable} {tmp_path}/engine.py", "rules", games=2).forfeits == 2


def replay_to(listener, team, heard, messages):
    """The official server's side of the logged game."""
    connection, _ = listener.accept()
    with connection, connection.makefile("rb") as lines:
        for message in messages:
            if message["cmd"] in ("dc", "is_ready", "new_game", "update", "game_over"):
                sent = message | {"team": team} if message["cmd"] == "is_ready" else message
                connection.sendall(json.dumps(sent).encode() + b"\n")
                if message["cmd"] in ("dc", "is_ready") or message.get("next_team") == team:
                    heard.append(json.loads(lines.readline()))
        connection.shutdown(socket.SHUT_WR)
        heard.extend(lines)  # anything more would be out of turn


def play_logged_game(agent, team, messages=LOG):
    heard = []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = threading.Thread(target=replay_to, args=(listener, team, heard, messages), daemon=True)
        server.start()
        serve("curling", agent, connect=f"127.0.0.1:{listener.getsockname()[1]}")
        server.join()
    return heard


@pytest.mark.parametrize("team", ["team0", "team1"])
def test_the_client_plays_the_logged_game(team):
    hello, ready, *moves = play_logged_game("rules", team)
    assert (hello["cmd"], ready) == ("dc_ok", {"cmd": "ready_ok", "player_order": [0, 1, 2, 3]})
    theirs = [message["move"] for message in LOG if message["cmd"] == "move" and message["team"] == team]
    assert len(moves) == len(theirs) == 16
    # The logged client follows the same rules, so both hit at the same turns.
    assert [each["move"]["velocity"]["y"] > 3 for each in moves] == [each["velocity"]["y"] > 3 for each in theirs]
    if team == "team0":
        assert moves[0]["move"]["rotation"] == "ccw"
        assert moves[0]["move"]["velocity"] == pytest.approx(theirs[0]["velocity"], abs=1e-3)


@pytest.mark.parametrize(
    ("team", "result"), [("team0", "lost as team0, with 0 to 1"), ("team1", "won as team1, with 1 to 0")]
)
def test_the_client_prints_the_result(team, result, capsys):
    play_logged_game("rules", team)
    assert capsys.readouterr().out == f"Bonspiel {result}. The server's reason is 'score'.\n"


def test_the_client_reads_the_state_and_the_clock():
    spy = Spy(make_game("curling:physics=fcv1,ends=2"))
    play_logged_game(spy, "team0")
    assert (spy.positions[-1]["score"], spy.positions[-1]["hammer"], spy.positions[-1]["shot"]) == ([0, 1], 0, 15)
    assert 10 < spy.limits[1] < 600 / 16


def test_an_agent_that_was_built_for_other_ice_is_refused_before_it_connects():
    with pytest.raises(InputError, match="plays curling, not curling:physics=fcv1"):
        serve("curling", Spy(make_game("curling")), connect="127.0.0.1:0")


def test_a_server_that_hangs_up_or_is_not_there():
    with pytest.raises(InputError, match="closed the connection"):
        play_logged_game("rules", "team1", LOG[:10])
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="cannot connect"):
            serve("curling", "rules", connect=f"127.0.0.1:{unused.getsockname()[1]}")
    with pytest.raises(InputError, match="HOST:PORT"):
        serve("curling", "rules", connect="10000")


def test_an_action_and_its_launch_are_inverses():
    for physics in ("dc1", "fcv1"):
        for action in np.random.default_rng(0).uniform(-0.9, 0.9, (20, 3)):
            again = curling.action_of(*curling.launch_of(action, physics), physics)
            assert again == pytest.approx([*action[:2], np.sign(action[2])], abs=1e-4)


def test_the_client_plays_by_the_servers_guard_rule_and_noise():
    class Watching(Spy):
        def act(self, games, rows):
            played.add(games.game)
            return super().act(games, rows)

    def with_settings(**changes):
        messages = json.loads(json.dumps(LOG))
        game = next(message for message in messages if message["cmd"] == "is_ready")["game"]
        game["setting"]["five_rock_rule"] = False
        game["players"] = {team: [player | changes for player in players] for team, players in game["players"].items()}
        return messages

    played = set()
    play_logged_game(AgentFactory("watching", Watching), "team0", with_settings(stddev_speed=0, stddev_angle=0))
    assert [(game.ice().guarded_stones, game.noise) for game in played] == [(4, 0)]
    with pytest.warns(UserWarning, match="unlike ours"):
        play_logged_game("rules", "team0", with_settings(max_speed=3))


def test_a_server_that_names_no_players_or_guard_rule_means_the_official_ones():
    game = json.loads(json.dumps(next(message for message in LOG if message["cmd"] == "is_ready")["game"]))
    del game["players"], game["setting"]["five_rock_rule"]
    assert make_game(dc3.spec_of(game)) == make_game("curling:physics=fcv1,ends=2")
