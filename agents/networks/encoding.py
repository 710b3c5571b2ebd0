"""What a board game's network is given. It needs no torch, so an exported network is given the same."""

import numpy as np

from bonspiel.agents.models import Model
from bonspiel.agents.networks.architecture import Architecture
from bonspiel.envs.core import LAST_MOVE, Array, Batch, BoardGame, InputError, Permutations, game_name
from bonspiel.envs.core.planes import NamedPlanes


class EncodedModel(Model):
    game: BoardGame

    def set_encoding(self, game: BoardGame, architecture: Architecture) -> None:
        self.game = game
        self.architecture = architecture
        self.extra_planes = NamedPlanes(game, architecture.planes)
        rows, columns, channels = game.observation_space().shape
        if architecture.threats and not game.threat_planes:
            raise InputError(f"{game_name(game)} has no threat planes")
        added = len(architecture.planes) + (game.threat_planes if architecture.threats else 0)
        self.input_shape: tuple[int, ...] = rows, columns, channels + added
        symmetries = game.symmetries()
        assert isinstance(symmetries, Permutations)
        self.symmetries = symmetries.with_channels(np.arange(added))

    def outputs(self, planes: Array) -> tuple[Array, Array]:
        """One pass of the network."""
        raise NotImplementedError

    def encode(self, games: Batch, rows: Array) -> tuple[Array, Array]:
        """The planes and masks of the players to move, before any symmetry."""
        movers = games.movers(rows)
        observations, masks = games.observe(rows, movers)
        planes = self.extra_planes.append(observations, masks, games.states[rows, LAST_MOVE], movers)
        return self.with_threats(planes), masks

    def with_threats(self, planes: Array) -> Array:
        return self.game.with_threat_planes(planes) if self.architecture.threats else planes

    def predict(self, planes: Array) -> tuple[Array, Array]:
        """Logits and values for encoded positions."""
        if self.architecture.canonical:
            which = self.symmetries.canonical(planes)
            planes = self.symmetries.turn_observations(planes, which)
        logits, values = self.outputs(planes)
        if self.architecture.canonical:
            logits = self.symmetries.restore_masks(logits, which)
        return np.ascontiguousarray(logits), values.clip(-1, 1)

    def judge(self, games: Batch, rows: Array) -> tuple[Array, Array]:
        return self.predict(self.encode(games, rows)[0])

    def judge_observations(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        if {"last_move", "first_player"} & set(self.architecture.planes):
            return super().judge_observations(observations, masks)
        return self.predict(self.with_threats(self.extra_planes.append(observations, masks)))
