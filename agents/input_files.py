"""The files that agents are made from, which a command's outputs must not overwrite."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from bonspiel.agents.external.engine import split_command
from bonspiel.agents.registry import AgentSpec, parse_agent_spec
from bonspiel.agents.weights import HISTORY_FOLDER

_OF_A_RUN = ("*.safetensors", f"{HISTORY_FOLDER}/*.safetensors", "run.json", "metrics.jsonl")


def agent_files(specs: Iterable[AgentSpec | None]) -> list[Path]:
    """Models, the files of runs, and any file that an engine's command names."""
    files: list[Path] = []
    for spec in specs:
        options = parse_agent_spec(spec).options
        if "path" in options:
            path = Path(os.path.expanduser(options["path"]))  # noqa: PTH111  (this never raises)
            files += [path, *run_files(path)]
        if "vec_normalize" in options:
            files.append(Path(os.path.expanduser(options["vec_normalize"])))  # noqa: PTH111
        with contextlib.suppress(ValueError):  # making the agent reports a command that cannot be read
            files += map(Path, split_command(options.get("command", "")))
    return files


def run_files(folder: Path) -> list[Path]:
    """Those that cannot be made again. A user may keep other files beside them."""
    return [file for pattern in _OF_A_RUN for file in folder.glob(pattern)]
