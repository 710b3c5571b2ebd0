"""The settings of a network. Presets name them, so this module does not import torch."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import tyro

from bonspiel.envs.core import Array, BoardGame, Checked, InputError, Permutations, Range, game_name
from bonspiel.envs.core.planes import PlaneName

Width = Annotated[int, Range(1, 4096)]
Depth = Annotated[int, Range(1, 64)]
NNUE = "nnue"
COMPILED_KINDS = NNUE, "windows"
"""They are made for an expert's search, which updates them move by move."""


@dataclass(frozen=True)
class Architecture(Checked):
    """The `network` settings of a board game's recipes."""

    kind: Annotated[str, tyro.conf.arg(metavar="KIND")] = "resnet"
    """mlp, symmetric, resnet, convnet, lines, windows, nnue, study, or one that is registered."""
    width: Width = 32
    """Units of a dense layer, or channels of a convolution."""
    depth: Depth = 4
    """Dense layers, or residual blocks."""
    planes: Annotated[tuple[PlaneName, ...], Range(0, 16)] = ()
    """Input planes after the game's own."""
    threats: bool = False
    """Add the game's hand-made planes of threats, if it has any."""
    canonical: bool = False
    """Turn every position to one fixed symmetry, so that the network learns it once and not eight times."""
    bounded_value: bool = True
    """Squash the value into -1 to 1."""
    ownership: bool = False
    """For symmetric: also predict whose piece ends the game on each cell, which is a richer lesson than the result."""

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "kind", self.kind.strip().lower())
        if self.kind == NNUE:  # it reads the mover from its last plane
            others = [plane for plane in self.planes if plane != "first_player"]
            object.__setattr__(self, "planes", (*others, "first_player"))

    def unused(self) -> list[str]:
        """The settings that have no effect on this kind."""
        if self.kind in ("study", NNUE):
            return ["network.depth"]
        if self.kind in ("lines", "windows"):
            return ["network.planes", "network.threats"]
        return []

    def check_ownership(self, game: BoardGame) -> None:
        if self.ownership and not game.has_ownership:
            raise InputError(f"network.ownership needs pieces that own cells, and {game_name(game)} has none")


class NetworkSpec(NamedTuple):
    """What a factory for `register_network` is given."""

    input_shape: tuple[int, int, int]
    """Rows, columns and channels."""
    actions: int
    width: int
    depth: int
    symmetries: Permutations
    ownership: bool
    input_bounds: Array
    """For each entry of the game's own planes, the greatest size that it can have, or 1 if that is unbounded."""
    game: BoardGame
