"""Engines that hold a controller to their protocol's text. Run as `strict_engines.py PROTOCOL LOG`.

They exit at the first message that breaks it, which forfeits the game. Reversi's rules are OpenSpiel's.
"""

import os
import re
import sys
import time

START = "-" * 27 + "O*------*O" + "-" * 27


def new_reversi():
    import pyspiel

    return pyspiel.load_game("othello").new_initial_state()


def play(state, colour, move):
    assert state.current_player() == "bw".index(colour[0].lower())
    state.apply_action(state.string_to_action("pass" if move == "PA" else move.lower()))


def first_move(state):
    return state.action_to_string(state.legal_actions()[0])


def gtp(log):
    state = None
    for line in sys.stdin:
        print(line.strip(), file=log, flush=True)
        answer = ""
        match line.split():
            case ["boardsize", "8"]:
                state = None
            case ["clear_board"]:
                state = new_reversi()
            case ["play", colour, move]:
                play(state, colour, move)
            case ["genmove", colour]:
                play(state, colour, answer := first_move(state))
            case _:
                raise AssertionError(line)
        print(f"= {answer.upper()}\n", flush=True)


def nboard(log):
    assert next(sys.stdin) == "nboard 2\n"
    depth = state = None
    for line in sys.stdin:
        print(line.strip(), file=log, flush=True)
        if game := re.fullmatch(rf"set game \(;GM\[Othello\].*TY\[8\]BO\[8 {re.escape(START)} \*\](.*);\)\n", line):
            state = new_reversi()
            for colour, move in re.findall(r"([BW])\[(..)\]", game[1]):
                play(state, colour, move)
        elif line.startswith("move "):
            play(state, "BW"[state.current_player()], line.split()[1])
        elif line.startswith("set depth "):
            depth = int(line.split()[2])
            print(f"set myname Strict{depth}", flush=True)
        elif line.startswith("ping "):
            print(f"pong {int(line.split()[1])}", flush=True)
        else:
            assert line == "go\n" and depth
            print(f"status thinking\nnodestats 1 0.00\n=== {first_move(state)} -1.00 0.0\nstatus", flush=True)


def gomocup(log):
    """It ends its lines with CR alone, and only suggests its moves."""
    size, stones, suggested = 0, set(), None
    lines = (line.decode().removesuffix("\r\n") for line in sys.stdin.buffer)
    for line in lines:
        print(line, file=log, flush=True)
        command, _, rest = line.partition(" ")
        assert (command == "PLAY") == (suggested is not None)
        if command in ("START", "RESTART"):
            size, stones, answer = int(rest or size), set(), "OK"
        elif command == "PLAY":
            assert rest == suggested
            answer, suggested = rest, None
            stones.add(rest)
        elif command != "INFO":
            board = list(iter(lines.__next__, "DONE")) if command == "BOARD" else []
            print(*board, file=log, end="\n" * bool(board), flush=True)
            stones |= {rest, *(stone.rpartition(",")[0] for stone in board)}
            suggested = min({f"{x},{y}" for x in range(size) for y in range(size)} - stones)
            answer = f"DEBUG thinking\rSUGGEST {suggested}"
        if command != "INFO":
            print(answer, end="\r", flush=True)


def dcp(log):
    """Like the protocol's own sample, it takes a read for a message, ends none of its own, and says a shot twice."""
    known, shots = set(), 0
    while message := os.read(0, 1024).decode():
        assert len(message.splitlines()) == 1
        command, *words = message.split()
        counts = dict(ISREADY=0, NEWGAME=2, POSITION=32, SETSTATE=4, GO=2, SCORE=1, GAMEOVER=1)
        assert len(words) == counts[command] and (known or command == "ISREADY")
        known.add(command)
        if command == "ISREADY":
            os.write(1, b"READYOK")
        elif command == "GO":
            assert known >= {"NEWGAME", "POSITION", "SETSTATE"}
            known, shots = known - {"POSITION", "SETSTATE"}, shots + 1
            shot = f"BESTSHOT -0.985800 -29.559900 {shots % 2}"
            os.write(1, f"{shot}\n".encode())
            time.sleep(0.005)
            os.write(1, shot.encode())
        time.sleep(0.005)


if __name__ == "__main__":
    with open(sys.argv[2], "a") as file:  # noqa: PTH123
        globals()[sys.argv[1]](file)
