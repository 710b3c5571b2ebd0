"""PPO against a fixed opponent, a rising ladder, or itself and a pool of its past selves.

Numbered actions get MaskablePPO, and continuous ones get SB3's plain PPO. An opponent lives inside the environment.
In a game without one the learner moves for both players, and the sign of each return follows the mover.
"""

import contextlib
import math
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from bonspiel.agents import Agent, Architecture, Weights
from bonspiel.agents.loading import agent_from
from bonspiel.agents.networks.architecture import NNUE
from bonspiel.agents.networks.board import input_bounds
from bonspiel.agents.networks.stored import StoredNetwork
from bonspiel.envs.core import BoardGame, Game, mask_size
from bonspiel.envs.core.checking import check_memory
from bonspiel.recipes import RecipeProfile, Trainer
from bonspiel.recipes.run.budget import interpolated
from bonspiel.recipes.run.callbacks import Minibatch
from bonspiel.recipes.run.script import run_as_script
from bonspiel.recipes.run.sizing import power_of_two_near, size_of
from bonspiel.recipes.run.torch_state import (
    check_network_size,
    device_generator,
    restore_device_generator,
    restore_optimiser,
)
from bonspiel.recipes.run.trainer import Changes, Measures, Metrics, mean_of
from bonspiel.recipes.sb3.learner import Learner
from bonspiel.recipes.sb3.settings import Settings
from bonspiel.recipes.sb3.task import task_for
from bonspiel.recipes.sb3.team import Team
from bonspiel.storage.checkpoint import Tree
from bonspiel.storage.migration import migrate_game_states

_GAMES_TO_JUDGE_A_RUNG = 200
_RATE_DECAY = 0.9
"""The share of the learning rate that is gone by the end of the budget."""
_BYTES_AN_ENTRY = 8
"""Of a rollout's observations and masks: a float32, and SB3's copy of it."""

_QUICK = Settings(
    minutes=10,
    yardsticks=("alphabeta:depth=2", "random"),
)

_STRONG = dict(
    minutes=60,
    iterations=1500,
    evaluation_seconds=120,
    stop_at=0,
)

# The study gives no settings, so `paper` has SB3's defaults and none of our shaping.
_PAPER = Settings(
    minutes=10,
    network=Architecture("mlp", width=64, depth=2, bounded_value=False),
    opponent="alphabeta:depth=2",
    bfloat16=False,
    envs=8,
    steps=256,
    batch_size=64,
    epochs=10,
    learning_rate=3e-4,
    gamma=0.99,
    gae_lambda=0.95,
    entropy=0,
    final_entropy=0,
    yardsticks=("alphabeta:depth=2", "random"),
)

_SMOKE = dict(
    iterations=2,
    envs=32,
    steps=8,
    batch_size=128,
    evaluation_games=8,
)


