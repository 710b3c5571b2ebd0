"""Gomoku's presets."""

from bonspiel.agents import Architecture
from bonspiel.recipes import RecipeProfile

_NETWORK = Architecture("convnet", width=16, depth=2, threats=True)
_ALPHAZERO = dict(network=_NETWORK, yardsticks=("mcts:playouts=400", "alphabeta:depth=2"), opening_plies=8)
_STRONG = dict(network=dict(width=24, depth=3), buffer=500_000, learning_rate=1.5e-3)
_PPO = dict(opponent="self", pool_size=2, exploring_starts=0.5, exploring_plies=30)
_PPO |= dict(steps=8, batch_size=256, learning_rate=4e-3, gamma=0.9, gae_lambda=0.5, entropy=0.003, final_entropy=0.003)


class GomokuRecipes(RecipeProfile):
    minor_options = ("exact",)
    presets = {"alphazero": {"quick": _ALPHAZERO, "strong": _STRONG}, "ppo": {"quick": _PPO}}
