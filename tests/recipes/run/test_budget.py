"""What a run's budget is charged, what ends a run, and the cores that it takes. The clock here is a fake one."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numba
import pytest
import torch
from helpers import same_weights
from numba.core import event
from numba.extending import overload

from bonspiel.agents.agent import RandomAgent
from bonspiel.cli import main
from bonspiel.envs import make_game
from bonspiel.envs.core import RECIPES
from bonspiel.envs.kernels.activity import compiling_seconds
from bonspiel.recipes import open_run, train
from bonspiel.recipes.selfplay.cluster import RayWorkers
from bonspiel.recipes.selfplay.td_games import play_games

TD = dict(games=4, evaluation_games=2, yardsticks=(), history=0, quiet=True)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def clock(monkeypatch):
    """Each iteration of `td` takes a second, and nothing else takes any time."""
    clock = SimpleNamespace(now=0.0)
    fake_time = SimpleNamespace(perf_counter=lambda: clock.now)
    monkeypatch.setattr("bonspiel.recipes.run.loop.time", fake_time)
    monkeypatch.setattr("bonspiel.envs.kernels.activity.time", fake_time)
    monkeypatch.setattr("bonspiel.envs.kernels.activity._timer._seconds", 0.0)
    iterate = RECIPES["td"].iterate

    def timed(trainer, progress):
        clock.now += 1
        return iterate(trainer, progress)

    monkeypatch.setattr(RECIPES["td"], "iterate", timed)
    return clock


def slow_to_compile(clock):
    """A function whose first call keeps numba busy for 100 seconds."""

    def helper():
        pass

    @overload(helper)
    def choose():
        if not chosen:
            clock.now += 100
        chosen.append(True)
        return lambda: None

    chosen = []
    return numba.njit(lambda: helper())


@pytest.mark.parametrize("workers", [1, 2])
def test_compiling_is_not_charged(workers, clock, monkeypatch):
    options = TD | dict(minutes=0.25, workers=workers, evaluation_iterations=4)
    warm = train("tictactoe", "td", out="warm", **options)
    in_play, in_evaluation = slow_to_compile(clock), slow_to_compile(clock)
    monkeypatch.setattr("bonspiel.recipes.td.play_games", lambda *arguments: in_play() or play_games(*arguments))
    monkeypatch.setattr(RECIPES["td"], "measure", lambda *_: in_evaluation() or {})
    cold = train("tictactoe", "td", out="cold", **options)
    assert clock.now == 2 * 13 + 200
    assert len(cold.rows) == 13
    assert cold.rows == warm.rows


def test_threads_that_compile_together_count_once(clock):
    inside, may_leave = threading.Barrier(3), threading.Event()

    def wait_for_the_compiler(_):
        with event.trigger_event("numba:compiler_lock"):
            inside.wait()
            may_leave.wait()

    with ThreadPoolExecutor(2) as pool:
        pool.map(wait_for_the_compiler, range(2))
        inside.wait()
        clock.now += 5
        may_leave.set()
    clock.now += 1
    assert compiling_seconds() == 5


def test_an_interrupted_compile_does_not_stop_the_clock(clock):
    event.start_event("numba:compiler_lock")
    before = compiling_seconds()
    clock.now += 5
    assert compiling_seconds() == before


def test_compiling_on_a_cluster_is_not_charged(clock, monkeypatch):
    """Each job runs as if in a process of its own, whose compiling this one does not see."""
    on_node = SimpleNamespace(seconds=0)

    def compile_for(_, seconds):
        on_node.seconds += seconds
        return seconds

    ray = SimpleNamespace(is_initialized=lambda: True, put=lambda shared: shared, get=list)
    ray.remote = lambda **_: lambda function: SimpleNamespace(remote=function)
    monkeypatch.setitem(sys.modules, "ray", ray)
    monkeypatch.setattr("bonspiel.recipes.selfplay.cluster.compiling_seconds", lambda: on_node.seconds)
    with RayWorkers("fake").started(compile_for, None, [3, 7]) as results:
        assert list(results) == [3, 7]
    assert compiling_seconds() == 7


def test_a_yardstick_gets_ready_before_the_clock_starts(clock):
    class Slow(RandomAgent):
        is_ready = False

        def prepare(self):
            clock.now += 0 if self.is_ready else 100
            self.is_ready = True

        def act(self, games, rows):
            self.prepare()
            return super().act(games, rows)

    options = TD | dict(yardsticks=[Slow(make_game("tictactoe"))], evaluation_iterations=1)
    assert len(train("tictactoe", "td", out="run", minutes=0.25, **options).rows) == 13


@pytest.mark.parametrize(
    ("limit", "reason", "longer"),
    [
        (dict(minutes=0.1), "spent its 0.1 minutes. To go on, give --minutes above 0.1.", "--minutes 0.2"),
        (dict(iterations=4), "made its 4 iterations. To go on, give --iterations above 4", "--iterations 10"),
        (dict(iterations=4), "or a new --minutes above 0.1.", "--minutes 0.2"),
        (dict(iterations=10, stop_at=0.01), "against random, and its goal is 1.0%. To go on, raise", "--stop-at 0"),
    ],
)
def test_a_finished_run_says_why_and_its_advice_works(limit, reason, longer, clock, capsys):
    train("tictactoe", "td", out="run", **TD | dict(yardsticks=["random"], evaluation_iterations=4) | limit)
    main(["train", "--out", "run"])
    said = capsys.readouterr().err
    assert "run is finished, so nothing was trained" in said
    assert reason in said
    assert len(open_run("run").rows) == 4
    main(["train", "--out", "run", *longer.split()])
    assert "finished" not in capsys.readouterr().err
    assert len(open_run("run").rows) == 10


def test_minutes_leave_a_count_alone_that_is_given_or_not_yet_reached(clock):
    train("tictactoe", "td", out="run", iterations=5, minutes=0, **TD)
    assert len(train(out="run", minutes=1, quiet=True).rows) == 5
    for given in (dict(minutes=1), dict(minutes=2, iterations=5)):
        with pytest.warns(UserWarning, match="made its 5 iterations"):
            assert len(train(out="run", quiet=True, **given).rows) == 5


def test_a_longer_budget_says_what_it_does_to_the_learning_rate(clock, capsys):
    train("tictactoe", "td", out="run", iterations=4, learning_rate=0.08, final_learning_rate=0, **TD)
    train(out="run", iterations=16, callbacks=lambda iteration: iteration.stop())
    said = capsys.readouterr().err
    assert "iterations changes from 4 to 16" in said
    assert "from 100% to 25% of its schedule. The learning rate goes from 0.02 to 0.06." in said
    train(out="run")
    assert "learning rate" not in capsys.readouterr().err


SMALL_NETWORK = dict(
    preset="smoke", yardsticks=(), history=0, quiet=True, network={"kind": "resnet", "width": 8, "depth": 1}
)
TWO_WORKERS = {
    "td": TD,
    "alphazero": SMALL_NETWORK | {"evaluation_sims": 0},
    "ppo": SMALL_NETWORK | {"opponent": "alphabeta:depth=1"},
}


@pytest.mark.parametrize("recipe", TWO_WORKERS)
def test_one_usable_core_gets_one_thread(recipe, monkeypatch):
    def look(_):
        assert set(threading.enumerate()) <= threads_before
        assert recipe == "td" or torch.get_num_threads() == 1

    monkeypatch.setattr("bonspiel.recipes.run.settings.usable_cores", lambda: 1)
    threads_before = set(threading.enumerate())
    run = train("tictactoe", recipe, out="run", iterations=0, minutes=0, callbacks=look, **TWO_WORKERS[recipe])
    assert len(run.rows) == 1


@pytest.mark.parametrize("recipe", TWO_WORKERS)
def test_counted_iterations_repeat_exactly_whatever_the_usable_cores(recipe, monkeypatch):
    runs = []
    for cores in (1, 2):
        monkeypatch.setattr("bonspiel.recipes.run.settings.usable_cores", lambda cores=cores: cores)
        runs.append(train("tictactoe", recipe, out=str(cores), iterations=2, **TWO_WORKERS[recipe]).folder)
    assert same_weights(*runs)
