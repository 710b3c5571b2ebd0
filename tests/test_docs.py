"""The manual's samples and commands run, and its tables and links agree with the code."""

import re

import gymnasium
import pettingzoo
import pytest
from helpers import ROOT, run_python
from samples import PAGES, Sample, run_program, todays_programs

PROGRAMS = todays_programs()
del PROGRAMS["docs/tutorial.md"]  # it runs as a notebook, in a test of its own


@pytest.mark.slow
@pytest.mark.usefixtures("passing_registrations", "quick_reports", "few_random_starts")
@pytest.mark.parametrize("name", PROGRAMS)
def test_the_samples_run(name, tmp_path, monkeypatch):
    run_program(PROGRAMS[name], tmp_path, monkeypatch)


def test_the_tables_that_hold_commands_are_found():
    pages = {name.partition(":")[0] for name in PROGRAMS if ":" in name}
    cards = {f"agents/pretrained/{weights.stem}.md" for weights in ROOT.glob("agents/pretrained/*.safetensors")}
    assert pages >= {"README.md", "docs/results.md", *cards}


@pytest.mark.slow
@pytest.mark.usefixtures("few_random_starts")
def test_the_demo_runs(tmp_path, monkeypatch, capsys):
    commands = re.findall(r"\$\(BIN\)/(bonspiel .+)", (ROOT / "Makefile").read_text())
    run_program([Sample("sh", command) for command in commands], tmp_path, monkeypatch)
    assert (tmp_path / "runs" / "demo" / "report.html").is_file()
    assert "alphabeta:depth=4" in capsys.readouterr().out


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
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("package", ["envs", "agents", "wrappers", "recipes"])
def test_names_that_load_lazily_are_listed_for_sphinx_and_for_completion(package):
    script = f"from bonspiel import {package} as package; print(set(package.__all__) - set(dir(package)))"
    assert run_python("-c", script).stdout == "set()\n"
