"""Every output is checked before the work, and written through links and pipes."""

import errno
import json
import os
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from bonspiel.arena import match, read_records, tournament
from bonspiel.cli import main

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs links and named pipes")

# A command that ends with its output, the output's suffix, and how the file begins.
OUTPUTS = {
    "match": ("match tictactoe random random --games 2 --record", ".jsonl", b'{"format"'),
    "tournament": ("tournament tictactoe random random --games 2 --record", ".jsonl", b'{"format"'),
    "plot": ("tournament tictactoe random random --games 2 --plot", ".png", b"\x89PNG"),
    "heat map": ('analyse curling --position {"shot":15} --agent kr-uct:sims=2 --heat-map', ".pdf", b"%PDF"),
    "gif": ("replay moves.txt --gif", ".gif", b"GIF8"),
    "export": ("export tictactoe small-network", ".onnx", b"\x08"),
}
each_output = pytest.mark.parametrize(("line", "suffix", "start"), OUTPUTS.values(), ids=OUTPUTS)


@pytest.fixture(autouse=True)
def in_a_folder_with_the_inputs(tmp_path, monkeypatch, stored, quick_reports):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "small-network").symlink_to(stored / "ppo")
    (tmp_path / "moves.txt").write_text("f5 d6")


@pytest.mark.slow
@each_output
def test_a_link_is_written_through(line, suffix, start, tmp_path):
    target, link = tmp_path / "target", tmp_path / f"link{suffix}"
    target.write_text("old")
    target.chmod(0o600)
    link.symlink_to(target)
    main([*line.split(), str(link)])
    assert link.is_symlink()
    assert target.read_bytes().startswith(start)
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


@pytest.mark.slow
@each_output
def test_a_named_pipe_is_written_through(line, suffix, start, tmp_path):
    os.mkfifo(pipe := tmp_path / f"pipe{suffix}")
    holder = os.open(pipe, os.O_RDWR)  # so that no end waits for the other, and the reader stops when this closes
    with pipe.open("rb") as reading, ThreadPoolExecutor() as threads:
        content = threads.submit(reading.read)
        try:
            main([*line.split(), str(pipe)])
        finally:
            os.close(holder)
    assert pipe.is_fifo()
    assert content.result().startswith(start)


@pytest.mark.parametrize("fault", ["link to nowhere", "circle of links", "long name", "full disk"])
@each_output
def test_an_output_that_cannot_be_written_is_refused_first(line, suffix, start, fault, tmp_path, capsys, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    file = tmp_path / f"{'x' * (300 if fault == 'long name' else 1)}{suffix}"
    if "link" in fault:
        file.symlink_to(tmp_path / "missing" / "file" if "nowhere" in fault else file)
    if fault == "full disk":
        monkeypatch.setattr("pathlib.Path.write_bytes", full)
    monkeypatch.setattr("bonspiel.envs.core.batch.Batch.__init__", lambda *_, **__: pytest.fail("the work began"))
    with pytest.raises(SystemExit, match="2"):
        main([*line.split(), str(file)])
    assert "cannot write" in capsys.readouterr().err
    assert not list(tmp_path.glob("*.tmp"))


@pytest.mark.parametrize("command", ["match", "tournament"])
def test_a_result_outlives_a_record_that_fails_at_the_end(command, capsys, monkeypatch, tmp_path):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "games.jsonl").write_text("old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(SystemExit, match="2"):
        main([command, "tictactoe", "perfect", "random", "--games", "2", "--record", "games.jsonl", "--json"])
    printed = capsys.readouterr()
    assert json.loads(printed.out)["game"] == "tictactoe"
    assert "No space left on device: 'games.jsonl'" in printed.err
    assert (tmp_path / "games.jsonl").read_text() == "old"
    with pytest.raises(OSError, match="No space") as failure:
        match("tictactoe", "perfect", "random", games=2, record="games.jsonl")
    assert len(failure.value.result.records) == 2


def test_a_tournament_records_its_games():
    result = tournament("tictactoe", ["perfect", "random", "mcts"], games=2, record="games.jsonl")
    assert read_records("games.jsonl") == [record for each in result.matches for record in each.records]


@pytest.mark.slow
def test_a_runs_files_may_be_links(tmp_path):
    line = "train tictactoe monte-carlo --preset smoke --yardsticks --out run"
    main(line.split())
    checkpoint = tmp_path / "run" / "checkpoint.safetensors"
    before = checkpoint.rename(tmp_path / "elsewhere").read_bytes()
    checkpoint.symlink_to(tmp_path / "elsewhere")
    main([*line.split(), "--iterations", "3"])
    assert checkpoint.is_symlink()
    assert (tmp_path / "elsewhere").read_bytes() != before
