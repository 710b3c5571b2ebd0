"""Named arrays and some facts about them, in a safetensors file. Weights and checkpoints are such files."""

import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy

from bonspiel.envs.core import Array, InputError
from bonspiel.storage.output_files import write_file
from bonspiel.storage.versions import check_format

FORMAT = 1
_OTHER_SPECS = {".zip": "sb3", ".onnx": "onnx"}
"""The agents that read other kinds of model, which are easily given in place of a file of ours."""


def write_arrays(path: Path, arrays: dict[str, Array], facts: dict[str, Any]) -> None:
    contiguous = {name: array.copy() if not array.flags.c_contiguous else array for name, array in arrays.items()}
    write_file(path, safetensors.numpy.save(contiguous, {"bonspiel": json.dumps({"format": FORMAT, **facts})}))


def read_arrays(path: Path, with_arrays: bool = True) -> tuple[dict[str, Array], dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            facts = json.loads((file.metadata() or {})["bonspiel"])
            check_format(facts["format"], FORMAT, path)
            names = file.keys() if with_arrays else []
            return {name: file.get_tensor(name) for name in names}, facts
    except InputError:
        raise
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError, RecursionError) as error:
        spec = _OTHER_SPECS.get(path.suffix.lower())
        cause = f"write {spec}:path={path}" if spec else error
        raise InputError(f"{path} is damaged, or is not a Bonspiel file ({cause})") from None
