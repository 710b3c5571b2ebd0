import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from stopping_speed import is_alive

from bonspiel.agents.profile import AgentProfile
from bonspiel.envs import make_game
from bonspiel.envs.core import Batch, Start, has_rules_of
from bonspiel.storage.arrays import read_arrays

DATA = Path(__file__).parent / "data"
ROOT = Path(__file__).parent.parent
BOARD_GAMES = ["tictactoe", "reversi", "gomoku", "duel"]
# Small enough that games end often.
SHORT_GAMES = ["tictactoe", "reversi:size=4", "gomoku:size=5,connect=4", "duel:max_plies=12", "curling:ends=1"]


def read_json_lines(name):
    return [json.loads(line) for line in (DATA / name).read_text().splitlines()]


def random_games(spec, count, plies, seed=0):
    """Unfinished games after some random plies."""
    games = Batch(make_game(spec), count, trails=True)
    games.seed(seed)
    games.restart(games.rows, Start(games.start, plies))
    return games


def pick(rng, mask):
    """A random legal action; with no mask, a curling shot that mostly stays in play."""
    if mask is None:
        return rng.uniform((-0.3, -0.4, -1), (0.3, 0.7, 1)).astype(np.float32)
    return rng.choice(np.flatnonzero(mask)) if mask.any() else 0


def aec_pick(rng, env):
    observation, _, terminated, _, info = env.last()
    mask = observation["action_mask"] if isinstance(observation, dict) else info.get("action_mask")
    return None if terminated else pick(rng, mask)


def same_weights(*runs):
    first, second = (read_arrays(run / "agent.safetensors")[0] for run in runs)
    return all((first[name] == second[name]).all() for name in first)


def run_python(*arguments, cwd=None, stdin=None, check=True, **environment):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | environment,
        input=stdin,
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def all_end(processes, within_seconds):
    """psutil's own wait would sit out the whole time for a zombie."""
    deadline = time.monotonic() + within_seconds
    while any(map(is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.02)
    return not any(map(is_alive, processes))


def tactics(games, masks):
    return AgentProfile.of(games.game, has_rules_of).tactics(games, games.rows, masks)


def complaints(stderr):
    """All but the note that a command gives when its cache is cold."""
    return [line for line in stderr.decode().splitlines() if not line.startswith("Compiling for the first use")]


def as_psq(moves):
    return "Piskvorky 15x15, 11:11, 0\n" + "".join(f"{ord(move[0]) - 96},{move[1:]},5\n" for move in moves.split())
