"""PPO against a fixed opponent, a rising ladder, or itself and a pool of its past selves.

Numbered actions get MaskablePPO, and continuous ones get SB3's plain PPO. An opponent lives inside the environment.
In a game without one the learner moves for both players, and the sign of each return follows the mover.
"""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal, cast

import numpy as np
import torch
import tyro
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO as PlainPPO  # noqa: N811
from stable_baselines3.common.logger import Logger
from torch import nn

from bonspiel.agents import Agent, AgentSpec, Architecture, Weights
from bonspiel.agents.agent import Sims
from bonspiel.agents.loading import agent_from
from bonspiel.agents.networks.architecture import NNUE
from bonspiel.agents.networks.board import input_bounds
from bonspiel.agents.networks.stored import StoredNetwork, checked_device
from bonspiel.agents.torch_threads import single_core_threads
from bonspiel.arena.matches import opened_agents
from bonspiel.envs.core import BoardGame, Game, InputError, mask_size
from bonspiel.envs.core.checking import Amount, Count, Range, Share, check_memory
from bonspiel.recipes import RecipeProfile, Trainer
from bonspiel.recipes.run.budget import interpolated
from bonspiel.recipes.run.callbacks import Minibatch
from bonspiel.recipes.run.muon import Muon
from bonspiel.recipes.run.placement import Placement
from bonspiel.recipes.run.script import run_as_script
from bonspiel.recipes.run.settings import SEED_LIMIT, AgentSetting, AgentsSetting
from bonspiel.recipes.run.shards import Shards
from bonspiel.recipes.run.sizing import power_of_two_near, size_of
from bonspiel.recipes.run.torch_state import (
    check_network_size,
    device_generator,
    restore_device_generator,
    restore_optimiser,
)
from bonspiel.recipes.run.trainer import Changes, Measures, Metrics, mean_of
from bonspiel.recipes.sb3.actor import Actor, FixedNetwork, Model, Rollout, SomeGames, learn_from
from bonspiel.recipes.sb3.opponents import OpponentPool
from bonspiel.recipes.sb3.policies import ContinuousPolicy, MaskedPolicy, OnOurNetwork
from bonspiel.recipes.sb3.task import PolicyTask, TaskSettings, task_class
from bonspiel.recipes.sb3.two_sided import MaskableTwoSidedBuffer, TwoSidedBuffer
from bonspiel.storage.checkpoint import Tree
from bonspiel.storage.migration import migrate_game_states
from bonspiel.wrappers.single_agent.threaded import WithoutSession

_GAMES_TO_JUDGE_A_RUNG = 200
_GAMES_FOR_AN_ACTOR = 128
"""With fewer, actors would mostly wait for their turns at Python."""
_RATE_DECAY = 0.9
"""The share of the learning rate that is gone by the end of the budget."""
_BYTES_AN_ENTRY = 12
"""Of a rollout's observations and masks: a float32 at an actor, in the joined rollout, and in SB3's copy of that."""


@dataclass(frozen=True)
class Settings(TaskSettings):
    opponent: Annotated[AgentSetting, tyro.conf.arg(metavar="AGENT")] = "ladder"
    """An agent's spec, `ladder`, or `self` for a pool of past selves."""
    ladder: AgentsSetting = ("random", "alphabeta:depth=1", "alphabeta:depth=2")
    promote_at: Share = 0.7
    """The share of wins that moves the learner up the ladder."""
    pool_size: Annotated[int, Range(2, 64)] = 6
    pool_every: Count = 4
    """Iterations between copies that join the pool."""
    both_sides: Share = 0.0
    """Against `self`, the share of games in which the learner makes, and learns from, the moves of both players."""

    steps: Annotated[int, Range(2, 4096)] = 16
    """Moves by each env in one rollout."""
    batch_size: Annotated[int, Range(2, 2**24)] = 512
    epochs: Count = 1
    learning_rate: Amount = 2e-3
    """It falls in a straight line to a tenth of this."""
    optimiser: Literal["adam", "muon"] = "adam"
    """Muon is the optimiser of the self-play recipes."""
    gamma: Share = 0.97
    gae_lambda: Share = 0.8
    entropy: Amount = 0.01
    final_entropy: Amount = 0.01
    """The weight of the entropy bonus moves in a straight line to this."""

    sims: Sims = 0
    """Board games: the trained agent searches with this many simulations. Training and its evaluations never do."""

    def rungs(self) -> tuple[str, ...]:
        """The opponents, in the order that the learner meets them."""
        return self.ladder if self.opponent == "ladder" else (self.opponent,)

    def unused(self, game: Game) -> Iterator[str]:
        yield from super().unused(game)
        yield "network.ownership"
        yield from _task(game, self).unused_settings()
        if self.opponent != "ladder":
            yield from ("ladder", "promote_at")
        if "self" not in self.rungs():
            yield from ("pool_size", "pool_every", "both_sides")
        if not self.exploring_starts:
            yield from ("exploring_plies", "exploring_undecided", "exploring_moves")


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


