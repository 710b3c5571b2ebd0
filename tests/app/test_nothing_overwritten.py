"""No output of a command is one of its inputs, or another of its outputs."""

from pathlib import Path

import pytest

from bonspiel.arena import Record, write_records
from bonspiel.cli import main
from bonspiel.envs import InputError


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_records("games.jsonl", [Record("reversi", moves="e6f4e3f6g5d6e7f5c5")])
    Path("run").mkdir()
    for name in ("openings.txt", "old.wtb", "model.zip", "engine", "run/agent.safetensors", "run/metrics.jsonl"):
        Path(name).write_text("f5\n")
    Path("hard.txt").hardlink_to("openings.txt")
    Path("games.npz").symlink_to("games.jsonl")
    Path("model.png").symlink_to("model.zip")
    Path("metrics.png").symlink_to("run/metrics.jsonl")
    Path("to-come.gif").symlink_to("new.sgf")


def contents():
    return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "match reversi random random --openings openings.txt --record run/../openings.txt",
        "match reversi random random --openings openings.txt --record hard.txt",
        "match reversi run random --record run/metrics.jsonl",
        "match reversi random gtp:command=./engine --record engine",
        "tournament reversi random easy --openings openings.txt --record openings.txt",
        "tournament reversi random easy --record new.png --plot ./new.png",
        "collect reversi random --records games.jsonl --record games.jsonl --out new.npz",
        "collect reversi random --record new.npz --out new.npz",
        "collect reversi --records games.jsonl --out games.npz",
        "collect reversi random --openings games.jsonl --out games.npz",
        "replay games.jsonl --gif games.jsonl",
        "replay games.jsonl --gif to-come.gif --out new.sgf",
        "analyse curling --agent sb3:path=model.zip --heat-map model.png",
        "compare run --plot metrics.png",
        "export reversi sb3:path=model.zip model.zip",
        "export reversi run run/agent.safetensors",
    ],
)
def test_a_file_that_the_command_also_uses_is_refused(command, capsys):
    before = contents()
    with pytest.raises(SystemExit, match="2"):
        main(command.split())
    assert "one of the files that this command also uses" in capsys.readouterr().err
    assert contents() == before


@pytest.mark.parametrize("name", ["old.wtb", "new.PSQ", "new.dcl", "new.dcl2", "new.obf"])
def test_a_format_that_is_only_read_is_not_written(name, capsys):
    before = contents()
    with pytest.raises(SystemExit, match="2"):
        main(["match", "reversi", "random", "random", "--record", name])
    assert "only reads" in capsys.readouterr().err
    with pytest.raises(InputError, match="only reads"):
        write_records(name, [Record("reversi")])
    assert contents() == before
