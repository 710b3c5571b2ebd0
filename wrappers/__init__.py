"""The one-player and batched environments, and wrappers for masks and planes."""

import pkgutil
from typing import TYPE_CHECKING, Any

from bonspiel.wrappers.adapters import GymnasiumView
from bonspiel.wrappers.functions import (
    canonical_symmetry,
    channels_first,
    curling_grid,
    curling_planes,
    extra_planes,
    flatten,
    history,
    mask_in_info,
    mask_in_observation,
    random_symmetry,
    symmetry,
    with_action_masks,
)
from bonspiel.wrappers.gymnasium_env import OpponentEnv
from bonspiel.wrappers.two_sided import Step, TwoSidedBatch
from bonspiel.wrappers.vector_env import OpponentVectorEnv

if TYPE_CHECKING:
    from bonspiel.wrappers.board_cnn import BoardCNN
    from bonspiel.wrappers.sb3_env import sb3_vec_env

__all__ = [
    "BoardCNN",
    "GymnasiumView",
    "OpponentEnv",
    "OpponentVectorEnv",
    "Step",
    "TwoSidedBatch",
    "canonical_symmetry",
    "channels_first",
    "curling_grid",
    "curling_planes",
    "extra_planes",
    "flatten",
    "history",
    "mask_in_info",
    "mask_in_observation",
    "random_symmetry",
    "sb3_vec_env",
    "symmetry",
    "with_action_masks",
]

_NEED_TORCH = {"BoardCNN": "board_cnn", "sb3_vec_env": "sb3_env"}


def __getattr__(name: str) -> Any:
    if name in _NEED_TORCH:
        return pkgutil.resolve_name(f"{__name__}.{_NEED_TORCH[name]}:{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
