"""A trainer's state, a tree of dicts, lists, numbers, arrays and tensors, in one file that holds no pickle."""

import sys
from pathlib import Path
from typing import Any

import numpy as np

from bonspiel.envs.core import Array, InputError, NotFiniteError
from bonspiel.storage.arrays import read_arrays, write_arrays

Tree = Any
"""Dicts, lists and tuples, with numbers, text, arrays and tensors at their leaves."""


def save_checkpoint(path: Path, tree: Tree) -> None:
    arrays: dict[str, Array] = {}
    torch = sys.modules.get("torch")  # a recipe that has not imported it has no tensors

    def store(kind: str, array: Array) -> list[str]:
        name = str(len(arrays))
        arrays[name] = array
        return [kind, name]

    def pack(node: Tree) -> object:
        if torch and isinstance(node, torch.Tensor):
            if not node.isfinite().all():
                raise NotFiniteError("its weights or its optimiser's moments are not finite")
            return store("tensor", node.detach().cpu().numpy())
        if isinstance(node, np.ndarray):
            return store("array", node)
        if isinstance(node, dict):
            return ["dict", [[key, pack(value)] for key, value in node.items()]]
        if isinstance(node, tuple):
            return ["tuple", [pack(item) for item in node]]
        if isinstance(node, list):
            return ["list", [pack(item) for item in node]]
        if isinstance(node, np.generic):
            return node.item()
        return node

    write_arrays(path, arrays, {"tree": pack(tree)})


def load_checkpoint(path: Path) -> Tree:
    arrays, facts = read_arrays(path)

    def unpack(node: Tree) -> Tree:
        match node:
            case ["tensor", name]:
                import torch

                return torch.tensor(arrays[name])
            case ["array", name]:
                return arrays[name].copy()
            case ["dict", pairs]:
                return {key: unpack(value) for key, value in pairs}
            case ["list", items]:
                return [unpack(item) for item in items]
            case ["tuple", items]:
                return tuple(unpack(item) for item in items)
        return node

    try:
        return unpack(facts["tree"])
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a checkpoint ({error})") from None