class PPO(Trainer[Game, Settings]):
    defaults = _QUICK
    presets = {"strong": _STRONG, "paper": _PAPER, "smoke": _SMOKE}
    plots = ("reward", "value_loss", "learning_rate", "entropy", "training_wins")
    takes_losses = True
    network: StoredNetwork

    @classmethod
    def trains(cls, game: Game) -> bool:
        return super().trains(game) or RecipeProfile.of(game).policy_task is not None

    @classmethod
    def suited_to(cls, game: Game) -> Changes:
        """Self-play, since the ladder's searches know nothing of a game that has no heuristic."""
        if not isinstance(game, BoardGame):
            return {}
        size = size_of(game)
        has_counts = input_bounds(game).max() > 1  # only nnue scales its inputs
        kind = NNUE if has_counts else "mlp"
        envs = power_of_two_near(2**19 / (size.entries + game.action_count()), 64, 1024 if game.compiled else 128)
        return dict(
            minutes=5,
            network=Architecture(kind, width=256, depth=3, planes=("first_player",), bounded_value=False),
            opponent="self",
            both_sides=0.9,
            pool_size=2,
            pool_every=10,
            exploring_starts=0.5,
            exploring_plies=min(round(0.75 * size.length), 400),
            envs=envs,
            batch_size=2 * envs,
            optimiser="muon",
            learning_rate=1.5e-3,
            gamma=0.99,
            gae_lambda=0.75,
            entropy=0.1,
            final_entropy=0.03,
            evaluation_games=200 if game.compiled else 40,
            workers=cls.defaults.workers if game.compiled else 1,
        )

    def __init__(self, game: Game, settings: Settings) -> None:
        super().__init__(game, settings)
        with contextlib.ExitStack() as opened:
            self.team = opened.enter_context(contextlib.closing(Team(game, settings)))  # first, as it is slow to start
            self.learner = opened.enter_context(contextlib.closing(Learner(game, settings)))
            self.network = self.learner.network
            agent_from(self.weights())  # refuses sims that the trained agent could not use, before any training
            self._opened = opened.pop_all()
        self.iteration = 0

    @classmethod
    def check_new_run(cls, game: Game, settings: Settings) -> None:
        if isinstance(game, BoardGame):
            settings.network.check_ownership(game)
        check_network_size(task_for(game, settings).new_network)
        entries = math.prod(game.observation_space().shape) + mask_size(game.action_space())
        moves = settings.envs * settings.steps
        check_memory(f"a rollout of {moves:,} moves", _BYTES_AN_ENTRY * moves * entries)

    def iterate(self, progress: float) -> Metrics:
        settings = self.settings
        learner = self.learner
        learning_rate = settings.learning_rate * (1 - _RATE_DECAY * progress)
        learner.model.ent_coef = interpolated(settings.entropy, settings.final_entropy, progress)
        learner.model.lr_schedule = lambda _: learning_rate
        added: list[Measures] = []
        learner.policy.added_loss = partial(self._added_loss, added) if self.callbacks.with_losses else None
        self.team.learn(learner, self.iteration)
        self.iteration += 1

        logged = learner.model.logger.name_to_value
        metrics = {
            "frames": self.iteration * settings.envs * settings.steps,
            "value_loss": float(logged["train/value_loss"]),
            "entropy": -float(logged["train/entropy_loss"]),
            "learning_rate": learning_rate,
            "rung": learner.rung,
            **mean_of(added),
        }
        if len(learner.games.results) >= _GAMES_TO_JUDGE_A_RUNG:
            results = np.array(learner.games.results)
            learner.games.results.clear()
            metrics |= {"reward": float(results.mean()), "training_wins": float((results > 0).mean())}
            if metrics["training_wins"] >= settings.promote_at:
                learner.climb_to(min(learner.rung + 1, len(learner.rungs) - 1))
        if learner.pool in learner.rungs and self.iteration % settings.pool_every == 0:
            learner.pool.add(learner.weights())
        return metrics

    def _added_loss(self, steps: list[Measures], batch: Minibatch) -> torch.Tensor | None:
        losses = self.callbacks.losses(batch, {})
        steps.append({f"loss/{name}": loss.detach() for name, loss in losses.items()})
        return torch.stack(list(losses.values())).sum() if losses else None

    def start_from(self, weights: Weights) -> None:
        super().start_from(weights)
        self.learner.fill_pool([self.weights().arrays])

    def close(self) -> None:
        self._opened.close()

    def weights(self) -> Weights:
        return replace(self.learner.weights(), sims=self.settings.sims)

    def player(self) -> Agent:
        return agent_from(self.weights(), 0)

    def player_on_device(self) -> Agent:
        return agent_from(self.learner.placement.placed(self.weights()), 0)

    def state(self) -> Tree:
        learner = self.learner
        return {
            "network": self.network.state_dict(),
            "optimiser": learner.optimiser.state_dict(),
            "pool": learner.pool.arrays(),
            "games": learner.games.arrays(),
            "results": learner.games.results,
            "counters": (learner.rung, self.iteration),
            "generators": (torch.get_rng_state(), np.random.get_state()),  # SB3 draws from the global ones
            "device_generator": device_generator(self.network.device()),
        }

    def restore(self, state: Tree) -> None:
        learner = self.learner
        self.network.load_state_dict(state["network"])
        restore_optimiser(learner.optimiser, state["optimiser"])
        learner.fill_pool(state["pool"])
        states, *others = state["games"]
        states = migrate_game_states(states, len(self.game.start()))
        learner.games.put(learner.games.rows, (states, *others))
        learner.games.results[:] = state["results"]
        rung, self.iteration = state["counters"]
        learner.climb_to(rung)
        restore_device_generator(self.network.device(), state["device_generator"])
        torch_generator, numpy_generator = state["generators"]
        torch.set_rng_state(torch_generator)
        np.random.set_state(numpy_generator)


if __name__ == "__main__":
    run_as_script("ppo")
