"""The files of a run."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock, Timeout

from bonspiel.agents.storage import AGENT_FILE, Weights, check_format, game_facts, replace_file
from bonspiel.envs.contract import Game
from bonspiel.envs.errors import InputError
from bonspiel.recipes.checkpoint import load_checkpoint, save_checkpoint
from bonspiel.recipes.settings import MAY_CHANGE, RunSettings

FORMAT = 1
Metrics = dict[str, float]


class RunFolder:
    """Holds the folder's lock while open. `rows` are the metrics so far, one dict an iteration."""

    def __init__(self, path: Path, recipe: str, game: Game, settings: RunSettings) -> None:
        self.path = path
        description = {"format": FORMAT, "recipe": recipe, **game_facts(game), "settings": asdict(settings)}
        self.description = json.loads(json.dumps(description))
        self.rows: list[Metrics] = []
        self.trainer_state: Any = None
        self._lock = FileLock(path / "lock", timeout=0)
        self._refuse_other_runs()

    def _refuse_other_runs(self) -> None:
        file = self.path / "run.json"
        if not file.exists():
            ours = ("lock", "run.json.")
            if self.path.is_file() or any(not each.name.startswith(ours) for each in self.path.glob("*")):
                raise InputError(f"{self.path} holds something other than a run; choose another --out")
            return
        try:
            stored = json.loads(file.read_text("utf-8-sig"))
            check_format(stored["format"], FORMAT, file)
            theirs, ours = (run | run["settings"] for run in (stored, self.description))
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
            raise InputError(f"{file} is damaged ({error})") from None
        for key in [key for key in ours if key in theirs and key not in {"format", "settings", *MAY_CHANGE}]:
            if theirs[key] != ours[key]:
                raise InputError(
                    f"{self.path} holds a run with {key} {theirs[key]!r}, not {ours[key]!r}; "
                    "repeat its settings to resume it, or choose another --out"
                )

    def __enter__(self) -> Self:
        from tensorboardX import SummaryWriter

        self.path.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(f"another process is training in {self.path}") from None
        try:
            self._refuse_other_runs()
            if (self.path / "checkpoint.safetensors").exists():
                checkpoint = load_checkpoint(self.path / "checkpoint.safetensors")
                self.rows, self.trainer_state = json.loads(checkpoint["metrics"].tobytes()), checkpoint["trainer"]
            for draft in self.path.glob("*.????????.tmp"):
                draft.unlink()
            replace_file(self.path / "run.json", json.dumps(self.description, indent=2).encode())
            # What was logged after the last checkpoint is about to happen again.
            replace_file(self.path / "metrics.jsonl", "".join(json.dumps(row) + "\n" for row in self.rows).encode())
            self._events = SummaryWriter(str(self.path / "tensorboard"), purge_step=len(self.rows) + 1)
        except BaseException:
            self._lock.release()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._events.close()
        self._lock.release()

    def log(self, row: Metrics) -> None:
        self.rows.append(row)
        with (self.path / "metrics.jsonl").open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")
        for name, value in row.items():
            self._events.add_scalar(name.replace(":", "_").replace("=", "_"), value, len(self.rows))

    def save(self, trainer_state: Any, weights: Weights) -> None:
        metrics = np.frombuffer(json.dumps(self.rows).encode(), np.uint8)
        save_checkpoint(self.path / "checkpoint.safetensors", {"metrics": metrics, "trainer": trainer_state})
        weights.save(self.path / AGENT_FILE)
