"""Users' own games, agents, networks and recipes: registered, imported from a file, or installed as a package."""

import json
import re
import shutil
import sys
from dataclasses import dataclass

import connect_four  # noqa: F401  (registers the game)
import gymnasium
import numpy as np
import pytest
import torch
from fastapi.testclient import TestClient
from helpers import ROOT, run_python, same_weights
from torch import nn

import bonspiel
from bonspiel.agents import Agent, Architecture, Network, make_agent
from bonspiel.arena import ArenaProfile, Record, exam, match, replay
from bonspiel.cli import COMMANDS, main
from bonspiel.envs import Batch, InputError, tictactoe
from bonspiel.envs.core import NETWORKS
from bonspiel.recipes import RunSettings, Trainer, train
from bonspiel.web.roster import Roster
from bonspiel.web.server import make_app

pytestmark = [
    pytest.mark.usefixtures("passing_registrations", "quick_reports", "few_random_starts"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]
SMALL = "connect4:rows=4,columns=4"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Runs a command in a process that has the example package installed."""
    folder = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(ROOT / "examples" / "connect_four", folder / "source")
    run_python("-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", folder / "site", source)
    return lambda *words: run_python(*words, cwd=folder, PYTHONPATH=str(folder / "site")).stdout


# Importing torch takes seconds, so the commands that need it share a process.
SEVERAL_COMMANDS = """
import sys
from bonspiel.cli import main
for line in sys.argv[1:]:
    main([*line.split(), "--json"])
"""


@pytest.mark.slow
@pytest.mark.xdist_group("installed")
def test_an_installed_game_works_in_every_command(installed):
    def command(line):
        return json.loads(installed("-m", "bonspiel", *line.split(), "--json"))

    short = "--iterations 1 --evaluation-games 2"
    printed = installed(
        "-c",
        SEVERAL_COMMANDS,
        f"train {SMALL} ppo --preset smoke {short} --out ppo",
        f"train {SMALL} alphazero --preset one-minute {short} --games 8 --parallel-games 8 --out alphazero",
        f"exam {SMALL} run:sims=0,path=ppo --positions 50",
        f"exam {SMALL} run:sims=0,path=alphazero --positions 50",
        "list",
    )
    _, alphazero_run, *exams, entries = map(json.loads, printed.splitlines())
    (listed,) = [entry for entry in entries if entry["game"] == "connect4"]
    assert set(listed["recipes"]) == {"td", "ppo", "alphazero"}
    assert "one-minute" in listed["recipes"]["alphazero"]
    assert "score/medium" in alphazero_run
    assert [each["mistakes"] > 0 for each in exams] == [True, True]
    assert command(f"exam {SMALL} perfect --positions 50")["mistakes"] == 0
    assert command("match connect4 medium easy --games 40")["score"] > 0.7


@pytest.mark.xdist_group("installed")
def test_plugins_load_only_when_a_name_needs_them(installed):
    script = """
import sys, bonspiel, gymnasium
print("numba" in sys.modules)
bonspiel.arena.match("tictactoe", "random", "random", games=1)
print("connect_four" in sys.modules, "connect4" in bonspiel.envs.game_names())
print(gymnasium.make("bonspiel/ConnectFour-v0").action_space.n)
"""
    assert installed("-c", script).split() == ["False", "False", "True", "7"]


def test_a_broken_plugin_is_named_and_the_others_load(tmp_path):
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[bonspiel.plugins]\nbroken = nowhere\nsound = mine:register\n")
    (tmp_path / "mine.py").write_text(
        "import bonspiel\ndef register(): bonspiel.register_agent('mine', lambda game: 'random')"
    )
    done = run_python("-m", "bonspiel", "match", "tictactoe", "mine", "random", PYTHONPATH=str(tmp_path))
    assert "cannot load the plugin broken" in done.stderr
    assert "mine against random" in done.stdout


def test_the_examples_heuristic_and_ending_are_its_own():
    result = match("connect4", "alphabeta:depth=1", "random", games=40)
    assert result.score > 0.9  # with no heuristic, depth 1 scores about 0.75
    assert {record.replay().record.ending for record in result.records} == {"four_in_a_row"}


AGENT_FILE = "import bonspiel\nbonspiel.register_agent('{name}', lambda game: lambda _, mask: mask.argmax())"


@pytest.mark.parametrize(("name", "form"), [("by-path", "--import {}/by-path.py"), ("by_name", "--import=by_name")])
def test_import_takes_a_file_or_a_module_anywhere_on_the_line(name, form, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))
    (tmp_path / f"{name}.py").write_text(AGENT_FILE.format(name=name))
    main(
        ["analyse", *form.format(tmp_path).split(), "tictactoe", "--agent", name, "--position", "--------- X", "--json"]
    )
    assert json.loads(capsys.readouterr().out)["best"] == "a1"


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("absent.py", None, "cannot import absent.py.*No module"),
        ("faulty.py", "\n1 / 0", "faulty.py, line 2: ZeroDivisionError"),
        ("unfinished.py", "def", "SyntaxError.*line 1"),
        ("json.py", "", "its name is taken"),
        ("greedy.py", AGENT_FILE.format(name="random"), "'random' is the name of a built-in agent"),
    ],
)
def test_an_import_that_fails_names_its_cause(file, text, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))
    if text is not None:
        (tmp_path / file).write_text(text)
    with pytest.raises(SystemExit, match="2"):
        main(["list", "--import", file])
    assert re.search(cause, capsys.readouterr().err)


@pytest.mark.parametrize("line", [*(name for name in COMMANDS if name != "train"), "train duel ppo"])
def test_every_commands_help_tells_of_import(line, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*line.split(), "--help"])
    assert "--import" in capsys.readouterr().out


class Nth(Agent):
    def __init__(self, game, *, place: int = 0):
        super().__init__(game)
        self.place = place

    def act(self, games: Batch, rows):
        return np.array([np.flatnonzero(mask)[self.place] for mask in games.masks(rows)])


def test_a_registered_agent_has_options_and_is_offered_where_it_plays(capsys):
    bonspiel.register_agent("nth", Nth)
    bonspiel.register_agent("needy", lambda game, *, spec: spec)
    assert match("tictactoe", "nth:place=-1", "needy:spec=nth", games=1).records[0].moves[:2] == ["c3", "a1"]
    for spec, game, cause in [("nth:place=x", "duel", "whole number"), ("nth", "curling", "does not play")]:
        with pytest.raises(InputError, match=cause):
            make_agent(spec, game)
    main(["list"])
    assert "nth:place=0" in capsys.readouterr().out
    page = TestClient(make_app(Roster([])), base_url="http://127.0.0.1")
    record = {"format": 1, "game": "tictactoe", "moves": []}
    assert page.post("/api/scene", json={"record": record}).json()["opponents"][-2:] == ["perfect", "nth"]
    assert page.post("/api/move", json={"record": record, "agent": "nth"}).json() == {"move": "a1"}


class Scaled(nn.Module):
    """Its `scale` is not among its saved weights."""

    def __init__(self, spec):
        super().__init__()
        self.scale, self.hidden = torch.tensor(2.0), nn.Linear(np.prod(spec.input_shape), spec.width)
        self.policy, self.value = nn.Linear(spec.width, spec.actions), nn.Linear(spec.width, 1)

    def forward(self, planes):
        features = self.hidden(planes.flatten(1) * self.scale).relu()
        return self.policy(features), self.value(features).squeeze(1)


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["alphazero", "ppo"])
def test_a_registered_network_trains_resumes_and_plays(recipe, tmp_path):
    bonspiel.register_network("scaled", Scaled)
    settings = dict(preset="smoke", quiet=True, yardsticks=(), network={"kind": "scaled"}, iterations=3, workers=1)
    train("tictactoe", recipe, out=tmp_path / "whole", **settings)
    train("tictactoe", recipe, out=tmp_path / "broken", minutes=0, **settings)
    train("tictactoe", recipe, out=tmp_path / "broken", **settings)
    assert same_weights(tmp_path / "whole", tmp_path / "broken")
    assert isinstance(make_agent(tmp_path / "whole", "tictactoe").guide().body, Scaled)
    del NETWORKS.entries["scaled"]
    with pytest.raises(InputError, match=r"unknown network 'scaled'.*--import"):
        make_agent(tmp_path / "whole", "tictactoe")


@dataclass(frozen=True)
class ImitationSettings(RunSettings):
    teacher: str = "random"


class Imitation(Trainer):
    defaults = ImitationSettings(iterations=100, yardsticks=())
    presets = {"taught": dict(teacher="perfect")}

    def __init__(self, game, settings):
        super().__init__(game, settings)
        torch.manual_seed(settings.seed)
        self.network, self.teacher = (
            Network(game, Architecture("symmetric", 128, 1)),
            make_agent(settings.teacher, game),
        )
        self.optimiser, self.games = torch.optim.Adam(self.network.parameters(), 1e-2), Batch(game, 256)
        self.games.seed(settings.seed)

    def iterate(self, progress):
        self.games.restart(self.games.rows)
        self.games.play_randomly(self.games.rows % 7)
        rows = self.games.unfinished()
        logits, _ = self.network(self.network.tensor(self.network.encode(self.games, rows)[0]))
        loss = nn.functional.cross_entropy(logits, torch.from_numpy(self.teacher.act(self.games, rows)))
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return {"loss": loss.item()}

    def weights(self):
        return self.network.weights()

    def state(self):
        return self.network.state_dict()


def test_a_registered_recipe_gets_flags_presets_and_a_run_folder(tmp_path):
    bonspiel.register_recipe("imitation", Imitation)
    main(["train", "tictactoe", "imitation", "--preset", "taught", "--out", str(tmp_path / "taught")])
    main(["train", "tictactoe", "imitation", "--teacher", "random", "--out", str(tmp_path / "untaught")])
    assert (
        exam("tictactoe", tmp_path / "taught").mistake_rate
        < 0.1
        < exam("tictactoe", tmp_path / "untaught").mistake_rate
    )
    assert json.loads((tmp_path / "taught" / "run.json").read_text())["recipe"] == "imitation"


def test_a_game_brings_its_own_record_format(tmp_path):
    class Numbered(tictactoe.TicTacToe):
        pass

    def read_digits(source):
        for _, line in source.lines():
            yield Record("numbered", moves=[int(digit) for digit in line]).replay()

    class Formats(ArenaProfile):
        readers = {".digits": read_digits}

    bonspiel.register_game("numbered", Numbered, arena=Formats)
    (tmp_path / "games.digits").write_text("03142\n")
    assert [each.record.winner for each in replay(tmp_path / "games.digits")] == [0]
    bonspiel.register_game("numbered", Numbered, agents=Formats)
    with pytest.raises(InputError, match="agents profile of numbered must be a subclass of AgentProfile"):
        make_agent("easy", "numbered")


@pytest.mark.parametrize("name", ["tictactoe", "reversi", "gomoku", "duel", "curling"])
def test_a_built_in_games_id_has_its_version(name):
    game = bonspiel.envs.make_game(name)
    assert gymnasium.spec(f"bonspiel/{type(game).__name__}-v{game.version}").kwargs == {"game": name}
