"""The duel's presets."""

from bonspiel.agents import Architecture
from bonspiel.recipes import RecipeProfile

_ALPHAZERO_QUICK = dict(
    network=Architecture("symmetric", width=256, depth=2),
    search=dict(simulations=32, considered=16),
    parallel_games=256,
    games=1024,
    opening_plies=190,
    opening_undecided=2,
    opening_candidates=4,
    game_plies=6,
    value_lambda=0.5,
    batch_size=512,
    reuse=6,
    traps=4,
    sims=200,
    yardsticks=("alphabeta:depth=2", "alphabeta:depth=4"),
    evaluation_seconds=120,
)

_ALPHAZERO_STRONG = dict(
    network=dict(width=384, depth=3),
    learning_rate=2e-3,
    prove=True,
)

_PPO_QUICK = dict(
    network=Architecture("mlp", width=256, depth=3, canonical=True, bounded_value=False),
    ladder=("alphabeta:depth=1", "alphabeta:depth=2", "alphabeta:depth=3", "alphabeta:depth=4"),
    promote_at=0.5,
    envs=1024,
    steps=8,
    batch_size=2048,
    epochs=2,
    optimiser="muon",
    learning_rate=3e-3,
    value_weight=2,
    entropy=0.015,
    move_cost=0.02,
    exploring_starts=0.9,
    exploring_plies=60,
    exploring_undecided=2,
    exploring_moves=6,
    yardsticks=("alphabeta:depth=4",),
    evaluation_games=400,
    evaluation_seconds=5,
    stop_at=0.85,
)

_PPO_PAPER = dict(
    opponent="alphabeta:depth=4",
    yardsticks=("alphabeta:depth=4",),
)


class DuelRecipes(RecipeProfile):
    minor_options = ("max_plies",)
    presets = {
        "alphazero": {"quick": _ALPHAZERO_QUICK, "strong": _ALPHAZERO_STRONG},
        "ppo": {"quick": _PPO_QUICK, "paper": _PPO_PAPER},
    }
