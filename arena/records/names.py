"""Players' names for files that are shared. An agent's own name may hold local folders, or a command with secrets."""

import os
import re
import shlex
from pathlib import Path, PureWindowsPath

from bonspiel.envs.core import InputError
from bonspiel.envs.core.specs import split_spec

_SPEC_WITH_OPTIONS = re.compile(r"\s*[\w.-]+\s*:\s*\w+\s*=")
_FOLDER_OR_ARGUMENT = re.compile(r"[/\\\s]")
_ROOTED_PATH = re.compile(r"(~[\w.-]*|\.\.?|[A-Za-z]:)[/\\][\w.]|/[\w.]|\\\\[\w.-]+\\[\w.$]+\\")
_RELATIVE_PATH = re.compile(r"[a-z_.][\w.-]+(/|\\[\w.])\S*|[\w.-]+([/\\][\w.][^\s/\\]*){2,}/?")
"""People's names may hold a slash too, as `AC/DC` and `n/a` do. A folder is in lower case, or is one of several."""


def shareable_name(name: str) -> str:
    """An agent's name without folders, and with only the program of an engine's command."""
    if os.path.exists(name):  # noqa: PTH110  (this never raises)
        return Path(os.path.abspath(name)).name  # noqa: PTH100  (a link keeps its own name)
    return _shortened(name)


def shareable_names(*names: str) -> tuple[str, ...]:
    """Different agents that would get one name are numbered, in a way that does not depend on their order."""
    return _told_apart(names, [shareable_name(name) for name in names])


def shareable_players(players: tuple[str, str]) -> tuple[str, str]:
    """For a record that may come from another machine, so it goes by the look of the names alone."""
    first, second = _told_apart(players, [_shortened(name) for name in players])
    return first, second


def _shortened(name: str) -> str:
    if _SPEC_WITH_OPTIONS.match(name):
        return _shareable_spec(name)
    return _file_name(name) if _ROOTED_PATH.match(name) or _RELATIVE_PATH.fullmatch(name) else name


def _told_apart(names: tuple[str, ...], short_names: list[str]) -> tuple[str, ...]:
    pairs = list(zip(names, short_names, strict=True))
    result = []
    for name, short in pairs:
        namesakes = sorted({other for other, other_short in pairs if other_short == short})
        result.append(f"{short} #{namesakes.index(name) + 1}" if len(namesakes) > 1 else short)
    return tuple(result)


def _shareable_spec(spec: str) -> str:
    try:
        kind, options = split_spec(spec)
    except InputError:
        return spec.partition(":")[0].strip()
    if "path" in options:
        title = _file_name(options.pop("path")) or kind
        if "checkpoint" in options:
            title += f" at {_file_name(options.pop('checkpoint'))}"
    elif "object" in options:
        title = _file_name(options.pop("object").rpartition(":")[2])
    elif "command" in options:
        title = f"{kind} {_program(options.pop('command'))}".strip()
    elif any(_FOLDER_OR_ARGUMENT.search(value.strip()) for value in options.values()):
        title = kind
    else:
        return spec
    settings = ", ".join(f"{key}={_program(value)}" for key, value in options.items())
    return f"{title} ({settings})" if settings else title


def _program(command: str) -> str:
    """The first word, without its folders."""
    try:
        words = shlex.split(command, posix=False)  # which keeps the backslashes of Windows
    except ValueError:
        return ""
    return _file_name(words[0].strip("\"'")) if words else ""


def _file_name(path: str) -> str:
    return PureWindowsPath(path.strip()).name  # it splits at both kinds of slash
