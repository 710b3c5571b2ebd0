"""The weights format: a safetensors file that says what game it plays and how. Reading it runs no code."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bonspiel.agents.style import PlayStyle
from bonspiel.envs.core import Array, Game, InputError, NotFiniteError, Option, Range
from bonspiel.storage.arrays import read_arrays, write_arrays
from bonspiel.storage.migration import migrate_arrays, migrate_weights
from bonspiel.storage.versions import game_facts, stored_game

AGENT_FILE = "agent.safetensors"
HISTORY_FOLDER = "history"
TRAP_HORIZONS = Range(0, 6)


@contextlib.contextmanager
def refusing_misfits(built: str) -> Iterator[None]:
    """Blame the file for a failure to build what it describes from its arrays."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise InputError(f"the weights do not fit the {built} that their file describes: {error}") from None


def history_file(run: Path, iteration: int) -> Path:
    return run / HISTORY_FOLDER / f"{iteration}.safetensors"


def kept_iterations(run: Path) -> list[int]:
    """The iterations whose agents a run has kept, in order."""
    names = (file.stem for file in (run / HISTORY_FOLDER).glob("*.safetensors"))
    return sorted(int(name) for name in names if re.fullmatch("0|[1-9][0-9]*", name))


def agent_file(run: Path, checkpoint: int | None) -> Path:
    """Where to load a run's agent from: that of an iteration in its history, or with None the latest."""
    if checkpoint is None or not run.exists():
        return run
    kept = kept_iterations(run)
    if checkpoint not in kept:
        raise InputError(f"{run} has no checkpoint {checkpoint}; it has kept {', '.join(map(str, kept)) or 'none'}")
    return history_file(run, checkpoint)


@dataclass(frozen=True)
class Weights:
    """A trained agent as it is stored."""

    game: Game
    model: dict[str, Any]
    """What the arrays are: `kind`, and the settings of that kind."""
    arrays: dict[str, Array]
    sims: int = 0
    """The simulations a move that it plays with, unless told otherwise."""
    tactics: bool = False
    """Whether its search proves short wins and losses itself."""
    traps: int = 0
    """If above 1, in even positions its search sets traps for an opponent who sees this many plies ahead."""
    expert: bool = False
    """Whether it plays by its game's expert search, whose nodes then count as the simulations."""
    prove: bool = False
    """Whether it plays by its game's exact search, unless it is given simulations or a time."""
    pvs: bool = False
    """Whether an expert that has both searches plays it by PVS, and not by PUCT."""
    exported: Callable[[Array], Sequence[Array]] | None = None
    """For an ONNX file: a pass of its network. The arrays are then only the network's buffers."""

    @property
    def kind(self) -> str:
        return str(self.model.get("kind"))

    def style(self) -> PlayStyle:
        """How it plays unless it is told otherwise."""
        return PlayStyle(self.sims, self.tactics, self.traps, self.expert, self.prove)

    def check_finite(self) -> None:
        if not all(np.isfinite(array).all() for array in self.arrays.values()):
            raise NotFiniteError("the weights are damaged: some are not finite")

    def save(self, path: Path) -> None:
        facts = {
            "model": self.model,
            "sims": self.sims,
            "tactics": self.tactics,
            "traps": self.traps,
            "expert": self.expert,
            "prove": self.prove,
            "pvs": self.pvs,
        }
        write_arrays(path, self.arrays, game_facts(self.game) | facts)

    @classmethod
    def load(cls, path: Path, with_arrays: bool = True) -> "Weights":
        """Read a run folder or a weights file. Without its arrays, that only says what they are."""
        file = path / AGENT_FILE if path.is_dir() else path
        if not file.is_file():
            raise InputError(f"there is no trained agent at {file}")
        arrays, facts = read_arrays(file, with_arrays)
        facts = migrate_weights(facts)
        try:
            return cls(
                game=stored_game(facts),
                model=dict(facts["model"]),
                arrays=migrate_arrays(arrays),
                sims=int(facts["sims"]),
                tactics=bool(facts["tactics"]),
                traps=Option("traps", int, 0, TRAP_HORIZONS).parse(facts["traps"]),
                expert=bool(facts["expert"]),
                prove=bool(facts["prove"]),
                pvs=bool(facts["pvs"]),
            )
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"cannot use {file} as an agent: {error}") from None
