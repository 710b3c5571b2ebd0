"""Five two-player games as environments. Importing this fills the Gymnasium and PettingZoo registries."""

import importlib
from types import ModuleType

from bonspiel.registration import register_game

__all__ = ["register_game"]


def __getattr__(name: str) -> ModuleType:
    """The packages load when first named, which keeps numba and torch out of `import bonspiel`."""
    if name in ("envs", "agents", "wrappers", "arena", "recipes", "web", "testing"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
