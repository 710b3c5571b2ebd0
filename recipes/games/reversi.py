"""Reversi's presets."""

from bonspiel.agents import Architecture
from bonspiel.envs.reversi import Reversi
from bonspiel.recipes import RecipeProfile

_ALPHAZERO_QUICK = dict(
    network=Architecture("symmetric", width=384, depth=2, planes=("legal_moves",), ownership=True),
    parallel_games=256,
    games=64,
    opening_plies=10,
    surprise_share=0.5,
    batch_size=512,
    yardsticks=("alphabeta:depth=2", "alphabeta:depth=6"),
)

_ALPHAZERO_STRONG = dict(
    network=dict(width=512, depth=4),
    cache=2**18,
    parallel_games=384,
    games=256,
    window_share=0.25,
    batch_size=1024,
)

_PPO_QUICK = dict(
    network=Architecture("symmetric", width=256, depth=2, threats=True, bounded_value=False),
    ladder=("self",),
    both_sides=0.9,
    pool_size=2,
    pool_every=10,
    exploring_starts=0.7,
    exploring_plies=56,
    envs=1024,
    steps=16,
    batch_size=2048,
    optimiser="muon",
    learning_rate=2e-3,
    gamma=1,
    gae_lambda=0.75,
    value_weight=3,
    entropy=0.13,
    final_entropy=0.06,
)

_TD_QUICK = dict(
    evaluator="tuples",
    games=2000,
    phases=16,
    opening_plies=12,
    sims=20_000,
    history=4,
    evaluation_games=100,
    yardsticks=("alphabeta:depth=6",),
)

_SHAPES = (
    "a1 b1 c1 d1 e1 f1 g1 h1 b2 g2",
    "a1 b1 c1 a2 b2 c2 a3 b3 c3",
    "a1 b1 c1 d1 e1 a2 b2 c2 d2 e2",
    "a1 c1 d1 e1 f1 h1 c2 d2 e2 f2",
    "a2 b2 c2 d2 e2 f2 g2 h2",
    "a3 b3 c3 d3 e3 f3 g3 h3",
    "a4 b4 c4 d4 e4 f4 g4 h4",
    "a1 b2 c3 d4 e5 f6 g7 h8",
    "b1 c2 d3 e4 f5 g6 h7",
    "c1 d2 e3 f4 g5 h6",
    "d1 e2 f3 g4 h5",
    "e1 f2 g3 h4",
)
"""After Buro's Logistello: edges, corners, rows and diagonals."""


class ReversiRecipes(RecipeProfile):
    def __init__(self, game: Reversi) -> None:
        super().__init__(game)
        self.presets = {
            "alphazero": {"quick": _ALPHAZERO_QUICK, "strong": _ALPHAZERO_STRONG},
            "ppo": {"quick": _PPO_QUICK},
            "td": {"quick": _TD_QUICK} if self.tuple_shapes() else {},
        }

    def tuple_shapes(self) -> list[list[int]]:
        if self.game.size != 8:
            return []
        return [[self.game.parse_cell(cell) for cell in shape.split()] for shape in _SHAPES]
