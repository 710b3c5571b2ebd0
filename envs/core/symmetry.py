"""Turns and reflections of a game that leave its rules unchanged."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from gymnasium import spaces

from bonspiel.envs.kernels import Array, cached


class Symmetries(Protocol):
    """Every method maps a batch, using symmetry `which[i]` for row `i`. Symmetry 0 is the identity."""

    def __len__(self) -> int: ...

    def turn_observations(self, observations: Array, which: Array) -> Array: ...

    def turn_actions(self, actions: Array, which: Array) -> Array: ...

    def restore_actions(self, actions: Array, which: Array) -> Array: ...

    def turn_masks(self, masks: Array, which: Array) -> Array:
        """This also serves anything else that has an entry for each action, such as a policy."""

    def restore_masks(self, masks: Array, which: Array) -> Array: ...


@dataclass(frozen=True)
class Permutations:
    """Symmetries of planes and numbered actions. Entry `[k, i]` says where item `i` of image `k` comes from."""

    cells: Array
    channels: Array
    actions: Array

    def __len__(self) -> int:
        return len(self.cells)

    def turn_observations(self, observations: Array, which: Array) -> Array:
        return _gather(_rows(observations), self.entries(), which).reshape(observations.shape)

    def turn_actions(self, actions: Array, which: Array) -> Array:
        return np.argsort(self.actions)[which, actions]

    def restore_actions(self, actions: Array, which: Array) -> Array:
        return self.actions[which, actions]

    def turn_masks(self, masks: Array, which: Array) -> Array:
        return _gather(_rows(masks), self.actions, which)

    def restore_masks(self, masks: Array, which: Array) -> Array:
        return _gather(_rows(masks), np.argsort(self.actions), which)

    def canonical(self, observations: Array) -> Array:
        """For each observation, the symmetry that takes it to the one image shared by all its images."""
        return _greatest_image(_rows(observations), self.entries())

    def with_channels(self, sources: Array) -> "Permutations":
        """The same symmetries for planes with more channels after the present ones."""
        added = np.broadcast_to(sources + self.channels.shape[1], (len(self), sources.shape[-1]))
        return replace(self, channels=np.hstack([self.channels, added]))

    def entries(self) -> Array:
        """Entry `[k, i]` says where entry `i` of a flattened observation's image `k` comes from."""
        first_of_cell = self.cells * self.channels.shape[1]
        return (first_of_cell[:, :, None] + self.channels[:, None]).reshape(len(self), -1)


def turn_grid(grid: Array, which: int) -> Array:
    """One of the eight images of a square grid: `which % 4` quarter turns, and from 4 up a reflection."""
    turned = np.rot90(grid, which % 4)
    return turned[:, ::-1] if which >= 4 else turned


def square_symmetries(planes: spaces.Box, action_count: int, count: int = 8) -> Permutations:
    """For games whose pieces have no direction, and whose actions are the cells and then any others."""
    rows, columns, channels = planes.shape
    grid = np.arange(rows * columns).reshape(rows, columns)
    cells = np.stack([turn_grid(grid, which).ravel() for which in range(count)])
    actions = np.tile(np.arange(action_count), (count, 1))
    if count > 1:
        actions[:, : grid.size] = cells
    return Permutations(cells, np.tile(np.arange(channels), (count, 1)), actions)


def mirror_symmetries(planes: spaces.Box, mirrored_actions: Array) -> Permutations:
    """For games that stay the same when left and right are swapped. The array gives each action's mirror image."""
    rows, columns, channels = planes.shape
    grid = np.arange(rows * columns).reshape(rows, columns)
    cells = np.stack([grid.ravel(), grid[:, ::-1].ravel()])
    actions = np.stack([np.arange(len(mirrored_actions)), mirrored_actions])
    return Permutations(cells, np.tile(np.arange(channels), (2, 1)), actions)


def _rows(batch: Array) -> Array:
    return np.ascontiguousarray(batch).reshape(len(batch), int(np.prod(batch.shape[1:])))


@cached
def _gather(rows: Array, sources: Array, which: Array) -> Array:
    if len(which) != len(rows) or sources.shape[1] != rows.shape[1]:
        raise ValueError("the batch does not fit these symmetries")
    images = np.empty_like(rows)
    for row in range(len(rows)):
        if not 0 <= which[row] < len(sources):
            raise ValueError("there is no such symmetry")
        for entry in range(rows.shape[1]):
            images[row, entry] = rows[row, sources[which[row], entry]]
    return images


@cached
def _greatest_image(rows: Array, sources: Array) -> Array:
    """For each row, the first symmetry whose image comes last in dictionary order."""
    if sources.shape[1] != rows.shape[1]:
        raise ValueError("the batch does not fit these symmetries")
    best = np.zeros(len(rows), np.int64)
    for row in range(len(rows)):
        for which in range(1, len(sources)):
            for entry in range(rows.shape[1]):
                best_so_far = rows[row, sources[best[row], entry]]
                candidate = rows[row, sources[which, entry]]
                if candidate != best_so_far:
                    if candidate > best_so_far:
                        best[row] = which
                    break
    return best
