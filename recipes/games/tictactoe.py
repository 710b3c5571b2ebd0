"""Tic-tac-toe's presets."""

from bonspiel.agents import Architecture
from bonspiel.recipes import RecipeProfile

_EVALUATION = dict(yardsticks=("random", "perfect"), evaluation_seconds=10)
# Tactics would play most of the game, and leave the network untaught.
_ALPHAZERO = _EVALUATION | dict(minutes=0.5, network=Architecture("symmetric", width=256, depth=2))
_ALPHAZERO |= dict(tactics=False, opening_plies=5, games=256)
_PPO = _EVALUATION | dict(network=Architecture("mlp", width=128, depth=2, canonical=True, bounded_value=False))
_PPO |= dict(minutes=1, envs=512, batch_size=1024, epochs=2, entropy=0.4, final_entropy=0.04)
_PPO |= dict(opponent="self", both_sides=0.5, exploring_starts=0.9, exploring_plies=7)


class TicTacToeRecipes(RecipeProfile):
    presets = {
        "alphazero": {"quick": _ALPHAZERO, "strong": dict(minutes=1, evaluation_seconds=10)},
        "ppo": {"quick": _PPO, "paper": dict(yardsticks=("random", "perfect"))},
    }
