"""Reversi's presets."""

from bonspiel.agents import Architecture
from bonspiel.recipes import RecipeProfile

_NETWORK = Architecture("symmetric", width=384, depth=2, planes=("legal_moves",), ownership=True)
_ALPHAZERO = dict(network=_NETWORK, yardsticks=("alphabeta:depth=2", "alphabeta:depth=6"))
_ALPHAZERO |= dict(parallel_games=256, games=128, opening_plies=10, batch_size=512, reuse=1.5)
_STRONG = dict(network=dict(width=512, depth=4), cache=2**18, parallel_games=384, games=256)
_STRONG |= dict(batch_size=1024, reuse=2, window_share=0.25)
_PPO = dict(network=Architecture("symmetric", width=256, depth=2, threats=True, bounded_value=False), ladder=("self",))
_PPO |= dict(both_sides=0.9, pool_size=2, pool_every=10, exploring_starts=0.6, exploring_plies=56)
_PPO |= dict(envs=1024, steps=32, batch_size=2048, optimiser="muon", learning_rate=1.5e-3)
_PPO |= dict(gamma=1, gae_lambda=0.75, entropy=0.1, final_entropy=0.06)
_TD = dict(games=2000, phases=16, opening_plies=12, sims=20_000, history=4, yardsticks=("alphabeta:depth=6",))
_SHAPES = (
    *("a1 b1 c1 d1 e1 f1 g1 h1 b2 g2", "a1 b1 c1 a2 b2 c2 a3 b3 c3", "a1 b1 c1 d1 e1 a2 b2 c2 d2 e2"),
    *("a1 c1 d1 e1 f1 h1 c2 d2 e2 f2", *(" ".join(f"{column}{row}" for column in "abcdefgh") for row in (2, 3, 4))),
    *(" ".join(f"{column}{row}" for row, column in enumerate("abcdefgh"[first:], 1)) for first in range(5)),
)
"""After Buro's Logistello: edges, corners, rows and diagonals."""


class ReversiRecipes(RecipeProfile):
    presets = {
        "alphazero": {"quick": _ALPHAZERO, "strong": _STRONG},
        "ppo": {"quick": _PPO},
        "td": {"quick": _TD},
    }

    def tuple_shapes(self) -> list[list[int]]:
        return [list(map(self.game.parse_cell, shape.split())) for shape in _SHAPES] if self.game.size == 8 else []
