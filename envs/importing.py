"""Importing the code that a user names, on their command line or in their program."""

import importlib
import sys
import traceback
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from bonspiel.envs.errors import InputError


def import_module(module: str) -> ModuleType:
    """Import a module or a file under its own name, so that its kernels are cached and it can import its neighbours."""
    path = Path(module).expanduser().absolute()
    is_path = path.suffix == ".py" or (path / "__init__.py").is_file()
    folder = str(path.parent if is_path else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        imported = importlib.import_module(path.stem if is_path else module)
    except Exception as error:
        where = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
        place = f"{where[-1].filename}, line {where[-1].lineno}: " if where else ""
        raise InputError(f"cannot import {module}: {place}{type(error).__name__}: {error}") from None
    if path.suffix == ".py" and Path(getattr(imported, "__file__", None) or "").resolve() != path.resolve():
        raise InputError(f"cannot import {module}: its name is taken by {imported!r}; rename it")
    return imported


def import_object(reference: str) -> Any:
    """`module:name`, where the module may be the path of a file."""
    module, _, name = (part.strip() for part in reference.rpartition(":"))
    if not module or not name:
        raise InputError(f"write module:name, such as my_agents:best, and not {reference!r:.80}")
    imported = import_module(module)
    try:
        return attrgetter(name)(imported)
    except AttributeError:
        raise InputError(f"{module} has nothing named {name}") from None
