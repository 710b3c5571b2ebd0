"""Curling's presets, and its task for PPO."""

from bonspiel.agents import Architecture
from bonspiel.agents.games.curling.policy import PolicyArchitecture, ShotPolicy
from bonspiel.envs.core import make_game
from bonspiel.envs.core.views import View
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.options import CONDITIONS
from bonspiel.recipes import RecipeProfile
from bonspiel.recipes.sb3.task import PolicyTask, TrainingBatch

_GRID = View("curling_grid", {})

_PPO_QUICK = dict(
    minutes=15,
    network=Architecture("mlp", width=128, depth=1, canonical=True, bounded_value=False),
    opponent="rules",
    steps=32,
    batch_size=1024,
    epochs=2,
    learning_rate=1e-3,
    gamma=0.9,
    entropy=0.002,
    final_entropy=0,
    yardsticks=("random", "rules"),
    evaluation_games=40,
    evaluation_seconds=60,
)

_PPO_PAPER = dict(
    opponent="rules",
    yardsticks=("random", "rules"),
)


class ShotTask(PolicyTask[Curling, ShotPolicy]):
    network_class = ShotPolicy

    def new_network(self) -> ShotPolicy:
        shape = self.settings.network
        return ShotPolicy(self.game, PolicyArchitecture(shape.width, shape.depth, self.settings.grid))

    def new_batch(self) -> TrainingBatch:
        """Paid for each end, since a win comes too long after most shots."""
        games = TrainingBatch(make_game(self.game, reward="points"), self.settings)
        return games.transformed(_GRID) if self.settings.grid else games

    @staticmethod
    def for_stock_model(network: ShotPolicy) -> tuple[ShotPolicy, list[View]]:
        return network, [_GRID] if network.architecture.grid else []

    def unused_settings(self) -> list[str]:
        shape = ("kind", "planes", "threats", "canonical", "bounded_value")
        return [*(f"network.{name}" for name in shape), "exploring_undecided"]


class CurlingRecipes(RecipeProfile):
    minor_options = ("ends", "reward", "extra_ends", "engine", "five_rock_rule", "no_tick", "guard_spot", *CONDITIONS)
    policy_task = ShotTask
    presets = {"ppo": {"quick": _PPO_QUICK, "paper": _PPO_PAPER}}
