"""What a fair match between engines needs: even openings, each side's time, an early stop, and ready engines."""

import json
import shlex
import sys
import threading
import time
from types import SimpleNamespace

import pytest
from helpers import ROOT, run_python

from bonspiel.agents import Agent
from bonspiel.agents.agent import RandomAgent
from bonspiel.agents.external.engine import EngineProcess
from bonspiel.agents.games.gomoku.gomocup import GomocupEngine
from bonspiel.arena import match, tournament
from bonspiel.arena.records.files import read_starts
from bonspiel.cli import main
from bonspiel.envs import InputError, make_game


class Slow(Agent):
    """Moves a pretended clock on."""

    threadsafe = False

    def __init__(self, clock, seconds):
        super().__init__(make_game("tictactoe"))
        self.clock, self.seconds, self.batches = clock, seconds, set()

    def prepare(self):
        self.clock.now += 1000

    def act(self, games, rows):
        self.clock.now += self.seconds * len(rows)
        self.batches.add(len(games))
        return games.random_actions(rows)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr("bonspiel.arena.playing.time", clock)
    return clock


def test_each_side_has_its_own_time_without_its_preparation(clock):
    result = match("tictactoe", Slow(clock, 2), Slow(clock, 0.25), games=41)
    assert result.summary()["seconds_per_move"] == (2, 0.25)
    assert "Time a move: 2.0 s against 250 ms" in result.table().notes
    rated = tournament("tictactoe", {str(each): Slow(clock, each) for each in (1, 2, 4)}, games=4)
    assert {each.agent: each.seconds_per_move for each in rated.ratings} == {"1": 1, "2": 2, "4": 4}


def test_an_agent_with_a_memory_gets_the_same_games_one_at_a_time(clock):
    agent, together = Slow(clock, 1), match("tictactoe", Slow(clock, 1), "random", games=40)
    agent.plays_one_game = True
    assert match("tictactoe", agent, "random", games=40).records == together.records
    assert agent.batches == {1}


def test_a_clear_match_stops_early_with_the_games_of_a_longer_one(capsys):
    stopped = match("reversi", "alphabeta:depth=3", "random", games=400, sprt=True, workers=2)
    assert (stopped.sprt.verdict, stopped.games < 100) == ("stronger", True)
    assert stopped.records == match("reversi", "alphabeta:depth=3", "random", games=400).records[: stopped.games]
    assert match("reversi", "random", "alphabeta:depth=3", games=400, sprt=True).sprt.verdict == "not stronger"
    main(["match", "reversi", "random", "random", "--games", "21", "--sprt", "--sprt-elo", "5", "--json"])
    printed = json.loads(capsys.readouterr().out)
    assert (printed["games"], printed["sprt"]["verdict"], printed["sprt"]["elo"]) == (21, "undecided", 5)


@pytest.mark.parametrize("spec", ["reversi", "gomoku", "gomoku:size=15", "gomoku:size=15,renju=true", "gomoku:size=20"])
def test_balanced_openings_are_many_and_different(spec):
    starts = read_starts(make_game(spec), ROOT / "arena" / "openings" / f"{spec.replace(':', ',')}.txt")
    assert len({start.state.tobytes() for start in starts}) == len(starts) >= 100
    result = match(spec, "random", "random", games=20, openings="balanced")
    assert len({tuple(each.moves[:3]) for each in result.records}) > 3 <= min(result.opening_lengths)


def test_balanced_names_the_games_that_have_them():
    assert match("gomoku:size=15,exact=true", "random", "random", games=2, openings="Balanced").games == 2
    with pytest.raises(
        InputError, match="no balanced openings for reversi:size=6, but only for gomoku, gomoku:size=15"
    ):
        match("reversi:size=6", "random", "random", openings="balanced")


_COUNT_COMPILES = """
import io, sys
from numba.core import dispatcher
from bonspiel.arena import serve

def commands():
    first, *rest = sys.argv[3].split(";")
    yield first
    dispatcher.Dispatcher.compile = compile_anew
    for row, command in enumerate(rest):  # an engine on a clock may have taken any point
        yield command.format(free=min({f"{x},{row}" for x in range(15)} - set(replies.getvalue().split())))

def compile_anew(self, signature, compile=dispatcher.Dispatcher.compile):
    known, entry = len(self.overloads), compile(self, signature)
    if len(self.overloads) > known:
        print("late:", self.py_func.__name__)
    return entry

serve(sys.argv[1], sys.argv[2], commands=commands(), replies=(replies := io.StringIO()))
print(replies.getvalue())
"""
_GTP = "name;time_settings 5 0 0;play b f5;genmove w;genmove b;undo;reg_genmove b;genmove b"
_GOMOCUP = "START 15;INFO timeout_turn 50;INFO rule 4;BEGIN;TURN {free};TURN {free};RESTART;BOARD;7,7,2;DONE"


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["expert", "mcts", "alphabeta", "pretrained"])
@pytest.mark.parametrize(("game", "commands"), [("reversi", _GTP), ("gomoku", _GOMOCUP)])
def test_a_served_engine_compiles_and_loads_no_kernel_after_its_first_answer(game, commands, agent):
    answers = run_python("-c", _COUNT_COMPILES, game, agent, commands).stdout
    assert not [line for line in answers.splitlines() if line.startswith(("late", "?", "ERROR"))]
    assert len(answers.split()) > 5


def test_an_engines_start_and_our_pauses_are_not_its_time(clock, monkeypatch, tmp_path):
    def taking(seconds, function):
        def slower(*arguments, **keywords):
            clock.now += seconds
            return function(*arguments, **keywords)

        return slower

    monkeypatch.setattr("bonspiel.agents.stopwatch.time", clock)
    pausing = SimpleNamespace(monotonic=time.monotonic, sleep=taking(100, time.sleep))
    monkeypatch.setattr("bonspiel.agents.games.gomoku.gomocup.time", pausing)
    monkeypatch.setattr(EngineProcess, "_start", taking(1000, EngineProcess._start))
    monkeypatch.setattr(GomocupEngine, "_clear_board", taking(10, GomocupEngine._clear_board))
    monkeypatch.setattr(GomocupEngine, "ask", taking(1, GomocupEngine.ask))
    (tmp_path / "engine.py").write_text(_LATE_ENGINE)
    engine = f"gomocup:timeout=2,command={shlex.join([sys.executable, str(tmp_path / 'engine.py')])}"
    result = match("gomoku:size=6", engine, "random", games=2, opening_plies=0, workers=1)
    assert (result.forfeits, result.seconds_per_move[0]) == (0, pytest.approx(1))


_LATE_ENGINE = """
import sys, time
time.sleep(2.2)  # longer than it has for a move
for line in sys.stdin:
    command, _, rest = line.strip().partition(" ")
    if command in ("START", "RESTART"):
        free = [f"{x},{y}" for x in range(6) for y in range(6)]
        print("OK", flush=True)
    if command == "TURN":
        free.remove(rest)
    if command in ("BEGIN", "TURN"):
        print(free.pop(), flush=True)
"""


def test_the_default_workers_are_the_cores_that_may_be_used(monkeypatch):
    class Spy(RandomAgent):
        def act(self, games, rows):
            threads.add(threading.current_thread())
            return super().act(games, rows)

    threads = set()
    monkeypatch.setattr("os.cpu_count", lambda: 64)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {5}, raising=False)
    match("tictactoe", Spy(make_game("tictactoe")), "random")
    assert threads == {threading.current_thread()}
