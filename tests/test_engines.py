"""Outside engines as agents, and our agents as engines."""

import io
import os
import shlex
import shutil
import sys

import psutil
import pytest

from bonspiel.agents import make_agent
from bonspiel.arena import analyse, match, serve
from bonspiel.envs import InputError

RHINO = shutil.which("gtp-rhino", path=os.environ["PATH"] + os.pathsep + "/usr/games")
needs_rhino = pytest.mark.skipif(not RHINO, reason="gtp-rhino is not installed")

# Goes wrong on its first start, with a child of its own. On later starts it plays the first free cell.
FAULTY_ENGINE = """
import os, pathlib, subprocess, sys, time
fault, log = sys.argv[1], pathlib.Path(sys.argv[2])
first = not log.exists()
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"], stdout=subprocess.DEVNULL)
with log.open("a") as file:
    print(os.getpid(), child.pid, file=file)
for line in sys.stdin:
    line = line.strip()
    if line.startswith("START"):
        print("MESSAGE hello\\nOK", flush=True)
    elif line == "BOARD":
        taken = set()
    elif line.count(",") == 2:
        taken.add(line[:-2])
    elif line == "DONE" and first:
        while fault == "chatter":
            print("DEBUG thinking", flush=True)
        time.sleep(60 * (fault == "hang"))
        if fault == "die":
            sys.exit(1)
        print(min(taken) if fault == "illegal" else "what?", flush=True)
    elif line == "DONE":
        print(min({f"{x},{y}" for x in range(5) for y in range(5)} - taken), flush=True)
"""


def command(*words):
    return shlex.join(map(str, [sys.executable, *words]))


def talk(game, agent, *lines):
    replies = io.StringIO()
    serve(game, agent, seed=0, commands=io.StringIO("\r\n".join(lines) + "\r\n"), replies=replies)
    return [line for line in replies.getvalue().splitlines() if line]


@pytest.mark.filterwarnings("ignore:.*were forfeited")
@pytest.mark.parametrize(
    ("fault", "cause"),
    [("hang", "time"), ("chatter", "time"), ("die", "exited"), ("illegal", "illegal"), ("nonsense", "what")],
)
def test_a_faulty_engine_forfeits_one_game_and_leaves_nothing_behind(tmp_path, fault, cause):
    (tmp_path / "engine.py").write_text(FAULTY_ENGINE)
    engine = f"gomocup:timeout=3,command={command(tmp_path / 'engine.py', fault, tmp_path / 'pids')}"
    with pytest.warns(UserWarning, match=f"forfeits a game: .*{cause}"):
        result = match("gomoku:size=5", engine, "random", games=2, workers=1)
    assert result.forfeits == 1
    pids = [int(pid) for pid in (tmp_path / "pids").read_text().split()]
    assert len(pids) == 4
    _, alive = psutil.wait_procs([each for each in psutil.process_iter() if each.pid in pids], timeout=1)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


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


def test_gtp_final_score():
    moves = [f"genmove {colour}" for colour in "bw" * 10]
    assert talk("reversi:size=4", "perfect", *moves, "final_score")[-1] == "= W+10"


def test_gomocup_commands():
    board = ["BOARD", *(f"{x},2,1" for x in range(4)), *(f"{x},7,2" for x in (1, 3, 5, 7, 9)), "DONE"]
    lines = ["START 21", "START 20", "info rule 1", *board, "TAKEBACK 4,2", "TURN 0,2", "TURN 20,0", "SWAP2BOARD"]
    answers = talk("gomoku", "alphabeta:depth=1", *lines, "INFO rule 4", "RESTART", "BEGIN", "END", "ABOUT")
    expected = ["ERROR", "OK", "4,2", "OK", "ERROR", "ERROR", "UNKNOWN", "OK", "ERROR"]
    assert [answer.split()[0] for answer in answers] == expected
