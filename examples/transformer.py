"""A small transformer for any board game whose first actions are its cells.

bonspiel train reversi:size=6 alphazero --import examples/transformer.py --config examples/transformer.toml
"""

import torch
from torch import Tensor, nn

import bonspiel


class Transformer(nn.Module):
    """A token for each cell gives that cell's logit. One more token gives the value, and the logit of a pass."""

    def __init__(self, spec: bonspiel.agents.NetworkSpec) -> None:
        super().__init__()
        rows, columns, channels = spec.input_shape
        self.embedding = nn.Linear(channels, spec.width)
        self.places = nn.Embedding(rows * columns + 1, spec.width)
        layer = nn.TransformerEncoderLayer(
            spec.width, 2, 2 * spec.width, dropout=0.0, batch_first=True, norm_first=True
        )
        self.encoder = nn.TransformerEncoder(layer, spec.depth, nn.LayerNorm(spec.width), enable_nested_tensor=False)
        self.policy, self.value = nn.Linear(spec.width, 1), nn.Linear(spec.width, 1)
        self.actions = spec.actions

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        cells = self.embedding(planes.flatten(1, 2))
        tokens = self.encoder(torch.cat([cells, torch.zeros_like(cells[:, :1])], dim=1) + self.places.weight)
        return self.policy(tokens)[:, : self.actions, 0], self.value(tokens[:, -1])


bonspiel.register_network("transformer", Transformer)
