"""Transforms: changes to what a player sees, written once for batches and adapted to every kind of environment."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bonspiel.envs.core import BoardGame, InputError, Option, Permutations, Range
from bonspiel.envs.core.planes import NamedPlanes
from bonspiel.envs.core.views import Layout, Observed, Transform
from bonspiel.envs.kernels import Array, Purpose, draw_below, new_streams, reseed


def _plane_symmetries(layout: Layout, wrapper: str) -> Permutations:
    if not isinstance(layout.symmetries, Permutations):
        raise InputError(
            f"{wrapper} needs a board game's planes; apply it before channels_first, flatten and their like"
        )
    return layout.symmetries


class MaskPlace(Transform):
    def __init__(self, inner: Layout, size: int, in_observation: bool) -> None:
        if not inner.mask_size:
            raise InputError("continuous actions have no mask")
        self.layout = replace(inner, mask_in_observation=in_observation)


class ChannelsFirst(Transform):
    def __init__(self, inner: Layout, size: int) -> None:
        if len(inner.features.shape) != 3:
            raise InputError(f"channels_first needs planes, not observations of shape {inner.features.shape}")
        low = np.moveaxis(inner.features.low, 2, 0)
        high = np.moveaxis(inner.features.high, 2, 0)
        self.layout = inner.with_features(low, high, None)

    def see(self, observed: Observed, rows: Array) -> Observed:
        planes = np.moveaxis(observed.observations, 3, 1)
        return observed._replace(observations=np.ascontiguousarray(planes))


class Flatten(Transform):
    def __init__(self, inner: Layout, size: int) -> None:
        self.layout = inner.with_features(inner.features.low.ravel(), inner.features.high.ravel(), None)

    def see(self, observed: Observed, rows: Array) -> Observed:
        return observed._replace(observations=observed.observations.reshape(len(rows), *self.layout.features.shape))


class History(Transform):
    remembers = True

    def __init__(self, inner: Layout, size: int, length: int) -> None:
        length = Option("length", int, 2, Range(1, 64)).parse(length)
        of_one_position = _plane_symmetries(inner, "history")
        symmetries = of_one_position
        for _ in range(length - 1):
            symmetries = symmetries.with_channels(of_one_position.channels)
        # The bounds must allow zeros, which stand for the positions before the start.
        low = np.tile(inner.features.low.clip(max=0), length)
        high = np.tile(inner.features.high.clip(min=0), length)
        self.layout = inner.with_features(low, high, symmetries)
        self._stacks = np.zeros((size, *low.shape), low.dtype)

    def restart(self, rows: Array) -> None:
        self._stacks[rows] = 0

    def see(self, observed: Observed, rows: Array) -> Observed:
        channels = observed.observations.shape[-1]
        older = self._stacks[rows, ..., :-channels]
        stacked = np.concatenate([observed.observations, older], axis=-1)
        self._stacks[rows] = stacked
        return observed._replace(observations=stacked)


def _with_more_planes(inner: Layout, count: int) -> Layout:
    symmetries = _plane_symmetries(inner, "extra_planes").with_channels(np.arange(count))
    padding = ((0, 0), (0, 0), (0, count))
    low = np.pad(inner.features.low, padding)
    high = np.pad(inner.features.high, padding, constant_values=1)
    return inner.with_features(low, high, symmetries)


class ThreatPlanes(Transform):
    def __init__(self, inner: Layout, size: int) -> None:
        assert isinstance(inner.game, BoardGame)
        self.layout = _with_more_planes(inner, inner.game.threat_planes)
        self._game = inner.game

    def see(self, observed: Observed, rows: Array) -> Observed:
        return observed._replace(observations=self._game.with_threat_planes(observed.observations))


class ExtraPlanes(Transform):
    def __init__(self, inner: Layout, size: int, names: tuple[str, ...]) -> None:
        self.layout = _with_more_planes(inner, len(names))
        assert isinstance(inner.game, BoardGame)
        self._planes = NamedPlanes(inner.game, names)

    def see(self, observed: Observed, rows: Array) -> Observed:
        planes = self._planes.append(observed.observations, observed.masks, observed.last_moves, observed.players)
        return observed._replace(observations=planes)


class Symmetry(Transform):
    """Shows row `i` under the symmetry `which[i]`."""

    def __init__(self, inner: Layout, size: int, which: int = 0) -> None:
        if inner.symmetries is None:
            raise InputError("apply a symmetry before the wrappers that rearrange or rescale observations or actions")
        self.layout = inner
        self.symmetries = inner.symmetries
        which = Option("which", int, 0, Range(0, len(self.symmetries) - 1)).parse(which)
        self.which = np.full(size, which)

    def see(self, observed: Observed, rows: Array) -> Observed:
        which = self.which[rows]
        observations = self.symmetries.turn_observations(observed.observations, which)
        if not self.layout.mask_size:
            return observed._replace(observations=observations)
        masks = self.symmetries.turn_masks(observed.masks, which)
        turned_moves = self.symmetries.turn_actions(observed.last_moves, which)
        last_moves = np.where(observed.last_moves < 0, -1, turned_moves)
        return observed._replace(observations=observations, masks=masks, last_moves=last_moves)

    def act(self, actions: Array, rows: Array) -> Array:
        return self.symmetries.restore_actions(actions, self.which[rows])


class RandomSymmetry(Symmetry):
    def __init__(self, inner: Layout, size: int) -> None:
        super().__init__(inner, size)
        self._streams = new_streams(size)

    def seed(self, seeds: Sequence[int | None]) -> None:
        reseed(self._streams, seeds, Purpose.VIEW)

    def restart(self, rows: Array) -> None:
        self.which[rows] = draw_below(self._streams, rows, len(self.symmetries))


class CanonicalSymmetry(Symmetry):
    def __init__(self, inner: Layout, size: int) -> None:
        super().__init__(inner, size)
        self._permutations = _plane_symmetries(inner, "canonical_symmetry")

    def see(self, observed: Observed, rows: Array) -> Observed:
        self.which[rows] = self._permutations.canonical(observed.observations)
        return super().see(observed, rows)
