"""Served experts with one second for a whole game, from an empty compile cache. Name games to measure only those."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

from timing import show_machine

from bonspiel.agents import make_agent
from bonspiel.agents.games.gomoku.gomocup import format_point, parse_point
from bonspiel.agents.games.reversi.gtp import COLOURS
from bonspiel.envs.core import Batch, Start

GAMES, SECONDS = 200, 1.0
Ask = Callable[[str], str]


def gtp_move(ask: Ask, games: Batch, seconds: float) -> int:
    game, moves = games.game, games.trails[0].moves
    for ply in range(0 if seconds == SECONDS else len(moves) - 1, len(moves)):
        ask(f"play {COLOURS[ply % 2]} {game.format_move(moves[ply])}")
    ask(f"time_left {COLOURS[len(moves) % 2]} {seconds:.3f} 0")
    return game.parse_move(ask(f"genmove {COLOURS[len(moves) % 2]}").removeprefix("= "))


def gomocup_move(ask: Ask, games: Batch, seconds: float) -> int:
    points = [format_point(games.game, cell) for cell in games.trails[0].moves]
    board = ["BOARD", *(f"{point},{1 + (len(points) - ply) % 2}" for ply, point in enumerate(points)), "DONE"]
    lines = board if seconds == SECONDS else [f"TURN {points[-1]}"]
    return parse_point(games.game, ask("\n".join([f"INFO time_left {int(1000 * seconds)}", *lines])))


PROTOCOLS = {"reversi": ("clear_board", gtp_move), "gomoku:size=15": ("START 15", gomocup_move)}


def measure(spec: str, engine: subprocess.Popen[str]) -> None:
    def ask(lines: str) -> str:
        print(lines, file=engine.stdin, flush=True)
        return next(line for line in engine.stdout if line.strip()).strip()

    (new_game, move), opponent, left = PROTOCOLS[spec], make_agent("expert:nodes=200", spec), []
    for number in range(GAMES):
        ask(new_game)
        games, seconds = Batch(opponent.game, trails=True, strict=True), SECONDS
        games.seed(number)
        games.restart(games.rows, Start(games.start, opening_plies=4))
        while len(rows := games.unfinished()):
            if games.movers(rows)[0] == number % 2:
                started, actions = time.perf_counter(), games.new_actions(1) + move(ask, games, seconds)
                seconds -= time.perf_counter() - started
            else:
                actions = opponent.act(games, rows)
            games.play(rows, actions)
        left.append(seconds)
    print(
        f"{spec}: {sum(each < 0 for each in left)} of {GAMES} games lost on time; it had {1000 * left[0]:.0f} ms left "
        f"after the first, {1000 * min(left):.0f} at the least and {1000 * sum(left) / GAMES:.0f} on average",
        flush=True,
    )


if __name__ == "__main__":
    show_machine()
    for name in sys.argv[1:] or PROTOCOLS:
        command, pipes = [sys.executable, "-m", "bonspiel", "engine", name, "expert"], subprocess.PIPE
        with tempfile.TemporaryDirectory() as cold:
            environment = os.environ | {"NUMBA_CACHE_DIR": cold}
            with subprocess.Popen(command, stdin=pipes, stdout=pipes, text=True, env=environment) as process:
                measure(name, process)
