"""The duel's presets."""

from bonspiel.agents import Architecture
from bonspiel.recipes import RecipeProfile

_DEPTHS = tuple(f"alphabeta:depth={depth}" for depth in (1, 2, 3, 4))
_ALPHAZERO = dict(network=Architecture("symmetric", width=256, depth=2), yardsticks=_DEPTHS[1::2])
_ALPHAZERO |= dict(parallel_games=256, games=1024, search=dict(simulations=32, considered=16), batch_size=512, reuse=6)
_ALPHAZERO |= dict(opening_plies=190, opening_undecided=2, opening_candidates=4, game_plies=6, value_lambda=0.5)
_ALPHAZERO |= dict(traps=4, sims=200, evaluation_seconds=120)
_STRONG = dict(network=dict(width=384, depth=3), learning_rate=2e-3, prove=True)
_PPO = dict(network=Architecture("mlp", width=256, depth=3, canonical=True, bounded_value=False), ladder=_DEPTHS)
_PPO |= dict(yardsticks=_DEPTHS[3:], evaluation_games=400, stop_at=0.8)
_PPO |= dict(envs=512, batch_size=1024, epochs=2, entropy=0.015)
_PPO |= dict(move_cost=0.02, exploring_starts=0.9, exploring_plies=60, exploring_undecided=2, exploring_moves=6)


class DuelRecipes(RecipeProfile):
    minor_options = ("max_plies",)
    presets = {
        "alphazero": {"quick": _ALPHAZERO, "strong": _STRONG},
        "ppo": {"quick": _PPO, "paper": dict(yardsticks=_DEPTHS[3:], opponent=_DEPTHS[3])},
    }
