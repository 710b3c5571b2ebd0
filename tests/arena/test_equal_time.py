"""What a fair match between engines needs: even openings, each side's time, an early stop, and ready engines."""

import itertools
import json
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import ROOT, run_python

from bonspiel.agents import Agent
from bonspiel.arena import match, tournament
from bonspiel.arena.records.files import read_starts
from bonspiel.arena.statistics import ELO_PER_LOGIT, Sprt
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


@pytest.mark.parametrize("draws", [0, 0.5])
@pytest.mark.parametrize(("elo", "wrong"), [(0, "stronger"), (30, "not stronger")])
def test_the_test_errs_about_as_often_as_it_says(elo, wrong, draws):
    rng, score, verdicts = np.random.default_rng(0), 1 / (1 + np.exp(-elo / ELO_PER_LOGIT)), []
    for _ in range(600):
        scores = rng.choice([1, 0.5, 0], 20_000, p=[score - draws / 2, draws, 1 - score - draws / 2])
        tests = (Sprt.of(scores[:games], 30).verdict for games in itertools.count(16, 16))
        verdicts.append(next(verdict for verdict in tests if verdict != "undecided"))
    assert 0.015 < verdicts.count(wrong) / 600 < 0.07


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
_GTP = "name;time_settings 20 0 0;play b f5;genmove w;genmove b;undo;reg_genmove b;genmove b"
_GOMOCUP = "START 15;INFO timeout_turn 50;INFO rule 4;BEGIN;TURN {free};TURN {free};RESTART;BOARD;7,7,2;DONE"


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["expert", "mcts", "alphabeta", "pretrained"])
@pytest.mark.parametrize(("game", "commands"), [("reversi", _GTP), ("gomoku", _GOMOCUP)])
def test_a_served_engine_compiles_and_loads_no_kernel_after_its_first_answer(game, commands, agent):
    answers = run_python("-c", _COUNT_COMPILES, game, agent, commands).stdout
    assert not [line for line in answers.splitlines() if line.startswith(("late", "?", "ERROR"))]
    assert len(answers.split()) > 5
