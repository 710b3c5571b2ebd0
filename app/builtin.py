"""All that comes with Bonspiel, by name. Nothing here is imported until it is used."""

from typing import Any

import gymnasium

from bonspiel.envs.registry import AGENTS, GAMES, NETWORKS, RECIPES, TRANSFORMS
from bonspiel.envs.render.notebook import show_through_wrappers
from bonspiel.registration import register_agent, register_game, register_network, register_recipe

for title, layers in {
    "TicTacToe": ("agents", "recipes", "page"),
    "Reversi": ("agents", "arena", "recipes", "page"),
    "Gomoku": ("agents", "arena", "recipes"),
    "Duel": ("agents", "recipes", "page"),
    "Curling": ("agents", "arena", "recipes", "page"),
}.items():
    name = title.lower()
    profiles: dict[str, Any] = {
        layer: f"bonspiel.{layer.replace('page', 'web')}.games.{name}:{title}{layer.title()}" for layer in layers
    }
    register_game(name, f"bonspiel.envs.{name}:{title}", **profiles)
GAMES.default = "reversi"

for task in ("draw", "takeout", "last-stone"):
    gymnasium.register(
        f"bonspiel/Curling{task.title().replace('-', '')}-v0",
        entry_point="bonspiel.wrappers.games.curling_tasks:CurlingTaskEnv",
        vector_entry_point="bonspiel.wrappers.games.curling_tasks:CurlingTaskVectorEnv",
        kwargs={"task": task},
    )

for name, factory in {
    "random": "agent:RandomAgent",
    "minimax": "search.alphabeta:Minimax",
    "alphabeta": "search.alphabeta:AlphaBeta",
    "mcts": "search.mcts:PureMCTS",
    "perfect": "profile:perfect",
    "rules": "games.curling.rules:RulesAgent",
    "kr-uct": "games.curling.rollouts:KrUct",
    **{level: f"levels:{level.title()}" for level in ("easy", "medium", "hard")},
    "pretrained": "trained:Pretrained",
    "expert": "trained:expert",
    "gtp": "games.reversi.gtp:GtpEngine",
    "nboard": "games.reversi.nboard:NBoardEngine",
    "gomocup": "games.gomoku.gomocup:GomocupEngine",
    "dcp": "games.curling.dcp:DcpEngine",
    "run": "trained:RunAgent",
    "sb3": "external.sb3:saved_model",
    "onnx": "external.onnx_agent:saved_model",
    "python": "external.python:imported",
}.items():
    register_agent(name, f"bonspiel.agents.{factory}")

for name, body in dict(
    mlp="Dense", symmetric="Symmetric", resnet="Residual", convnet="Convolutional", study="Study"
).items():
    register_network(name, f"bonspiel.agents.networks.bodies:{body}")

register_network("lines", "bonspiel.agents.networks.lines:LineNetwork")

for name, recipe in {
    "monte-carlo": "MonteCarlo",
    "td": "TemporalDifferences",
    "ppo": "PPO",
    "alphazero": "AlphaZero",
    "kr-dl-uct": "KrDlUct",
}.items():
    register_recipe(name, f"bonspiel.recipes.{name.replace('-', '_')}:{recipe}")

_TRANSFORMS = "mask_place channels_first flatten history extra_planes symmetry random_symmetry canonical_symmetry"
for name in [*_TRANSFORMS.split(), "threat_planes", "curling_planes", "curling_grid"]:
    module = "games.curling" if name.startswith("curling") else "transforms.batched"
    TRANSFORMS.add(name, f"bonspiel.wrappers.{module}:{name.title().replace('_', '')}")
TRANSFORMS.add("with_action_masks", "bonspiel.wrappers.transforms.batched:Transform")

for registry in (GAMES, AGENTS, NETWORKS, RECIPES):
    registry.built_in.update(registry.entries)

show_through_wrappers()
