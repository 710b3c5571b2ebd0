"""The wrappers. Each takes an AEC env, a Gymnasium env, a vector env or a VecEnv, and returns one of that kind."""

from functools import partial
from typing import Any

from bonspiel.wrappers import views
from bonspiel.wrappers.adapters import wrap


def mask_in_observation(env: Any) -> Any:
    """Observations become `{"observation", "action_mask"}`."""
    return wrap(env, partial(views.MaskPlace, in_observation=True))


def mask_in_info(env: Any) -> Any:
    """Observations become the planes alone, with the mask in `info["action_mask"]`."""
    return wrap(env, partial(views.MaskPlace, in_observation=False))


def with_action_masks(env: Any) -> Any:
    """Changes nothing, but has `action_masks()` at the top of the stack, as every wrapper here does."""
    return wrap(env, views.View)


def channels_first(env: Any) -> Any:
    return wrap(env, views.ChannelsFirst)


def flatten(env: Any) -> Any:
    return wrap(env, views.Flatten)


def history(env: Any, length: int) -> Any:
    """The planes of the last `length` positions, newest first, with zeros for those before the start.

    An AEC env counts every ply. The others count the learner's turns.
    """
    return wrap(env, partial(views.History, length=length))


def extra_planes(env: Any, *names: str) -> Any:
    """Appends any of `last_move`, `legal_moves`, `first_player` and `ones`."""
    return wrap(env, partial(views.MorePlanes, names=names))


def symmetry(env: Any, which: int) -> Any:
    """Shows the game turned or reflected, and turns actions back. Symmetry 0 changes nothing."""
    return wrap(env, partial(views.Turned, which=which))


def random_symmetry(env: Any) -> Any:
    """Shows each game under a symmetry drawn at its start."""
    return wrap(env, views.RandomlyTurned)


def canonical_symmetry(env: Any) -> Any:
    """Shows each position under the symmetry that makes all its images look the same."""
    return wrap(env, views.CanonicallyTurned)


def curling_planes(env: Any) -> Any:
    """The 32x32x29 planes of the KR-DL-UCT study."""
    from bonspiel.wrappers.curling_views import CurlingPlanes

    return wrap(env, CurlingPlanes)


def curling_grid(env: Any) -> Any:
    """The study's 32x32x2 grid of shots as 2,048 numbered actions, all legal for the thrower."""
    from bonspiel.wrappers.curling_views import CurlingGrid

    return wrap(env, CurlingGrid)