def _task(game: Game, settings: Settings) -> PolicyTask:
    return task_class(game)(game, settings)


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
        torch.distributions.Distribution.set_default_validate_args(False)  # they scan every batch of logits
        torch.manual_seed(settings.seed)
        task = _task(game, settings)
        self.network = task.new_network().to(checked_device(settings.device))
        self.placement = Placement(self.network, settings)
        self.pool = OpponentPool(game, settings.pool_size, self.placement)
        self.pool.add(self.weights())
        self._opened = contextlib.ExitStack()
        self.rungs = self._open_rungs()
        agent_from(self.weights())  # refuses sims that the trained agent could not use, before any training
        self.iteration = 0
        self.threads = self._opened.enter_context(contextlib.closing(single_core_threads(settings.local_cores())))

        self.games = task.new_batch()
        self._climb_to(0)
        self.games.reset(settings.seed)
        self.fixed_network = FixedNetwork(self.network)
        self.actors = self._new_actors()
        self.model = self._new_model(self.network, settings.device, SomeGames(self.games, self.games.rows))
        self.policy = cast(OnOurNetwork, self.model.policy)
        self.policy.shards = Shards(self.network, self.threads, settings.workers, settings.bfloat16)
        if settings.optimiser == "muon":
            self.policy.optimizer = Muon(self.network, weight_decay=0, bfloat16=settings.bfloat16)

    def _new_actors(self) -> list[Actor]:
        """Each has every so-manyth game, so that all get the same mix of starts. A GPU is fastest with one batch."""
        count = min(self.settings.workers, math.ceil(self.settings.envs / _GAMES_FOR_AN_ACTOR))
        is_in_one_thread = not self.game.compiled or not all(rung.threadsafe for rung in self.rungs)
        if is_in_one_thread or self.placement.is_on_device(self.weights()):
            count = 1
        new_model = partial(self._new_model, self.fixed_network, "cpu")
        return [Actor(SomeGames(self.games, self.games.rows[first::count].copy()), new_model) for first in range(count)]

    def _open_rungs(self) -> list[Agent]:
        specs: list[AgentSpec] = [self.pool if spec == "self" else spec for spec in self.settings.rungs()]
        rungs = self._opened.enter_context(opened_agents(self.game, specs))
        if not rungs or any(rung.needs_trail for rung in rungs):
            raise InputError("PPO needs at least one opponent, and none that must be told a game's moves")
        for rung in rungs:
            rung.prepare()  # before the run's clock starts
        return rungs

    def _new_model(self, network: nn.Module, device: str, env: SomeGames) -> Model:
        settings = self.settings
        new_model: Callable[..., Model]
        if self.games.layout.mask_size:
            new_model = partial(MaskablePPO, MaskedPolicy, rollout_buffer_class=MaskableTwoSidedBuffer)
        else:
            new_model = partial(PlainPPO, ContinuousPolicy, rollout_buffer_class=TwoSidedBuffer)
        model = new_model(
            env,
            learning_rate=settings.learning_rate,
            n_steps=settings.steps,
            batch_size=settings.batch_size,
            n_epochs=settings.epochs,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            rollout_buffer_kwargs={"games": self.games, "rows": env.rows},
            policy_kwargs={"network": network},
            seed=settings.seed,
            device=device,
        )
        model.set_logger(Logger(None, []))
        return model

    @classmethod
    def check_new_run(cls, game: Game, settings: Settings) -> None:
        if isinstance(game, BoardGame):
            settings.network.check_ownership(game)
        check_network_size(_task(game, settings).new_network)
        entries = math.prod(game.observation_space().shape) + mask_size(game.action_space())
        moves = settings.envs * settings.steps
        check_memory(f"a rollout of {moves:,} moves", _BYTES_AN_ENTRY * moves * entries)

    def iterate(self, progress: float) -> Metrics:
        settings = self.settings
        model = self.model
        learning_rate = settings.learning_rate * (1 - _RATE_DECAY * progress)
        model.ent_coef = interpolated(settings.entropy, settings.final_entropy, progress)
        model.lr_schedule = lambda _: learning_rate
        added: list[Measures] = []
        self.policy.added_loss = partial(self._added_loss, added) if self.callbacks.with_losses else None
        learn_from(model, self._collect_rollouts())
        self.iteration += 1

        logged = model.logger.name_to_value
        metrics = {
            "frames": self.iteration * settings.envs * settings.steps,
            "value_loss": float(logged["train/value_loss"]),
            "entropy": -float(logged["train/entropy_loss"]),
            "learning_rate": learning_rate,
            "rung": self.rung,
            **mean_of(added),
        }
        if len(self.games.results) >= _GAMES_TO_JUDGE_A_RUNG:
            results = np.array(self.games.results)
            self.games.results.clear()
            metrics |= {"reward": float(results.mean()), "training_wins": float((results > 0).mean())}
            if metrics["training_wins"] >= settings.promote_at:
                self._climb_to(min(self.rung + 1, len(self.rungs) - 1))
        if self.pool in self.rungs and self.iteration % settings.pool_every == 0:
            self.pool.add(self.weights())
        return metrics

    def _collect_rollouts(self) -> list[Rollout]:
        """They do not overlap with learning, since PPO learns far less from the moves of an older policy."""
        weights = self.weights()
        self.fixed_network.take(weights, self.placement.pass_of(weights))
        seeds = np.random.default_rng([self.settings.seed, self.iteration]).integers(SEED_LIMIT, size=len(self.actors))

        def collect(number: int) -> Rollout:
            return self.actors[number].collect(int(seeds[number]))

        if len(self.actors) == 1:  # a user's opponent may need the caller's thread
            return [collect(0)]
        with self.threads.started(collect, range(len(self.actors))) as rollouts:
            return list(rollouts)

    def _added_loss(self, steps: list[Measures], batch: Minibatch) -> torch.Tensor | None:
        losses = self.callbacks.losses(batch, {})
        steps.append({f"loss/{name}": loss.detach() for name, loss in losses.items()})
        return torch.stack(list(losses.values())).sum() if losses else None

    def start_from(self, weights: Weights) -> None:
        super().start_from(weights)
        self.pool.members.clear()
        self.pool.add(self.weights())

    def _climb_to(self, rung: int) -> None:
        self.rung = rung
        opponent = self.rungs[rung]
        self.games.play_both_sides(self.settings.both_sides if opponent is self.pool else 0)
        self.games.set_opponent(WithoutSession(opponent) if opponent.threadsafe else opponent)

    def close(self) -> None:
        self._opened.close()

    def weights(self) -> Weights:
        return replace(self.network.weights(), sims=self.settings.sims, tactics=True)

    def player(self) -> Agent:
        return agent_from(self.weights(), 0)

    def player_on_device(self) -> Agent:
        return agent_from(self.placement.placed(self.weights()), 0)

    def state(self) -> Tree:
        return {
            "network": self.network.state_dict(),
            "optimiser": self.policy.optimizer.state_dict(),
            "pool": [member.weights.arrays for member in self.pool.members],
            "games": self.games.arrays(),
            "results": self.games.results,
            "counters": (self.rung, self.iteration),
            "generators": (torch.get_rng_state(), np.random.get_state()),  # SB3 draws from the global ones
            "device_generator": device_generator(self.network.device()),
        }

    def restore(self, state: Tree) -> None:
        self.network.load_state_dict(state["network"])
        restore_optimiser(self.policy.optimizer, state["optimiser"])
        self.pool.members.clear()
        for arrays in state["pool"]:
            self.pool.add(Weights(self.game, self.weights().model, arrays))
        states, *others = state["games"]
        states = migrate_game_states(states, len(self.game.start()))
        for array, saved in zip(self.games.arrays(), (states, *others), strict=True):
            array[:] = saved
        self.games.results[:] = state["results"]
        rung, self.iteration = state["counters"]
        self._climb_to(rung)
        restore_device_generator(self.network.device(), state["device_generator"])
        torch_generator, numpy_generator = state["generators"]
        torch.set_rng_state(torch_generator)
        np.random.set_state(numpy_generator)


if __name__ == "__main__":
    run_as_script("ppo")
