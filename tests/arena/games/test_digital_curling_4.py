"""The client of Digital Curling 4, against a mock of its server."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from dc4_mock import USERS, Server

from bonspiel.agents import Agent, AgentFactory
from bonspiel.arena.games.curling import dc4_client
from bonspiel.arena.games.curling.dc4_client import PASSWORD, USER, play_on_server
from bonspiel.cli import main
from bonspiel.envs import InputError, make_game
from bonspiel.envs.curling import PLACEMENTS


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(dc4_client, "_PAUSE", 0.01)
    monkeypatch.setattr(dc4_client, "_SILENCE", 1.0)
    monkeypatch.setenv(USER, "ann")
    monkeypatch.setenv(PASSWORD, USERS["ann"])


def play_as(user, address, agent):
    return play_on_server(address, agent, 0, {USER: user, PASSWORD: USERS[user]})


def play_both(address, first, second):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(play_as, USERS, (f"{address}?team=team0", f"{address}?team=team1"), (first, second)))


def spy(seen, placement="house"):
    """It draws to the tee, and notes each game, position and time limit."""

    class Spy(Agent):
        def limit_time(self, seconds):
            self.seconds = seconds

        def act(self, games, rows):
            seen.append((games.game, games.game.format_position(games.states[0]), self.seconds))
            return games.new_actions(1) + (PLACEMENTS[placement] if games.game.is_placing(games.states[0]) else 0)

    return AgentFactory("spy", Spy)


@pytest.mark.slow
@pytest.mark.parametrize("rule", [0, 1, 2])
def test_games_survive_dropped_connections(rule):
    with Server(drop_rate=0.1) as server:
        for _ in range(2):
            match, address = server.new_match(rule)
            results = play_both(address, "rules", "easy")
            won, lost = sum(match.scores[match.winner]), sum(match.scores[1 - match.winner])
            assert won > lost and not match.lost_on_time
            assert results[match.winner] == f"Bonspiel won as team{match.winner}, with {won} to {lost}."
            assert results[1 - match.winner].startswith("Bonspiel lost")
    assert server.dropped > 10
    assert server.refusals == []
    assert not any(USERS["ann"].encode() in request for request in server.seen)


def test_the_command_plays_a_game_whose_shots_go_where_they_were_aimed(capsys):
    seen = []
    with Server() as server, ThreadPoolExecutor() as pool:
        _, address = server.new_match(rule=1, ends=1, seconds=80)
        other = pool.submit(play_as, "bob", f"{address}?team=team1", spy(seen))
        main(["engine", "curling", "rules", "--connect", address])
        other.result()
    assert " as team0, with " in capsys.readouterr().out
    game, position, seconds = seen[1]  # the first move is a rehearsal
    assert game == make_game("curling:physics=fcv1,ends=1,no_tick=true")
    assert (position["shot"], position["hammer"]) == (1, 1)
    assert position["stones"][0] == pytest.approx([0, 38.405], abs=0.7)
    assert 5 < seconds < 80 / 8


@pytest.mark.parametrize(
    ("placement", "request_name", "house_x"), [("power play left", "pp_left", -1.219), ("guard", "center_guard", 0)]
)
def test_doubles_is_placed_as_the_agent_chooses(placement, request_name, house_x):
    first, second = [], []
    with Server() as server:
        match, address = server.new_match(rule=2, ends=3, pattern=3)
        play_both(address, spy(first), spy(second, placement))
    assert match.placements[0] == request_name
    assert len(match.placements) == match.end + 1
    assert server.refusals == []
    game, position, _ = second[3] if placement == "guard" else first[2]  # after two rehearsals
    assert game == make_game("curling:physics=fcv1,ends=3,doubles=true,guard_spot=3")
    assert (position["shot"], position["took_guard"]) == (6, placement == "guard")
    assert position["power_plays"] == [True, placement == "guard"]
    assert (position["stones"][4][1], position["stones"][5][0]) == pytest.approx((34.145, house_x))


def test_a_wrong_account_match_or_agent_takes_no_seat(monkeypatch):
    with Server() as server:
        match, address = server.new_match(rule=0)
        with pytest.raises(InputError, match="Match not found"):
            play_on_server(address[:-4] + "0" * 4, "rules", 0)
        with pytest.raises(InputError, match="does not play"):
            play_on_server(address, "alphabeta", 0)
        monkeypatch.setenv(PASSWORD, "guess")
        with pytest.raises(InputError, match=r"401.*Invalid password"):
            play_on_server(address, "rules", 0)
        monkeypatch.delenv(PASSWORD)
        with pytest.raises(InputError, match=f"set the variables {USER} and {PASSWORD}"):
            play_on_server(address, "rules", 0)
    assert match.names == [None, None]


@pytest.mark.parametrize("address", ["http://ann:secret@127.0.0.1:1/matches/" + "0" * 36, "ann:secret@127.0.0.1:1"])
def test_a_password_in_the_address_is_refused_and_not_repeated(address, capsys):
    with pytest.raises(SystemExit):
        main(["engine", "curling", "rules", "--connect", address])
    message = capsys.readouterr().err
    assert "must not hold a user or a password" in message
    assert "secret" not in message


def test_a_server_that_is_not_there_or_goes_away(monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="cannot connect"):
            play_on_server(f"http://127.0.0.1:{unused.getsockname()[1]}/matches/{'0' * 36}", "rules", 0)
    monkeypatch.setattr(dc4_client, "_PATIENCE", 0)
    with Server(drop_rate=1) as server, pytest.raises(InputError, match="lost the server"):
        play_on_server(server.new_match(rule=0)[1], "rules", 0)
