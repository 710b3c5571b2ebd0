"""Outside engines as agents, and our agents as engines."""

import io
import json
import os
import shlex
import shutil
import sys
from types import SimpleNamespace

import psutil
import pytest
from helpers import all_end

from bonspiel.agents import make_agent
from bonspiel.arena import analyse, match, serve
from bonspiel.envs import InputError
from bonspiel.wrappers import OpponentVectorEnv

RHINO = shutil.which("gtp-rhino", path=os.environ["PATH"] + os.pathsep + "/usr/games")
needs_rhino = pytest.mark.skipif(not RHINO, reason="gtp-rhino is not installed")

# As strict as the protocol's text. It plays the first free cell, and logs each command and each board that it moves on.
# With a fault, it goes wrong on its first start. It always has a child of its own.
GOMOCUP_ENGINE = """
import json, os, pathlib, subprocess, sys, time
fault, folder = sys.argv[1], pathlib.Path(sys.argv[2])
first, size, stones = not (folder / "pids").exists(), 0, []
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"], stdout=subprocess.DEVNULL)

def log(name, *words):
    with (folder / name).open("a") as file:
        print(*words, file=file)

def say(text):
    print(text, end="\\r\\n", flush=True)

def move():
    points = [point for point, _ in stones]
    if len(set(points)) < len(points):
        return say("ERROR a cell has two stones")
    if [who for _, who in reversed(stones)] != ["21"[ply % 2] for ply in range(len(stones))]:
        return say("ERROR the stones are not in playing order")
    if first and fault not in ("none", "no restart"):
        while fault == "chatter":
            say("DEBUG thinking")
        time.sleep(60 * (fault == "hang"))
        if fault == "die":
            sys.exit(1)
        return say(points[0] if fault == "illegal" else "what?")
    stones.append((min({f"{x},{y}" for x in range(size) for y in range(size)} - set(points)), "1"))
    log("boards", json.dumps([point for point, _ in stones]))
    say(stones[-1][0])

log("pids", os.getpid(), child.pid)
lines = (line.decode().removesuffix("\\r\\n") for line in sys.stdin.buffer)
for line in lines:
    command, _, rest = line.partition(" ")
    log("commands", command)
    if command == "START" and not size:
        size = int(rest)
        say("MESSAGE hello\\r\\nOK")
    elif command == "RESTART" and fault != "no restart":
        stones.clear()
        say("OK")
    elif command == "BEGIN":
        say("ERROR a game is open") if stones else move()
    elif command == "TURN":
        stones.append((rest, "2"))
        move()
    elif command == "BOARD":
        stones += [tuple(stone.rsplit(",", 1)) for stone in iter(lines.__next__, "DONE")]
        move()
    elif command != "INFO":
        say("UNKNOWN")
"""


def command(*words):
    return shlex.join(map(str, [sys.executable, *words]))


def mock_engine(folder, fault="none", timeout=60):
    (folder / "engine.py").write_text(GOMOCUP_ENGINE)
    return f"gomocup:timeout={timeout},command={command(folder / 'engine.py', fault, folder)}"


def talk(game, agent, *lines):
    replies = io.StringIO()
    serve(game, agent, seed=0, commands=io.StringIO("\r\n".join(lines) + "\r\n"), replies=replies)
    return [line for line in replies.getvalue().splitlines() if line]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*were forfeited")
@pytest.mark.parametrize(
    ("fault", "cause"),
    [("hang", "time"), ("chatter", "time"), ("die", "exited"), ("illegal", "illegal"), ("nonsense", "what")],
)
def test_a_faulty_engine_forfeits_one_game_and_leaves_nothing_behind(tmp_path, fault, cause):
    engine = mock_engine(tmp_path, fault, timeout=2)
    with pytest.warns(UserWarning, match=f"forfeits a game: .*{cause}"):
        result = match("gomoku:size=5", engine, "random", games=2, workers=1)
    assert result.forfeits == 1
    pids = [int(pid) for pid in (tmp_path / "pids").read_text().split()]
    assert len(pids) == 4
    assert all_end([each for each in psutil.process_iter() if each.pid in pids], within_seconds=1)


@pytest.mark.parametrize(
    ("fault", "games", "opening_plies", "commands"),
    [
        ("none", 2, 0, {"BEGIN", "TURN", "RESTART"}),
        ("none", 2, 5, {"BOARD", "TURN", "RESTART"}),
        ("none", 16, 4, {"BOARD", "RESTART"}),
        ("no restart", 2, 4, {"BOARD", "TURN", "RESTART"}),
    ],
)
def test_a_strict_gomocup_engine_sees_each_game_as_it_was_played(tmp_path, fault, games, opening_plies, commands):
    engine = mock_engine(tmp_path, fault)
    result = match("gomoku:size=6", engine, "random", games=games, opening_plies=opening_plies, workers=1)
    assert result.forfeits == 0
    expected = set()
    for number, record in enumerate(result.records):
        points = tuple(f"{ord(move[0]) - ord('a')},{int(move[1:]) - 1}" for move in record.moves)
        expected |= {points[: ply + 1] for ply in range(opening_plies, len(points)) if ply % 2 == number % 2}
    assert {tuple(json.loads(line)) for line in (tmp_path / "boards").read_text().splitlines()} == expected
    assert set((tmp_path / "commands").read_text().split()) >= commands


