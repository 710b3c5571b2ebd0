"""Whole games in each protocol, against strict engines and strict controllers."""

import contextlib
import io
import itertools
import os
import queue
import re
import shlex
import subprocess
import sys
import threading
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import psutil
import pytest
from strict_engines import START, first_move, new_reversi, play

from bonspiel.agents import Agent, AgentFactory, Analysis, make_agent
from bonspiel.arena import analyse, match, serve
from bonspiel.envs import InputError, curling, initial_state, make_game

GGF = f"(;GM[Othello]PC[NBoard]PB[a]PW[b]RE[?]TI[15:00]TY[8]BO[8 {START} *]{{}};)"


def strict(protocol, log, options=""):
    words = [sys.executable, str(Path(__file__).with_name("strict_engines.py")), protocol, str(log)]
    return f"{protocol}:{options}command={shlex.join(words)}"


@contextlib.contextmanager
def served(game, agent):
    """Gives `say(*messages)`, which returns all that the engine wrote before it asked for another."""
    commands, idle, replies = queue.Queue(), queue.Queue(), io.StringIO()

    def heard():
        while (message := commands.get()) is not None:
            yield message
            idle.put(True)

    def say(*messages):
        for message in messages:
            commands.put(message)
            idle.get(timeout=300)
        text = replies.getvalue()
        replies.seek(0)
        replies.truncate()
        return text

    options = dict(seed=0, commands=heard(), replies=replies)
    (engine := threading.Thread(target=serve, args=(game, agent), kwargs=options, daemon=True)).start()
    yield say
    commands.put(None)
    engine.join()


class Timed(Agent):
    """Plays at random, rates every position alike, and keeps its time limits."""

    def __init__(self, game, value=None):
        super().__init__(make_game(game))
        self.limits, self.value = [], value

    def limit_time(self, seconds):
        self.limits.append(seconds)

    def act(self, games, rows):
        return games.random_actions(rows)

    def analyse(self, games, row):
        return Analysis(int(self.act(games, games.rows)[0]), self.value)


def for_any_rule(agent):
    """Each agent that this builds keeps its time limits in the list of the given one."""

    def build(game):
        built = Timed(game, agent.value)
        built.limits = agent.limits
        return built

    return AgentFactory("timed", build)


@pytest.mark.parametrize(("protocol", "options"), [("gtp", ""), ("nboard", "depth=3,")])
def test_a_strict_reversi_engine_plays_whole_games(protocol, options, tmp_path):
    result = match("reversi", strict(protocol, tmp_path / "log", options), "random", games=10, workers=1)
    assert result.forfeits == 0
    assert re.search("pass|move PA", (tmp_path / "log").read_text())


def test_a_gomocup_engine_may_suggest_its_moves_and_gets_our_info(tmp_path):
    engine = strict("gomocup", tmp_path / "log", "info=max_depth=4; thread_num 1,")
    assert match("gomoku:size=6,renju=true", engine, "random", games=2, workers=1).games == 2
    lines = (tmp_path / "log").read_text().splitlines()
    assert {"INFO rule 4", "INFO max_depth 4", "INFO thread_num 1"} <= set(lines)
    assert match("gomoku:size=6", engine, "random", games=2, workers=1).forfeits == 0
    with pytest.raises(InputError, match="no such pair"):
        make_agent(strict("gomocup", tmp_path / "log", "info=rule=1\nEND,"), "gomoku")


def test_a_dcp_engine_like_the_official_sample_plays_whole_games(tmp_path):
    result = match("curling:ends=2,extra_ends=false", strict("dcp", tmp_path / "log"), "rules", games=2, workers=1)
    assert result.forfeits == 0
    played = result.records[0].replay()
    assert played.actions[played.states[:-1, 0] == 0, 2].tolist() == [-1, 1] * 8  # never an earlier shot's echo


def test_a_whole_game_for_a_gtp_controller():
    state, agent = new_reversi(), Timed("reversi")
    with served("reversi", agent) as say:
        assert {"list_games", "set_game", "time_settings", "time_left", "reg_genmove"} <= set(
            say("list_commands").split()
        )
        assert say("1 list_games", "2 set_game Go") == "=1 Othello\n\n?2 unsupported game\n\n"
        assert say("set_game Othello", "boardsize 8", "clear_board", "time_settings 300 0 0") == "=\n\n" * 4
        while not state.is_terminal():
            if state.current_player():
                assert say(f"play white {first_move(state)}") == "=\n\n"
                play(state, "white", first_move(state))
            else:
                advice = say("reg_genmove black")
                assert say("genmove black") == advice
                play(state, "black", re.fullmatch(r"= ([a-h][1-8]|pass)\n\n", advice)[1])
        assert say("final_score")[2] == {1: "B", -1: "W", 0: "0"}[state.returns()[0]]
    assert agent.limits[0] == pytest.approx(0.7 * 300 / 30)


