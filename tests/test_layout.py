"""import-linter holds the imports. This holds the strings, comments and scripts, which it cannot see."""

import re

from helpers import ROOT

GAMES = ["tictactoe", "reversi", "gomoku", "duel", "curling"]
# The list of what is built in, two recipes that each train one game, and the exports of curling's wrappers.
MAY_NAME_GAMES = {"app/builtin.py", "recipes/monte_carlo.py", "recipes/kr_dl_uct.py", "wrappers/__init__.py"}


def test_generic_code_names_no_game():
    folders = ("envs", "agents", "wrappers", "arena", "recipes", "app")
    files = [
        file.relative_to(ROOT)
        for name in folders
        for file in (ROOT / name).rglob("*")
        if file.suffix in (".py", ".js", ".html", ".css")
    ]
    generic = [
        file for file in files if not {"games", *GAMES} & set(file.parts) and file.as_posix() not in MAY_NAME_GAMES
    ]
    assert len(generic) > 100
    naming = re.compile("|".join([*GAMES, "tic-tac-toe"]), re.IGNORECASE)
    assert [str(file) for file in generic if naming.search((ROOT / file).read_text())] == []