def test_a_gomocup_engine_takes_a_position_and_is_an_envs_opponent(tmp_path):
    engine = mock_engine(tmp_path)
    assert next(analyse("gomoku:size=5", engine, position="XX-OO X---- ----- ----- ----- O")).best == "a3"
    envs = OpponentVectorEnv("gomoku:size=5", 2, opponent=engine, strict=True)
    envs.reset(seed=0)
    for _ in range(3):
        assert not envs.step(24 - envs.action_masks()[:, ::-1].argmax(axis=1))[2].any()
    envs.close()
    assert json.loads((tmp_path / "boards").read_text().splitlines()[-1]) == ["4,4", "0,0", "3,4", "0,1", "2,4", "0,2"]


def test_a_command_is_split_as_windows_would(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda program: program)
    monkeypatch.setattr("bonspiel.agents.external.engine.sys", SimpleNamespace(platform="win32"))
    agent = make_agent(r'gomocup:command="C:\Program Files\pbrain.exe" --book="my book" D:\it\'s', "gomoku")
    assert agent.arguments == [r"C:\Program Files\pbrain.exe", "--book=my book", r"D:\it\'s"]


@pytest.mark.slow
@needs_rhino
def test_grhino_plays_whole_games_with_passes():
    result = match("reversi", f"gtp:command={RHINO} -l 1", "random", games=16)
    assert (result.forfeits, result.opponent_forfeits) == (0, 0)
    assert result.score > 0.8
    assert any("pass" in record.moves for record in result.records)


@needs_rhino
def test_gtp_cannot_start_from_a_position():
    with pytest.raises(InputError, match="cannot set up a position"):
        next(analyse("reversi", f"gtp:command={RHINO}", position="XO" + "-" * 62 + " X"))


def test_a_missing_engine_is_refused():
    with pytest.raises(InputError, match="cannot find"):
        make_agent("gtp:command=no-such-engine --level=1,2", "reversi")
    with pytest.raises(InputError, match="needs the option command"):
        make_agent("gtp", "reversi")


@pytest.mark.slow
@pytest.mark.parametrize(("protocol", "game"), [("gtp", "reversi:size=6"), ("gomocup", "gomoku:size=7,exact=true")])
def test_our_engine_plays_through_our_client(protocol, game):
    served = command("-m", "bonspiel", "engine", game.partition(":")[0] if protocol == "gomocup" else game, "mcts")
    result = match(game, f"{protocol}:timeout=200,command={served}", "random", games=6, workers=1)
    assert (result.wins, result.opponent_forfeits) == (6, 0)


def test_gtp_commands():
    moves = "d3 c3 b3 b2 f5 a3 a1 c1"
    opening = [f"play {'bw'[ply % 2]} {move}" for ply, move in enumerate(moves.split())]
    dialogue = {
        "1 protocol_version": "=1 2",
        "known_command genmove # a comment": "= true",
        "boardsize 9": "? unacceptable size",
        "7 fly": "?7 unknown command",
        "play black": "? syntax error",
        "play white d3": "? illegal move",
        "play black pass": "? illegal move",
        "genmove white": "? it is black's turn",
        "undo": "? cannot undo",
        "final_score": "? cannot score",
        **dict.fromkeys(opening, "="),
        "play black e3": "? illegal move",
        "play white h8": "? illegal move",
        "genmove b": "= pass",
        "2 undo": "=2",
        "PLAY WHITE E3": "=",
        "quit": "=",
    }
    assert talk("reversi", "random", *dialogue, "name") == list(dialogue.values())


@pytest.mark.slow
def test_gtp_final_score():
    moves = [f"genmove {colour}" for colour in "bw" * 10]
    assert talk("reversi:size=4", "perfect", *moves, "final_score")[-1] == "= W+10"


def test_gomocup_commands():
    board = ["BOARD", *(f"{x},2,1" for x in range(4)), *(f"{x},7,2" for x in (1, 3, 5, 7, 9)), "DONE"]
    lines = ["START 21", "START 20", "info rule 1", *board, "TAKEBACK 4,2", "TURN 0,2", "TURN 20,0", "FLY"]
    answers = talk("gomoku", "alphabeta:depth=1", *lines, "INFO rule 2", "RESTART", "BEGIN", "END", "ABOUT")
    expected = ["ERROR", "OK", "4,2", "OK", "ERROR", "ERROR", "UNKNOWN", "OK", "ERROR"]
    assert [answer.split()[0] for answer in answers] == expected
