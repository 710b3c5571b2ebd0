"""All that comes with Bonspiel, by name. Nothing here is imported until it is used."""

from typing import Any

import gymnasium

from bonspiel.envs.registry import AGENTS, GAMES, NETWORKS, RECIPES, TRANSFORMS, AgentEntry
from bonspiel.envs.render.notebook import show_through_wrappers
from bonspiel.registration import register_agent, register_game, register_network, register_recipe

for title, layers in {
    "TicTacToe": ("agents", "recipes", "page"),
    "Reversi": ("agents", "arena", "recipes", "page"),
    "Gomoku": ("agents", "arena", "recipes", "page"),
    "Duel": ("agents", "recipes", "page"),
    "Curling": ("agents", "arena", "recipes", "page"),
}.items():
    name = title.lower()
    profiles: dict[str, Any] = {
        layer: f"bonspiel.{layer.replace('page', 'web')}.games.{name}:{title}{layer.title()}" for layer in layers
    }
    register_game(name, f"bonspiel.envs.{name}:{title}", **profiles)
GAMES.default = "reversi"
GAMES.add("openspiel", "bonspiel.envs.foreign.openspiel:OpenSpiel")
GAMES.families["openspiel"] = "openspiel:game=..."

for task in ("draw", "takeout", "last-stone"):
    gymnasium.register(
        f"bonspiel/Curling{task.title().replace('-', '')}-v0",
        entry_point="bonspiel.wrappers.games.curling_tasks:CurlingTaskEnv",
        vector_entry_point="bonspiel.wrappers.games.curling_tasks:CurlingTaskVectorEnv",
        kwargs={"task": task},
    )

gymnasium.register("bonspiel/Text-v0", entry_point="bonspiel.wrappers:TextEnv")

_AGENTS = "bonspiel.agents"
register_agent("random", f"{_AGENTS}.agent:RandomAgent")
register_agent("minimax", f"{_AGENTS}.baselines.alphabeta:Minimax")
register_agent("alphabeta", f"{_AGENTS}.baselines.alphabeta:AlphaBeta")
register_agent("mcts", f"{_AGENTS}.baselines.mcts:PureMCTS")
AGENTS.add(
    "perfect", AgentEntry(f"{_AGENTS}.profile:solver_class", f"{_AGENTS}.profile:has_solver", differs_by_game=True)
)
register_agent("rules", f"{_AGENTS}.games.curling.rules:RulesAgent")
register_agent("kr-uct", f"{_AGENTS}.games.curling.rollouts:KrUct")
for level in ("easy", "medium", "hard"):
    register_agent(level, f"{_AGENTS}.levels:{level}", plays=f"{_AGENTS}.levels:has_levels")
register_agent("pretrained", f"{_AGENTS}.trained:pretrained", plays=f"{_AGENTS}.trained:has_pretrained")
AGENTS.add("expert", AgentEntry(f"{_AGENTS}.trained:expert", f"{_AGENTS}.trained:has_expert", may_bring_weights=True))
register_agent("gtp", f"{_AGENTS}.games.reversi.gtp:GtpEngine")
register_agent("nboard", f"{_AGENTS}.games.reversi.nboard:NBoardEngine")
register_agent("gomocup", f"{_AGENTS}.games.gomoku.gomocup:GomocupEngine")
register_agent("dcp", f"{_AGENTS}.games.curling.dcp:DcpEngine")
register_agent("run", f"{_AGENTS}.trained:run")
register_agent("sb3", f"{_AGENTS}.external.sb3:saved_model", code_options=["path"])
register_agent("onnx", f"{_AGENTS}.external.onnx_agent:saved_model", code_options=["wrappers"])
register_agent("python", f"{_AGENTS}.external.python:imported", code_options=["object"])

for name, body in dict(
    mlp="Dense", symmetric="Symmetric", resnet="Residual", convnet="Convolutional", study="Study"
).items():
    register_network(name, f"bonspiel.agents.networks.bodies:{body}")

register_network("lines", "bonspiel.agents.networks.lines:LineNetwork")
register_network("windows", "bonspiel.agents.games.gomoku.network:WindowNetwork")
register_network("nnue", "bonspiel.agents.networks.nnue:Nnue")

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
