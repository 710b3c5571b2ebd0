"""How long `bonspiel review` takes on real games, and whether its figures hold.

The games are in the folder that BONSPIEL_TEST_DATA names. Each time is that of a whole command, with its start-up.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from timing import show_machine

from bonspiel.arena import Record, analyse, match, replay, review
from bonspiel.arena.reviews.result import ReviewedMove
from bonspiel.arena.reviews.reviewing import review_last_move
from bonspiel.envs import make_game
from bonspiel.envs.core import replayed

sys.path.append(str(Path(__file__).parents[1] / "examples" / "connect_four"))
__import__("connect_four")

REVERSI_GAMES = 40
SOLVED_FROM = 20
"""Empty cells."""
CURLING_GAMES = 12


def timed_review(file: Path, number: int = 1) -> tuple[float, list[dict[str, Any]]]:
    command = [sys.executable, "-m", "bonspiel", "review", str(file), "--number", str(number), "--json"]
    start = time.perf_counter()
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return time.perf_counter() - start, json.loads(output)["moves"]


def show_times(title: str, reviews: list[tuple[float, list[dict[str, Any]]]]) -> None:
    seconds = [each for each, _ in reviews]
    moves = statistics.mean(len(each) for _, each in reviews)
    times = f"median {statistics.median(seconds):.1f} s, slowest {max(seconds):.1f} s"
    print(f"{title}: {len(reviews)} games of {moves:.0f} moves on average, {times}", flush=True)


def reversi(file: Path) -> None:
    games = list(replay(file))
    places = np.random.default_rng(0).choice(len(games), REVERSI_GAMES, replace=False).tolist()
    timed_review(file)  # it may have to compile
    reviews = [timed_review(file, place + 1) for place in places]
    show_times("Reversi", reviews)
    print(f"  the least loss is {min(move['loss'] for _, moves in reviews for move in moves)}")

    agreements = []
    for place, (_, moves) in zip(places, reviews, strict=True):
        played = games[place]
        for move, state in zip(moves, played.states, strict=False):
            position = played.game.format_position(state)
            if position.count("-") <= SOLVED_FROM:
                (solved,) = analyse(played.game, "perfect", position=position)
                agreements.append(move["exact"] and move["loss"] == solved.value - solved.moves[move["move"]])
    print(f"  from {SOLVED_FROM} empty cells on, {sum(agreements)} of {len(agreements)} losses are the solver's")


def gomoku(folder: Path) -> None:
    files = sorted(folder.glob("*.psq"))
    first_of_each_game = {next(replay(file)).record.game: file for file in reversed(files)}
    for file in first_of_each_game.values():  # each rule and size may have to compile
        timed_review(file)
    show_times("Gomoku", [timed_review(file) for file in files])


def curling(file: Path) -> None:
    timed_review(file)
    show_times("Curling", [timed_review(file) for _ in range(3)])

    gaps, calls, throws = [], [], []
    for found in review(match("curling:ends=2", "pretrained", "rules", games=CURLING_GAMES).records):
        # The curve is the first player's, and a loss is the mover's.
        for move, change in zip(found.moves, np.diff(found.curve()), strict=True):
            gaps.append(abs(move.call + move.throw + (-change if move.mover else change)))
            calls.append(move.call)
            throws.append(move.throw)
    print(f"  over {len(gaps)} shots, call and throw miss the change in win probability by at most {max(gaps):.1g}")
    error = 1.96 * np.std(throws) / np.sqrt(len(throws))
    print(f"  the mean call loses {np.mean(calls):.2%}, and the mean throw {np.mean(throws):.2%} +- {error:.2%}")


def connect_four(file: Path) -> None:
    """It stands for a user's game, which has no expert. Each solved position gives a right move and a wrong one."""
    game = make_game("connect4")
    rng = np.random.default_rng(0)
    judged: dict[str, list[ReviewedMove]] = {"right": [], "wrong": []}
    for case in map(json.loads, file.read_text().splitlines()):
        games = replayed(game, moves=case["moves"])
        legal = map(game.format_move, np.flatnonzero(games.masks(games.rows)[0]))
        for kind, moves in ("right", case["best"]), ("wrong", [move for move in legal if move not in case["best"]]):
            record = Record("connect4", moves=f"{case['moves']} {rng.choice(moves)}")
            judged[kind].append(review_last_move(record.replay()))

    for kind, moves in judged.items():
        for title, exact in ("exactly", True), ("by playouts", False):
            blamed = [move.mistake for move in moves if move.exact == exact]
            print(f"Connect Four: of {len(blamed)} {kind} moves judged {title}, {sum(blamed)} are called mistakes")


if __name__ == "__main__":
    show_machine()
    if "BONSPIEL_TEST_DATA" not in os.environ:
        print("The reviews are skipped, since BONSPIEL_TEST_DATA is not set.")
        sys.exit()
    data = Path(os.environ["BONSPIEL_TEST_DATA"])
    reversi(data / "reversi" / "WTH_2025.wtb")
    gomoku(data / "gomoku")
    curling(data / "curling" / "game_fcv1_rulebased.dcl2")
    connect_four(data / "connect4" / "positions.jsonl")
