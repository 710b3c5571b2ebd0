"""The figures of `docs/results.md` for players that read text, are slow, or are measured by OpenSpiel.

python benchmarks/any_player.py [text] [slow] [exploitability]
"""

import random
import re
import sys
import tempfile
import time
import zlib
from pathlib import Path

from bonspiel.agents import from_text
from bonspiel.arena import Record, match, read_records
from bonspiel.envs import GameEnv
from bonspiel.wrappers import to_openspiel

SECONDS_A_CALL = 0.2


def listed_moves(prompt: str) -> list[str]:
    (line,) = re.findall("^Legal moves: (.*)$", prompt, re.MULTILINE)
    return line.split(", ")


def pick(moves: list[str]) -> str:
    """A choice that looks random, and depends only on the legal moves."""
    return moves[zlib.crc32(" ".join(moves).encode()) % len(moves)]


def is_the_game_of_the_aec_env(env: GameEnv, record: Record, seat: int) -> bool:
    """The script picks again from the env's masks. Its opponent's moves come from the record."""
    env.reset(options={"moves": record.moves[: record.opening]})
    for move in record.moves[record.opening :]:
        legal = [env.game.format_move(action) for action in env.last()[0]["action_mask"].nonzero()[0]]
        if env.agent_selection == f"player_{seat}" and pick(legal) != move:
            return False
        env.step(env.game.parse_move(move))
    first_reward = {0: 1, 1: -1, None: 0}[record.winner]
    return all(env.terminations.values()) and env.rewards["player_0"] == first_reward


def text() -> None:
    player = from_text(lambda prompt: f"Not a1, I think. My move is {pick(listed_moves(prompt)).upper()}.")
    for game in ("tictactoe", "reversi", "gomoku", "duel"):
        result = match(game, player, "random", games=1000)
        env = GameEnv(game)
        same = sum(is_the_game_of_the_aec_env(env, each, number % 2) for number, each in enumerate(result.records))
        print(f"{game}: {same} of {result.games} games alike, with {result.illegal_replies[0]} illegal replies")


def slow() -> None:
    def unreliable(prompt: str) -> str:
        time.sleep(SECONDS_A_CALL)
        if random.random() < 0.1:
            raise ConnectionError
        return pick(listed_moves(prompt))

    match("tictactoe", "random", "random")  # which compiles
    for concurrency in (32, 32, 32, 1):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "games.jsonl")
            began = time.perf_counter()
            result = match("tictactoe", from_text(unreliable, concurrency=concurrency), "random", record=file)
            seconds = time.perf_counter() - began
            print(
                f"{concurrency} at once: {seconds:.1f} s, {len(read_records(file))} games, {result.unplayed} unplayed"
            )


def exploitability() -> None:
    from open_spiel.python.algorithms.exploitability import exploitability

    game = to_openspiel("tictactoe")
    for agent in ("perfect", "alphabeta:depth=1"):
        print(f"{agent}: {exploitability(game, game.policy_of(agent))}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (text, slow, exploitability)}
    for name in sys.argv[1:] or parts:
        parts[name]()