@pytest.mark.parametrize(
    ("commands", "limit"),
    [
        ([], np.inf),
        (["time_settings 10 1 0"], np.inf),
        (["time_settings 0 20 2"], 10),
        (["time_settings 600 20 2", "time_left b 60 0", "time_left w 1 0"], 2),
        (["time_settings 600 20 5", "time_left black 12 3"], 4),
    ],
)
def test_gtp_clocks(commands, limit):
    with served("reversi", agent := Timed("reversi")) as say:
        assert "?" not in say(*commands, "genmove b")
        assert say("time_left b soon 0") == "? syntax error\n\n"
    assert agent.limits == [pytest.approx(0.7 * limit)]


def test_a_whole_game_for_nboard():
    state = new_reversi()
    with served("reversi", "mcts:playouts=50") as say:
        assert say("nboard 2", "set depth 4", "set contempt 0", "a new command") == "set myname Bonspiel\n"
        assert say(f"set game {GGF.format('B[F5//1.0]')}", "ping 1") == "pong 1\n"
        play(state, "black", "f5")
        hints = re.findall(r"(?m)^search ([A-H][1-8]) -?\d+\.\d+ 0 \d+$", say("hint 2"))
        assert len(set(hints)) == 2
        assert set(hints) < {"D6", "F4", "F6"}
        while not state.is_terminal():
            say("go")  # which must not make the move
            move = re.fullmatch(r"=== ([A-H][1-8]|PA)//[0-9.]+\n", say("go"))[1]
            play(state, "bw"[state.current_player()], move)
            assert say(f"move {move}/1.5/0.2") == ""
        assert say("learn") == "learned\n"


@pytest.mark.parametrize("command", ["move A1", f"set game {GGF.format('B[A1]')}"])
def test_nboard_gets_no_move_for_a_position_that_was_lost(command):
    with served("reversi", "random") as say:
        say("nboard 2")
        assert re.fullmatch("status .*illegal.*\nstatus .*unknown.*\n", say(command, "go"))
        assert say(f"set game {GGF.format('')}", "go").startswith("===")


def test_an_nboard_engine_is_set_up_once_for_each_game(tmp_path):
    match("reversi", strict("nboard", tmp_path / "log"), "random", games=2, workers=1)
    commands = [line.split()[:2] for line in (tmp_path / "log").read_text().splitlines()]
    assert commands.count(["set", "game"]) == 2
    assert commands.count(["go"]) > 40


@pytest.mark.slow
@pytest.mark.parametrize("search", ["go", "hint 3"])
def test_a_ping_stops_a_search_that_would_never_end(search):
    lines = ["nboard 2", "set depth 60", f"set game {GGF.format('')}", search, "ping 7", "set depth 1", "go"]
    command = [sys.executable, "-m", "bonspiel", "engine", "reversi", "expert"]
    done = subprocess.run(command, input="\n".join([*lines, ""]), capture_output=True, text=True, timeout=300)
    assert re.fullmatch(r"set myname Bonspiel\n(status\n)?pong 7\n=== [C-F][3-6]/.*\n", done.stdout)


@pytest.mark.parametrize(("rule", "is_won"), [(1, True), (9, False)])
def test_a_five_that_is_shut_in_does_not_end_a_game_of_caro(rule, is_won):
    theirs = [f"{x},0,2" for x in range(1, 6)]
    ours = [f"{point},1" for point in ("0,0", "6,0", "0,9", "6,9")]
    with served("gomoku", "expert:nodes=50") as say:
        answer = say("START 10", f"INFO rule {rule}", "BOARD", *theirs, *ours, "DONE")
    assert ("ERROR" in answer) == is_won


@pytest.mark.parametrize(
    ("stones", "move"),
    [
        ("4,7,1 5,7,1 6,7,1 7,7,1 3,7,2", "8,7"),
        ("4,7,2 5,7,2 6,7,2 7,7,2 3,7,1", "8,7"),
        # The first stone is Black's. The six at 4,0 wins for White, and is forbidden to Black.
        ("9,9,2 0,0,1 1,0,1 2,0,1 3,0,1 5,0,1", "4,0"),
        ("0,0,1 1,0,1 2,0,1 3,0,1 5,0,1 9,5,2 9,6,2 9,7,2 9,8,2 9,4,1 12,12,1", "9,9"),
    ],
)
def test_a_puzzle_may_have_counts_that_no_game_reaches(stones, move):
    with served("gomoku", "expert:nodes=50") as say:
        answer = say("START 15", "INFO rule 4", "BOARD", *stones.split(), "DONE")
    assert answer.split()[-1] == move


def test_an_engine_is_told_whose_each_stone_of_a_puzzle_is(tmp_path):
    position = "XXX-O" + "-" * 20 + " X"
    list(analyse("gomoku:size=5", strict("gomocup", tmp_path / "log"), position=position))
    assert "BOARD\n0,0,1 4,0,2 1,0,1 2,0,1\n" in (tmp_path / "log").read_text()


