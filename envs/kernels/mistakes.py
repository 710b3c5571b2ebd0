"""Mistakes in a user's rules. numba buries the cause under the failure of every caller, so we note it at its source."""

import linecache
import re
from types import FunctionType
from typing import NamedTuple

from numba import types
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from bonspiel.envs.errors import InputError
from bonspiel.envs.kernels.llvm_types import Kind

COMPILE_ERRORS = (NumbaError, UnsupportedBytecodeError, TypeError)
"""The last comes from compiled code, when a rule has returned nothing."""

_RESULTS = {
    "action_count": (types.Integer, "a whole number"),
    "board_shape": (types.BaseTuple, "a tuple of two whole numbers"),
    "evaluate": (types.Number, "a number"),
    "is_legal": (types.Boolean | types.Integer, "True or False"),
    "legal_moves": (types.Integer, "a whole number"),
}
_PLAIN_WORDS = {
    r"NRT required|Only accept returning of array": "it makes an array, which `allocates = False` rules out",
    r"^Untyped global name '(\w+)'.*'function'": r"\1 is plain Python, so it needs @jit above it",
    r"^Unknown attribute '(\w+)' of type (?!Module)[A-Z]": r"\1 is neither an option nor a method of the game",
    r"^Cannot resolve setattr": "a game cannot change, so whatever changes belongs in the state",
    r"reflected \w+.* variable '(\w+)' in globals": r"the constant \1 must be a tuple or a numpy array",
    r">>> \w*etitem\(array\(.*?\), (\w*Tuple\([^)]*)?float": "an index must be a whole number, as // gives",
    r">>> (.*?) There are": r"the arguments do not fit: \1",
}
"""What a pattern in numba's message means. The first that fits is used, and with none, numba's own words are."""


class _Mistake(NamedTuple):
    function: FunctionType
    line: int
    cause: str


_failures: dict[FunctionType, _Mistake] = {}
"""The innermost comes first."""
_wrong_results: dict[FunctionType, _Mistake] = {}


def note_failure(function: FunctionType, error: Exception) -> None:
    is_ours = (function.__module__ or "").partition(".")[0] == "bonspiel"
    if is_ours:
        return
    line = function.__code__.co_firstlineno
    place = getattr(error, "loc", None)
    if place and place.filename == function.__code__.co_filename:
        line = place.line
    _failures.setdefault(function, _Mistake(function, line, _cause_of(error)))


def note_success(function: FunctionType, result: Kind) -> None:
    """numba may try a function with several types, so an earlier failure was no mistake. A wrong result may be one."""
    _failures.pop(function, None)
    kind, wanted = _RESULTS.get(function.__name__, (types.Type, ""))
    if not isinstance(result, kind):
        given = "nothing" if isinstance(result, types.NoneType | types.Optional) else result
        cause = f"it must return {wanted}, and can return {given}"
        _wrong_results[function] = _Mistake(function, function.__code__.co_firstlineno, cause)


def raise_users_mistake(game: object) -> None:
    """Call this when a kernel has failed. It returns if the fault is not in the user's code."""
    rules = [getattr(type(game), name, None) for name in _RESULTS]
    mistakes = [*_failures.values(), *(_wrong_results[rule] for rule in rules if rule in _wrong_results)]
    _failures.clear()
    if not mistakes:
        return
    function, line, cause = mistakes[0]
    file = function.__code__.co_filename
    raise InputError(
        f"{file}, line {line}, in {function.__name__}: {cause}\n"
        f"    {linecache.getline(file, line).strip()}\n"
        "To run the rules as plain Python, give the game's class `compiled = False`."
    ) from None


def _cause_of(error: Exception) -> str:
    message = re.sub(r"\x1b\[\d*m|Failed in nopython mode pipeline.*", "", str(error))
    message = " ".join(message.split())
    for pattern, words in _PLAIN_WORDS.items():
        found = re.search(pattern, message)
        if found:
            return found.expand(words)
    return re.split(r' File "| During: |\. Raised from', message)[0][:300]
