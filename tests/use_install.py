"""What `check_install.py` runs in its new environment. Between them, these steps reach every dependency.

Nothing is compiled yet, and that takes most of the time, so the steps keep to few games and searches.
"""

import json
import shlex
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import gymnasium
import mslex
from pettingzoo.test import parallel_api_test

import bonspiel
from bonspiel.cli import COMMANDS, main

PROGRAM = Path(sys.executable).with_name("bonspiel")
SMOKE = "--preset smoke --yardsticks random --history 2"


def command(line):
    with redirect_stdout(StringIO()) as printed:
        try:
            main(shlex.split(line))
        except SystemExit as stop:
            assert not stop.code, line
    return printed.getvalue()


def envs():
    assert bonspiel.__file__.startswith(sys.prefix)
    bonspiel.testing.check_game("tictactoe")
    parallel_api_test(bonspiel.envs.tictactoe.parallel_env())
    many = gymnasium.make_vec("bonspiel/TicTacToe-v0", 4)
    _, info = many.reset(seed=0)
    assert many.step(info["action_mask"].argmax(axis=1))[0].shape == (4, 3, 3, 2)

    renju = bonspiel.envs.gomoku.env(size=15, renju=True, render_mode="human")
    renju.reset(options={"moves": "g8 a1 i8 a3 h7 a5 h9 a7"})
    assert not renju.last()[0]["action_mask"][renju.game.parse_move("h8")]  # a double three
    renju.render()
    renju.close()

    curling = bonspiel.envs.curling.env(engine="pymunk", noise=0)
    curling.reset(seed=0)
    curling.step(bonspiel.envs.curling.aim_draw(x=0, y=4.88, spin=1))
    curling.step(bonspiel.envs.curling.aim_hit(x=0, y=4.88, spin=1))
    assert curling.position["shot"] == 2


def shipped_agents():
    for game in ("tictactoe", "reversi", "gomoku", "duel", "curling:ends=2"):
        assert bonspiel.arena.match(game, "pretrained:sims=0", "random", games=10).score >= 0.7, game
    for game in ("reversi", "gomoku"):
        assert bonspiel.arena.match(game, "expert:nodes=500", "random", games=4).score == 1, game


def commands():
    for name in COMMANDS:
        assert name in command(f"{name} --help")
    assert "curling" in command("list")
    assert "Elo" in command("tournament tictactoe perfect random --games 10 --plot elo.png")
    assert Path("elo.png").read_bytes().startswith(b"\x89PNG")
    assert "cannot be beaten" in command("exam tictactoe perfect --positions 5")
    assert json.loads(command("analyse duel --agent perfect --json"))["value"] == 0


def records():
    command("match reversi random random --games 2 --record games.jsonl")
    played = [record.moves for record in bonspiel.arena.read_records("games.jsonl")]
    for suffix in ("pgn", "ggf", "sgf"):
        command(f"replay games.jsonl --out games.{suffix}")
        assert [record.moves for record in bonspiel.arena.read_records(f"games.{suffix}")] == played, suffix
    Path("typed.txt").write_text("1. f5d6 2. c3\n")
    assert bonspiel.arena.read_records("typed.txt")[0].moves == ["f5", "d6", "c3"]
    assert json.loads(command(f"replay {Path(__file__).parent}/data/game_fcv1_rulebased.dcl2 --json"))["score"]
    command("replay typed.txt --gif game.gif")
    assert Path("game.gif").read_bytes().startswith(b"GIF")


def recipes():
    for recipe in ("monte-carlo", "td", "ppo", "alphazero"):
        command(f"train tictactoe {recipe} {SMOKE} --out {recipe}")
        resumed = command(f"train tictactoe {recipe} {SMOKE} --out {recipe} --iterations 3 --json")
        assert json.loads(resumed)["iteration"] == 3, recipe
    command(f"train curling:ends=1 kr-dl-uct {SMOKE} --out kr-dl-uct")
    assert list(Path("kr-dl-uct/tensorboard").iterdir())
    assert Path("kr-dl-uct/plots.png").read_bytes().startswith(b"\x89PNG")
    command("compare ppo alphazero --plot runs.svg")
    assert "<svg" in Path("runs.svg").read_text()
    command("export tictactoe ppo model.zip")
    assert bonspiel.arena.match("tictactoe", "sb3:path=model.zip", "random", games=2).forfeits == 0


def engines():
    engine = shlex.join([str(PROGRAM), "engine", "reversi", "random"])
    assert bonspiel.arena.match("reversi", f"gtp:command={engine}", "random", games=2).forfeits == 0
    assert mslex.split('"a b" c') == ["a b", "c"]  # only Windows would reach it through Bonspiel


def page():
    def ask(path, question=None):
        body = question and json.dumps(question).encode()
        request = urllib.request.Request(address + path, body, {"Content-Type": "application/json"})
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
                return answer.read().decode()
        except urllib.error.HTTPError as refusal:
            return f"{refusal.code} {refusal.read().decode()}"

    start = [PROGRAM, "play", "ppo", "--port", "0", "--no-browser"]
    with subprocess.Popen(start, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1]
            assert "<title>Bonspiel" in ask("")
            assert "import" in ask("games/duel.js")
            assert "duel" in json.loads(ask("api/games"))["games"]
            record = {"format": 1, "game": "tictactoe", "moves": ["a1"]}
            assert json.loads(ask("api/move", {"record": record, "agent": "hard"}))["move"] == "b2"
            assert ask("api/move", {"record": record}).startswith("4")
        finally:
            server.kill()


def onnx():
    for game in ("tictactoe", "gomoku"):  # a dense network, and a convolutional one
        command(f"export {game} pretrained {game}.onnx")
        assert bonspiel.arena.match(game, f"onnx:path={game}.onnx", "random", games=10).score >= 0.7, game


def minari():
    from minari import load_dataset

    command("collect tictactoe random --games 2 --minari played-v0")
    assert load_dataset("played-v0").total_episodes == 4


STEPS = {"core": (envs, shipped_agents, commands, records, recipes, engines, page), "extras": (onnx, minari)}

if __name__ == "__main__":
    for step in STEPS[sys.argv[1]]:
        began = time.monotonic()
        step()
        print(f"{step.__name__}: {time.monotonic() - began:.0f} s", flush=True)