@pytest.mark.slow
def test_its_tree_keeps_within_the_memory_that_gomocup_allows():
    """The search has no other limit that it could reach, so it ends when its tree is full."""
    make_agent("expert", "gomoku:size=20").prepare()  # compiling takes memory of its own
    command = [sys.executable, "-m", "bonspiel", "engine", "gomoku:size=20", "expert:ms=3600000"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as engine:
        print("START 20", file=engine.stdin, flush=True)
        assert engine.stdout.readline() == "OK\n"
        allowed = psutil.Process(engine.pid).memory_info().rss + 40 * 2**20
        print(f"INFO max_memory {allowed}\nBOARD\n0,0,2\n19,19,1\n1,18,2\nDONE", file=engine.stdin, flush=True)
        assert re.fullmatch(r"\d+,\d+\n", engine.stdout.readline())
        assert allowed - 35 * 2**20 < psutil.Process(engine.pid).memory_info().rss < allowed


@pytest.mark.parametrize(("value", "swaps"), [(-0.5, True), (0.5, False)])
def test_a_whole_game_of_swap2_and_renju_for_a_gomocup_manager(value, swaps):
    state, agent = initial_state("gomoku:size=10,renju=true"), Timed("gomoku", value)

    def place(text):
        for x, y in re.findall(r"(\d+),(\d+)", text):
            state.apply_action(10 * int(y) + int(x))

    with served("gomoku", for_any_rule(agent)) as say:
        assert say("START 10", "INFO rule 4", "INFO timeout_turn 1000", "INFO time_left 2147483647") == "OK\n"
        place(offer := say("SWAP2BOARD", "DONE"))
        assert re.fullmatch(r"\d,\d \d,\d \d,\d\n", offer)
        answer = say("RESTART", "SWAP2BOARD", *offer.split(), "DONE")
        assert re.fullmatch("OK\nSWAP\n" if swaps else r"OK\n\d,\d\n", answer)
        place(answer)
        while not state.is_terminal():
            place(point := "{1},{0}".format(*divmod(state.legal_actions()[-1], 10)))
            if not state.is_terminal():
                place(answer := say(f"TURN {point}"))
                assert re.fullmatch(r"\d,\d\n", answer)
    assert max(agent.limits) == pytest.approx(0.7)


def test_building_the_agent_for_a_new_gomocup_rule_comes_out_of_that_moves_time(monkeypatch):
    quarters = itertools.count(step=0.25)
    monkeypatch.setattr("bonspiel.arena.games.gomoku.gomocup.time", Mock(perf_counter=lambda: next(quarters)))
    agent = Timed("gomoku")
    with served("gomoku", for_any_rule(agent)) as say:
        say("START 10", "INFO rule 4", "INFO timeout_turn 1000", "BEGIN", "RESTART", "BEGIN")
    assert agent.limits == pytest.approx([0.7 * 0.75, 0.7])


def test_an_agent_that_was_built_for_one_gomocup_rule_does_not_play_another():
    with served("gomoku", make_agent("random", "gomoku")) as say:
        assert "ERROR the agent random plays gomoku, not gomoku:renju=true" in say("START 10", "INFO rule 4", "BEGIN")


@pytest.mark.slow
def test_pbrain_takes_no_arguments_and_lines_that_end_in_cr():
    program, environment = Path(sys.executable).with_name("pbrain-bonspiel"), os.environ | {"BONSPIEL_AGENT": "hard"}
    stones = "".join(f"{x},0,1\r{x},5,2\r" for x in range(4))
    done = subprocess.run(
        program, input=f"START 20\rBOARD\r{stones}DONE\rEND\r".encode(), env=environment, capture_output=True
    )
    assert (done.stdout.split(), done.returncode) == ([b"OK", b"4,0"], 0)


def test_a_whole_end_for_a_dcp_manager():
    stones = np.full((16, 2), np.nan)
    with served("curling", "rules") as say:
        assert say("ISREADY\0") == "READYOK\0"
        assert say("NEWGAME a b\0", "GAMEINFO 1 0 2\0", "SETORDER\0", "PUTSTONE\0") == "SETORDER 0 1\0PUTSTONE 1\0"
        assert (
            say("NEWGAME a b\0", "GAMEINFO 0 0 4\0", f"PLAYERINFO{' 0.1 0.1 34' * 4}\0", "SETORDER\0")
            == "SETORDER 0 1 2 3\0"
        )
        for shot in range(16):
            sheet = " ".join(map(str, np.nan_to_num(stones).flat))
            assert say(f"SETSTATE {shot} 0 1 {shot % 2}\0", f"POSITION {sheet}\0") == ""
            if shot % 2:
                vx, vy, flag = re.fullmatch(r"BESTSHOT (\S+) (\S+) ([01])\0", say("GO 9000 9000\0")).groups()
                stones = curling.simulate(stones, shot, float(vx), float(vy), 1 - 2 * int(flag))
        assert curling.score(stones) < 0
        assert say("SCORE -1\0", "GAMEOVER WIN\0") == ""
