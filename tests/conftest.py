import os
import shutil
from pathlib import Path

import gymnasium
import pytest
from hypothesis import settings

from bonspiel.envs.core import AGENTS, GAMES, NETWORKS, RECIPES

os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # a trainer's two threads would spin while another test holds a core

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def cache_folder(tmp_path_factory):
    os.environ["BONSPIEL_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    """Files as released versions wrote them."""
    folder = tmp_path_factory.mktemp("stored")
    for archive in ("format1.zip", "stored-5238517.tar.xz", "stored-7d04305.tar.xz"):
        shutil.unpack_archive(Path(__file__).parent / "data" / archive, folder)
    return folder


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
