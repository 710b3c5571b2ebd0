"""The most recent training samples."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from bonspiel.envs.kernels import Array


class SampleSource(Protocol):
    added: int

    def __len__(self) -> int: ...

    def sample(self, count: int, window: int, rng: np.random.Generator) -> list[Array]: ...


class ReplayBuffer:
    """A ring of rows, held as one array for each part of a sample."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.added = 0
        self._parts: list[Array] = []

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(self, parts: Sequence[Array]) -> int:
        """Returns the number of rows."""
        if not self._parts:
            self._parts = [np.zeros((self.capacity, *part.shape[1:]), part.dtype) for part in parts]
        places = (self.added + np.arange(len(parts[0]))) % self.capacity
        for stored, part in zip(self._parts, parts, strict=True):
            stored[places] = part
        self.added += len(places)
        return len(places)

    def sample(self, count: int, window: int, rng: np.random.Generator) -> list[Array]:
        """Draw from the last `window` rows."""
        places = (self.added - 1 - rng.integers(min(window, len(self)), size=count)) % self.capacity
        return [part[places] for part in self._parts]

    def state(self) -> tuple[int, list[Array]]:
        return self.added, [part[: len(self)] for part in self._parts]

    def restore(self, state: tuple[int, list[Array]]) -> None:
        added, parts = state
        if parts:
            self.add(parts)
        self.added = added
