"""The manual's samples run, and its tables and links agree with the code."""

import re
import shlex
from pathlib import Path

import connect_four  # noqa: F401  (stands in for the manual's pip install)
import gymnasium
import pettingzoo
import pytest
from helpers import ROOT, run_python

from bonspiel.cli import main
from bonspiel.web.roster import Roster

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SAMPLE = re.compile(r"```(python|sh|toml(?=\n# ))\n(.*?)```", re.DOTALL)
# The tutorial runs as a notebook, in a test of its own.
WITH_SAMPLES = [page for page in PAGES if SAMPLE.search(page.read_text()) and page.stem != "tutorial"]
SHORTER = {
    "train": "--iterations 1 --history 2 --evaluation-games 2 --yardsticks random",
    "match": "--games 2",
    "tournament": "--games 2",
    "collect": "--games 2",
    "exam": "--positions 5",
}


def run_command(line):
    program, *words = shlex.split(line, comments=True)
    if program == "bonspiel" and ("gtp-rhino" not in line or Path("/usr/games/gtp-rhino").exists()):
        main([*words, *SHORTER.get(words[0], "").split()])


@pytest.mark.slow
@pytest.mark.usefixtures("passing_registrations")
@pytest.mark.parametrize("page", WITH_SAMPLES, ids=lambda page: page.name)
def test_the_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("bonspiel.web.play", lambda runs, **_: Roster(runs))
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    for language, sample in SAMPLE.findall(page.read_text()):
        if language == "python":
            exec(sample, {"__name__": __name__})
        elif language == "toml":
            Path(sample.splitlines()[0].removeprefix("# ")).write_text(sample)
        else:
            for line in sample.splitlines():
                run_command(line)


def test_the_table_of_games_is_true():
    rows = re.findall(
        r"\| `(\S+)` \| `(\S+)` \| (\S+), (\w+) \| (\d+)", (ROOT / "docs" / "environments.md").read_text()
    )
    assert len(rows) == 5
    for aec_id, gymnasium_id, shape, dtype, actions in rows:
        aec, env = pettingzoo.make("aec", aec_id), gymnasium.make(gymnasium_id)
        assert aec.game == env.unwrapped.game
        assert ("x".join(map(str, env.observation_space.shape)), env.observation_space.dtype) == (shape, dtype)
        assert gymnasium.spaces.flatdim(env.action_space) == int(actions)


def test_links_lead_somewhere():
    pages = [*PAGES, *(ROOT / "agents" / "pretrained").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("package", ["envs", "agents", "wrappers", "recipes"])
def test_names_that_load_lazily_are_listed_for_sphinx_and_for_completion(package):
    script = f"from bonspiel import {package} as package; print(set(package.__all__) - set(dir(package)))"
    assert run_python("-c", script).stdout == "set()\n"
