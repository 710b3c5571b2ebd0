"""Curling's presets, and its task for PPO."""

from bonspiel.agents import Architecture
from bonspiel.agents.games.curling.policy import PolicyArchitecture, ShotPolicy
from bonspiel.envs.core import make_game
from bonspiel.envs.core.views import View
from bonspiel.recipes import RecipeProfile
from bonspiel.recipes.sb3.task import PolicyTask, TrainingBatch
from bonspiel.wrappers.single_agent.opponent_batch import OpponentBatch

_GRID = View("curling_grid", {})
_AGAINST_RULES = dict(yardsticks=("random", "rules"), opponent="rules")
_PPO: dict[str, object] = _AGAINST_RULES | dict(minutes=15, evaluation_games=40, evaluation_seconds=60)
_PPO |= dict(network=Architecture("mlp", width=128, depth=1, canonical=True, bounded_value=False))
_PPO |= dict(steps=32, batch_size=1024, epochs=2, learning_rate=1e-3, gamma=0.9, entropy=0.002, final_entropy=0)


class ShotTask(PolicyTask):
    network_class = ShotPolicy

    def new_network(self) -> ShotPolicy:
        shape = self.settings.network
        return ShotPolicy(self.game, PolicyArchitecture(shape.width, shape.depth, self.settings.grid))

    def new_batch(self) -> OpponentBatch:
        """Paid for each end, since a win comes too long after most shots."""
        games = TrainingBatch(make_game(self.game, reward="points"), self.settings)
        return games.transformed(_GRID) if self.settings.grid else games

    @staticmethod
    def for_stock_model(network: ShotPolicy) -> tuple[ShotPolicy, list[View]]:
        return network, [_GRID] * network.architecture.grid

    def unused_settings(self) -> list[str]:
        shape = ("kind", "planes", "threats", "canonical", "bounded_value")
        return [*(f"network.{name}" for name in shape), "exploring_undecided"]


class CurlingRecipes(RecipeProfile):
    minor_options = ("ends", "noise", "reward", "extra_ends", "engine", "five_rock_rule")
    policy_task = ShotTask
    presets = {"ppo": {"quick": _PPO, "paper": _AGAINST_RULES}}
