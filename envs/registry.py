"""Games, agents, networks and recipes by name. `import bonspiel` fills these, so this module imports nothing heavy."""

import importlib.util
import pkgutil
import re
import sys
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from bonspiel.envs.errors import InputError, unknown

_plugin_lock = threading.RLock()
_loaded_plugins = threading.Event()


class AgentEntry(NamedTuple):
    """How to build an agent, and what it can do. `register_agent` describes the first three."""

    factory: Callable[..., Any] | str
    plays: Callable[[Any], bool] | str | None = None
    code_options: tuple[str, ...] = ()
    differs_by_game: bool = False
    """Whether `factory(game)` only picks the real factory, so that each game may have options of its own."""
    may_bring_weights: bool = False
    """Whether the option `path` lets it play a game for which it has no weights of its own."""


class Registry:
    """An entry may be `"module:attribute"`, which is imported on first use. Plugins load when a name is missing."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.entries: dict[str, Any] = {}
        self.built_in: set[str] = set()
        self.default = ""
        self.families: dict[str, str] = {}
        """Names that stand for nothing without an option, and so are not listed. Each has an example of its use."""

    def add(self, name: str, entry: Any) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_-]*", name):
            raise InputError(f"the name of a {self.kind} is lower-case letters, digits, _ and -, not {name!r}")
        if name in self.built_in:
            raise InputError(f"{name!r} is the name of a built-in {self.kind}")
        self.entries[name] = entry

    def __iter__(self) -> Iterator[str]:
        _load_plugins()
        return iter([name for name in self.entries if name not in self.families])

    def __contains__(self, name: str) -> bool:
        return name in self.entries or name in iter(self)

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise unknown(self.kind, name, [*self, *self.families.values(), "or --import your own"])
        self.entries[name] = resolve(self.entries[name])
        return self.entries[name]

    def name_of(self, value: Any) -> str | None:
        for name, entry in list(self.entries.items()):
            is_imported = not isinstance(entry, str) or entry.partition(":")[0] in sys.modules
            if is_imported and self[name] is value:
                return name
        return None


GAMES = Registry("game")
AGENTS = Registry("agent")
NETWORKS = Registry("network")
RECIPES = Registry("recipe")
TRANSFORMS = Registry("view")
PROFILES = defaultdict[str, dict[str, Any]](dict)
"""By the game's name, and then by layer."""


def resolve(entry: Any) -> Any:
    try:
        return pkgutil.resolve_name(entry) if isinstance(entry, str) else entry
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import the registered {entry!r}: {error}") from error


def lazy_names(package: str, **modules: str) -> Callable[[str], Any]:
    """A package's `__getattr__`, which imports a subpackage, or a name from its module, when it is first used."""

    def load(name: str) -> Any:
        if name in modules:
            return vars(sys.modules[package]).setdefault(name, resolve(f"{package}.{modules[name]}:{name}"))
        if name.isidentifier() and importlib.util.find_spec(f"{package}.{name}"):
            return importlib.import_module(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    vars(sys.modules[package])["__dir__"] = lambda: sorted({*vars(sys.modules[package]), *modules})
    return load


def _load_plugins() -> None:
    """An entry point is a module that registers as it is imported, or a function that registers."""
    from importlib.metadata import entry_points  # which would make `import bonspiel` ten times as slow

    with _plugin_lock:
        plugins = () if _loaded_plugins.is_set() else entry_points(group="bonspiel.plugins")
        _loaded_plugins.set()
        for plugin in plugins:
            try:
                if callable(register := plugin.load()):
                    register()
            except Exception as error:  # one broken package must not take the others down
                warnings.warn(f"cannot load the plugin {plugin.name} ({plugin.value}): {error!r}", stacklevel=2)
