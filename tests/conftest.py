import functools
import gc
import os
import shutil
from pathlib import Path

import gymnasium
import pytest
from hypothesis import settings

from bonspiel.envs.core import AGENTS, GAMES, NETWORKS, RECIPES

os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


# By default Python looks for cycles after every 700 new objects, and so keeps walking all of torch and numba.
NEW_OBJECTS_BETWEEN_COLLECTIONS = 100_000
gc.set_threshold(NEW_OBJECTS_BETWEEN_COLLECTIONS)


@pytest.fixture(autouse=True)
def collected_afterwards():
    """Otherwise a test's arrays, and any warning about a file that it left open, would reach a later test."""
    yield
    gc.collect(generation=1)


@pytest.fixture(scope="session", autouse=True)
def cache_folder(tmp_path_factory, worker_id):
    """New for each run, and shared by its workers, so that only one of them has to solve the duel."""
    folder = tmp_path_factory.getbasetemp()
    if worker_id != "master":
        folder = folder.parent
    os.environ["BONSPIEL_CACHE"] = str(folder / "cache")


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    """Files as released versions wrote them."""
    folder = tmp_path_factory.mktemp("stored")
    for archive in ("format1.zip", "stored-5238517.tar.xz", "stored-7d04305.tar.xz"):
        shutil.unpack_archive(Path(__file__).parent / "data" / archive, folder)
    return folder


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """Gives an agent's network as an ONNX file. An export takes seconds, so tests in the group `onnx` share each."""

    @functools.cache
    def exported(game, agent):
        from bonspiel.cli import main

        file = tmp_path_factory.mktemp("onnx") / "network.onnx"
        main(["export", game, str(agent), str(file)])
        return file

    return exported


@pytest.fixture
def quick_reports(monkeypatch):
    """Most of a short training run goes on its report. This builds and saves figures unpainted, and cuts the exam."""
    monkeypatch.setattr("bonspiel.recipes.run.report._EXAM_POSITIONS", 5)
    monkeypatch.setattr("matplotlib.figure.Figure.draw", lambda figure, renderer: None)


@pytest.fixture
def few_random_starts(monkeypatch):
    """For a run of PPO that need not learn. It would first spend a second or two on its pool of starts."""
    monkeypatch.setattr("bonspiel.recipes.sb3.task._RANDOM_GAMES", 1000)


@pytest.fixture
def public_data():
    """Files that may not be copied into the project."""
    if "BONSPIEL_TEST_DATA" not in os.environ:
        pytest.skip("BONSPIEL_TEST_DATA is not set")
    return Path(os.environ["BONSPIEL_TEST_DATA"])


@pytest.fixture
def passing_registrations(monkeypatch):
    """What a test registers is gone after it."""
    for registry in (GAMES, AGENTS, NETWORKS, RECIPES):
        monkeypatch.setattr(registry, "entries", dict(registry.entries))
    before = dict(gymnasium.registry)
    yield
    gymnasium.registry.clear()
    gymnasium.registry.update(before)
