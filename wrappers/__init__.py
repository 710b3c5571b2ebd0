"""The one-player and batched environments, and wrappers for masks and planes."""

from typing import TYPE_CHECKING

from bonspiel.envs.registry import lazy_names
from bonspiel.wrappers.adapters import GymnasiumView
from bonspiel.wrappers.functions import *
from bonspiel.wrappers.openspiel import to_openspiel
from bonspiel.wrappers.single_agent.gymnasium_env import OpponentEnv
from bonspiel.wrappers.single_agent.text_env import TextEnv
from bonspiel.wrappers.single_agent.vector_env import OpponentVectorEnv
from bonspiel.wrappers.two_sided import Step, TwoSidedBatch

if TYPE_CHECKING:
    from bonspiel.wrappers.board_cnn import BoardCNN
    from bonspiel.wrappers.games.curling import curling_grid, curling_planes
    from bonspiel.wrappers.single_agent.sb3_env import sb3_vec_env

__all__ = [
    "BoardCNN",
    "GymnasiumView",
    "OpponentEnv",
    "OpponentVectorEnv",
    "Step",
    "TextEnv",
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
    "to_openspiel",
    "with_action_masks",
]

_CURLING = dict.fromkeys(("curling_grid", "curling_planes"), "games.curling")
__getattr__ = lazy_names(__name__, BoardCNN="board_cnn", sb3_vec_env="single_agent.sb3_env", **_CURLING)
