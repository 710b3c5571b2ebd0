"""How fast files of games are read, at one size and at ten times that."""

import tempfile
import time
from pathlib import Path

from bonspiel.arena import match, replay, write_records

GAMES = 2000


def games_a_second(file: Path) -> float:
    start, count = time.process_time(), sum(1 for _ in replay(file))
    return count / (time.process_time() - start)


if __name__ == "__main__":
    records = match("reversi", "random", "random", games=GAMES).records
    with tempfile.TemporaryDirectory() as folder:
        for suffix in (".pgn", ".ggf", ".sgf", ".jsonl"):
            write_records(small := Path(folder, f"small{suffix}"), records)
            (large := Path(folder, f"large{suffix}")).write_bytes(10 * small.read_bytes())
            rates = max(games_a_second(small) for _ in range(3)), games_a_second(large)
            print(f"{suffix:7} {rates[0]:7,.0f} games a second in {GAMES:,}, and {rates[1]:7,.0f} in {10 * GAMES:,}")
