"""Tic-tac-toe's presets."""

from bonspiel.agents import Architecture
from bonspiel.recipes import RecipeProfile

_ALPHAZERO_QUICK = dict(
    minutes=0.5,
    network=Architecture("symmetric", width=256, depth=2),
    tactics=False,  # they would play most of the game, and leave the network untaught
    search=dict(simulations=48),
    opening_plies=5,
    games=256,
    reuse=4,
    yardsticks=("random", "perfect"),
    evaluation_seconds=10,
)

_ALPHAZERO_STRONG = dict(
    minutes=1,
    evaluation_seconds=10,
)

_PPO_QUICK = dict(
    minutes=1,
    network=Architecture("mlp", width=128, depth=2, canonical=True, bounded_value=False),
    opponent="self",
    both_sides=0.5,
    exploring_starts=0.9,
    exploring_plies=7,
    envs=512,
    batch_size=1024,
    epochs=2,
    entropy=0.4,
    final_entropy=0.04,
    yardsticks=("random", "perfect"),
    evaluation_seconds=10,
)

_PPO_PAPER = dict(
    yardsticks=("random", "perfect"),
)


class TicTacToeRecipes(RecipeProfile):
    presets = {
        "alphazero": {"quick": _ALPHAZERO_QUICK, "strong": _ALPHAZERO_STRONG},
        "ppo": {"quick": _PPO_QUICK, "paper": _PPO_PAPER},
    }
