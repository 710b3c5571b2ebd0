"""The wrappers. Each takes any form of environment, single or batched, and returns one of that form."""

from typing import Any

from bonspiel.wrappers.adapters import wrap


def mask_in_observation(env: Any) -> Any:
    """Observations become `{"observation", "action_mask"}`."""
    return wrap(env, "mask_place", in_observation=True)


def mask_in_info(env: Any) -> Any:
    """Observations become the planes alone, with the mask in `info["action_mask"]`."""
    return wrap(env, "mask_place", in_observation=False)


def with_action_masks(env: Any) -> Any:
    """Changes nothing, but has `action_masks()` at the top of the stack, as every wrapper here does."""
    return wrap(env, "with_action_masks")


def channels_first(env: Any) -> Any:
    """Planes become (channels, rows, columns)."""
    return wrap(env, "channels_first")


def flatten(env: Any) -> Any:
    """Planes become one vector."""
    return wrap(env, "flatten")


def history(env: Any, length: int) -> Any:
    """The planes of the last `length` positions, newest first, with zeros for those before the start.

    An AEC env counts every ply. The others count the learner's turns.
    """
    return wrap(env, "history", length=length)


def extra_planes(env: Any, *names: str) -> Any:
    """Appends any of `last_move`, `legal_moves`, `first_player` and `ones`."""
    return wrap(env, "extra_planes", names=names)


def symmetry(env: Any, which: int) -> Any:
    """Shows the game turned or reflected, and turns actions back. Symmetry 0 changes nothing."""
    return wrap(env, "symmetry", which=which)


def random_symmetry(env: Any) -> Any:
    """Shows each game under a symmetry drawn at its start."""
    return wrap(env, "random_symmetry")


def canonical_symmetry(env: Any) -> Any:
    """Shows each position under the symmetry that makes all its images look the same."""
    return wrap(env, "canonical_symmetry")
