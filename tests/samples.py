"""Finds the samples in a page of the manual, and runs them at a small scale."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

import connect_four  # noqa: F401  (stands in for the manual's pip install)
from helpers import ROOT

from bonspiel.cli import main
from bonspiel.web.roster import Roster

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("agents/pretrained/*.md"))]
# A block of TOML counts only if its first line names its file.
BLOCK = re.compile(r"```(python|sh|toml(?=\n# ))\n(.*?)```", re.DOTALL)
# This does not match a call such as `bonspiel.register_game(...)`.
COMMAND = re.compile(r"`(bonspiel [^`]+)`")
SHORTER = {
    "train": "--iterations 1 --history 2 --evaluation-games 2 --yardsticks random",
    "match": "--games 2",
    "tournament": "--games 2",
    "collect": "--games 2",
    "exam": "--positions 5",
}
# One iteration of a preset takes seconds. These flags leave its network and its method as they are.
SMALLER_ITERATION = {
    "alphazero": "--games 4 --parallel-games 4 --search.simulations 4 --evaluation-sims 2",
    "kr-dl-uct": "--games 2 --evaluation-sims 2",
    "ppo": "--envs 32 --batch-size 128",
    "td": "--games 20",
}
GRHINO = "/usr/games/gtp-rhino"


class Sample(NamedTuple):
    language: str
    text: str


def programs_in(name, text):
    """A page's programs, by name. A program is a list of samples, each of which may use the files of those before it.

    All the blocks of a page make one program, and the commands in a row of a table make another.
    """
    programs = {}
    blocks = [Sample(*block) for block in BLOCK.findall(text)]
    if name.endswith("tutorial.md"):  # the cells of a notebook share their variables
        blocks = [Sample("python", "\n".join(block.text for block in blocks))]
    if blocks:
        programs[name] = blocks
    for number, line in enumerate(text.splitlines(), 1):
        commands = COMMAND.findall(line)
        if line.startswith("|") and commands:
            programs[f"{name}:{number}"] = [Sample("sh", command) for command in commands]
    return programs


def todays_programs():
    programs = {}
    for page in PAGES:
        programs |= programs_in(page.relative_to(ROOT).as_posix(), page.read_text())
    return programs


def run_command(line):
    words = shlex.split(line, comments=True)
    if words[:1] != ["bonspiel"]:  # the manual also has lines for make and pip
        return
    if GRHINO in line and not Path(GRHINO).exists():
        return
    main(shortened(words[1:]))


def shortened(words):
    command, *arguments = words
    flags = SHORTER.get(command, "").split()
    if command == "train":
        recipe = arguments[1]  # or the value of a flag, if a config or a run names the recipe
        flags += SMALLER_ITERATION.get(recipe, "").split()
    if command == "match" and arguments[0] == "curling":
        arguments[0] = "curling:ends=1"
    return [command, *arguments, *flags]


def run_program(samples, folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setattr("bonspiel.web.play", lambda runs, **_: Roster(runs))
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(folder))
    for name in ("agents", "examples"):  # some commands are typed in a clone
        (folder / name).symlink_to(ROOT / name)
    for language, text in samples:
        if language == "python":
            exec(text, {"__name__": __name__})
        elif language == "toml":
            Path(text.splitlines()[0].removeprefix("# ")).write_text(text)
        else:
            for line in text.replace("\\\n", " ").splitlines():
                run_command(line)
