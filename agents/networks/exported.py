"""A board game's network whose passes are made by the ONNX file that `export` wrote."""

import numpy as np

from bonspiel.agents.models import checked_logits, checked_values
from bonspiel.agents.networks.architecture import Architecture
from bonspiel.agents.networks.encoding import EncodedModel
from bonspiel.agents.weights import Weights, refusing_misfits
from bonspiel.envs.core import Array, BoardGame


class ExportedNetwork(EncodedModel):
    def __init__(self, weights: Weights) -> None:
        assert isinstance(weights.game, BoardGame) and weights.exported is not None
        with refusing_misfits("network"):
            self.set_encoding(weights.game, Architecture(**weights.model))
        self._run = weights.exported

    def outputs(self, planes: Array) -> tuple[Array, Array]:
        logits, *others = self._run(planes)
        every_action = np.ones((len(planes), self.game.action_count()), bool)
        return checked_logits(logits, every_action), checked_values(others[0] if others else None, len(planes))
