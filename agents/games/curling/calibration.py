"""Corrects a network's distribution of the end's score, for the chances that are reported to people.

A network learns from a short search, which gets less from the hammer and plays less to the score than the real agent
does. The correction is one hidden layer, fitted to the real agent's ends. The search goes without it, since it would
seek out the noise of that small fit, and play worse.
"""

import torch
from torch import Tensor

from bonspiel.agents.games.curling.features import SITUATION_FEATURES
from bonspiel.agents.games.curling.win_probability import END_SCORES

WIDTH = 64
HIDDEN_SHAPE = (len(END_SCORES) + SITUATION_FEATURES, WIDTH)
OUTPUT_SHAPE = (WIDTH, len(END_SCORES))
_PROBABILITY_SCALE = 5
"""It makes the probabilities about as large as the other inputs."""


def calibrated_logits(hidden: Tensor, output: Tensor, logits: Tensor, situations: Tensor) -> Tensor:
    """Scores are the thrower's. Weights of zero change nothing."""
    inputs = torch.cat([_PROBABILITY_SCALE * logits.softmax(dim=1), situations], dim=1)
    return logits + (inputs @ hidden).relu() @ output
