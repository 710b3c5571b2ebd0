"""Gomoku's presets."""

from bonspiel.agents import Architecture, SearchSettings
from bonspiel.envs.gomoku.rules import Gomoku
from bonspiel.recipes import RecipeProfile

_ALPHAZERO_CONVNET = dict(
    network=Architecture("convnet", width=16, depth=2, threats=True),
    search=SearchSettings(simulations=16),
    parallel_games=128,
    opening_plies=8,
    value_lambda=0.92,
    window_share=0.4,
    batch_size=256,
    reuse=2,
    sims=400,
    evaluation_sims=16,
    yardsticks=("mcts:playouts=400", "alphabeta:depth=2"),
)

_ALPHAZERO_QUICK = dict(
    network=Architecture("windows", width=32, depth=1),
    search=dict(simulations=64, exploration=1.2, temperature=0.7),
    parallel_games=64,
    opening_plies=8,
    value_lambda=0.85,
    window_share=0.3,
    batch_size=512,
    reuse=3,
    learning_rate=6e-3,
    sims=3000,
    evaluation_sims=100,
    yardsticks=("mcts:playouts=400", "alphabeta:depth=2"),
)

_ALPHAZERO_STRONG = _ALPHAZERO_CONVNET | dict(
    network=Architecture("convnet", width=24, depth=3, threats=True),
    buffer=500_000,
    learning_rate=1.5e-3,
)

_ALPHAZERO_EXPERT = dict(
    minutes=60,
    network=Architecture("windows", width=32, depth=2),
    expert=True,
    search=dict(simulations=200, exploration=1.2, temperature=0.7),
    parallel_games=64,
    games=128,
    opening_plies=10,
    opening_area=7,
    opening_candidates=8,
    even_openings=True,
    value_lambda=0.85,
    buffer=400_000,
    window_share=0.25,
    batch_size=1024,
    reuse=3,
    learning_rate=6e-3,
    sims=20_000,
    yardsticks=("alphabeta:depth=2",),
    evaluation_sims=400,
    evaluation_seconds=300,
    checkpoint_seconds=120,
)

_PPO_QUICK = dict(
    network=Architecture("windows", width=32, depth=1, bounded_value=False),
    opponent="self",
    both_sides=0.9,
    pool_size=2,
    pool_every=20,
    # Short games, since one that lasts is nearly always a dead draw, whose moves teach nothing.
    exploring_starts=0.95,
    exploring_plies=16,
    exploring_moves=40,
    envs=1024,
    steps=16,
    batch_size=2048,
    optimiser="muon",
    learning_rate=5e-3,
    gamma=0.97,
    gae_lambda=0.75,
    value_weight=2,
    entropy=0.15,
    final_entropy=0.06,
)

_PPO_LINES = _PPO_QUICK | dict(network=Architecture("lines", width=32, depth=1, bounded_value=False))


class GomokuRecipes(RecipeProfile):
    minor_options = ("exact", "renju", "caro", "max_plies")

    def __init__(self, game: Gomoku) -> None:
        super().__init__(game)
        if game.swap2:  # these networks know only cells, so its two more actions need the defaults of any game
            return
        fits_windows = game.connect == 5
        self.presets = {
            "alphazero": {
                "quick": _ALPHAZERO_QUICK if fits_windows else _ALPHAZERO_CONVNET,
                "strong": _ALPHAZERO_STRONG,
                "expert": _ALPHAZERO_EXPERT,
            },
            "ppo": {"quick": _PPO_QUICK if fits_windows else _PPO_LINES},
        }
