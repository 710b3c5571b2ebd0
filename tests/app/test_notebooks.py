"""What a real IPython shell shows, for the tutorial's cells and for every form of env."""

import json
import re

import pytest
from helpers import ROOT, run_python

pytestmark = pytest.mark.slow
NOTEBOOK = """
import asyncio, json, os, signal, sys
from IPython.core.interactiveshell import InteractiveShell
shell, shown = InteractiveShell.instance(), []
signal.signal(signal.SIGINT, signal.default_int_handler)

async def run_all():  # inside an event loop, as in Jupyter
    for cell in json.load(sys.stdin):
        done = shell.run_cell(cell)
        if not isinstance(done.error_in_exec, KeyboardInterrupt):
            done.raise_error()
        formats = shell.display_formatter.format(done.result)[0].items()
        shown.append({kind: value if isinstance(value, str) else value[1:4].decode() for kind, value in formats})

asyncio.new_event_loop().run_until_complete(run_all())
with open("shown.json", "w") as file:
    json.dump(shown, file)
os._exit(0)
"""
# In place of a browser, this asks the page for one move and then interrupts the cell that serves it.
VISITOR = """
import os, signal, webbrowser, httpx
def visit(address):
    global answer
    try:
        question = {"record": {"format": 1, "game": GAME, "moves": []}, "agent": "mine"}
        answer = httpx.post(address + "api/move", json=question, timeout=200, trust_env=False).json()
    finally:
        os.kill(os.getpid(), signal.SIGINT)
webbrowser.open = visit
"""
# The first run must learn. The later ones are there only to be compared with it, so they are tiny.
SHORTER_RUNS = """
import bonspiel
whole_run, runs = bonspiel.recipes.train, []

def shorter_run(*arguments, **settings):
    if runs:
        bonspiel.recipes.run.report._EXAM_POSITIONS = 5
        settings |= dict(iterations=2, games=4, parallel_games=4, evaluation_games=2, history=0)
    runs.append(whole_run(*arguments, workers=1, **settings))
    return runs[-1]

bonspiel.recipes.train = shorter_run
"""


def shown_by(cells, folder):
    run_python("-c", NOTEBOOK, cwd=folder, stdin=json.dumps(cells), IPYTHONDIR=str(folder))
    return json.loads((folder / "shown.json").read_text())


def test_every_form_of_env_shows_its_position(tmp_path):
    ours = [
        "pettingzoo.make('aec', 'bonspiel/duel-v0')",
        "wrappers.flatten(pettingzoo.make('aec', 'bonspiel/duel-v0'))",
        "gymnasium.make('bonspiel/Curling-v0')",
        "wrappers.flatten(gymnasium.make('bonspiel/Reversi-v0'))",
        "gymnasium.make_vec('bonspiel/Reversi-v0', 9)",
        "wrappers.sb3_vec_env('gomoku', 2)",
        "wrappers.TwoSidedBatch('tictactoe', 1)",
        "arena.match('tictactoe', 'random', 'random', games=1).records[0].replay()",
    ]
    cells = [
        "import gymnasium, pettingzoo; from bonspiel import arena, wrappers",
        *ours,
        "gymnasium.make('CartPole-v1')",
    ]
    assert [each.get("image/png") for each in shown_by(cells, tmp_path)] == [None, *["PNG"] * len(ours), None]


def test_the_tutorial_goes_the_whole_way(tmp_path):
    cells = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL)
    learnt = "result.ratings[-1].agent, best.ratings[-1].interval[0] > 0"
    shown = shown_by([SHORTER_RUNS, *cells[:-1], VISITOR, cells[-1], "answer", learnt], tmp_path)
    html = "".join(each.get("text/html", "") for each in shown)
    assert any(each.get("image/png") == "PNG" for each in shown)
    assert html.count("data:image/png") == 2 and "Elo (95%)" in html and "95% interval" in html
    assert "'move'" in shown[-2]["text/plain"]
    assert shown[-1]["text/plain"] == "('random', True)"
