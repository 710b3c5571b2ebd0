"""PPO against a fixed opponent, a rising ladder, or itself and a pool of its past selves.

Numbered actions get MaskablePPO, and continuous ones get SB3's plain PPO. An opponent lives inside the environment.
In a game without one the learner moves for both players, and the sign of each return follows the mover.
"""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
import torch
import tyro
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO as PlainPPO  # noqa: N811
from stable_baselines3.common.logger import Logger

from bonspiel.agents import Agent, Architecture, Weights
from bonspiel.agents.agent import Sims
from bonspiel.agents.networks.stored import checked_device
from bonspiel.agents.search.alphabeta import AlphaBeta
from bonspiel.agents.search.mcts import PureMCTS
from bonspiel.agents.trained import agent_from
from bonspiel.arena.matches import opened_agents
from bonspiel.envs.core import BoardGame, Game, InputError, mask_size
from bonspiel.envs.core.checking import Amount, Count, CountOrZero, Range, Share, check_memory
from bonspiel.envs.kernels import Threads
from bonspiel.recipes import RecipeProfile, RunSettings, Trainer
from bonspiel.recipes.run.callbacks import Minibatch
from bonspiel.recipes.run.command import main
from bonspiel.recipes.run.muon import Muon
from bonspiel.recipes.run.settings import AgentSetting, AgentsSetting, DeviceSetting
from bonspiel.recipes.run.torch_state import check_network_size, restore_optimiser
from bonspiel.recipes.run.trainer import Metrics, mean_of
from bonspiel.recipes.sb3.opponents import OpponentPool, Threaded
from bonspiel.recipes.sb3.policies import ContinuousPolicy, MaskedPolicy
from bonspiel.recipes.sb3.task import PolicyTask, task_class
from bonspiel.recipes.sb3.two_sided import MaskableTwoSidedBuffer, TwoSidedBuffer
from bonspiel.wrappers.single_agent.sb3_env import OpponentVecEnv

_GAMES_TO_JUDGE_A_RUNG = 200
_EXPLORING = ("plies", "undecided", "moves")
_RESNET = Architecture("resnet", width=16, depth=2, planes=("ones",), bounded_value=False)


@dataclass(frozen=True)
class Settings(RunSettings):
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

    network: Architecture = _RESNET
    """Where actions are continuous, only its width and depth count."""
    grid: bool = False
    """Where actions are continuous, choose among the numbered ones of the game's grid."""
    envs: Annotated[int, Range(1, 65536)] = 256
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

    move_cost: Amount = 0.0
    exploring_starts: Share = 0.0
    """The share of envs that start from random positions."""
    exploring_plies: Annotated[int, Range(0, 400)] = 0
    """Those positions lie up to this many random plies from the start."""
    exploring_undecided: Annotated[int, Range(0, 4)] = 0
    """They are not won or lost within this many plies."""
    exploring_moves: CountOrZero = 0
    """If above 0, their games end after this many moves."""

    sims: Sims = 0
    """Board games: the trained agent searches with this many simulations. Training and its evaluations never do."""
    workers: Annotated[int, Range(1, 256)] = 2
    """The most threads, for torch, for opponents that search and for evaluations."""
    device: DeviceSetting = "cpu"

    def unused(self, game: Game) -> Iterator[str]:
        yield from super().unused(game)
        yield "network.ownership"
        yield from _task(game, self).unused_settings()
        if self.opponent != "ladder":
            yield from ("ladder", "promote_at")
        if "self" not in (self.ladder if self.opponent == "ladder" else [self.opponent]):
            yield from ("pool_size", "pool_every", "both_sides")
        if not self.exploring_starts:
            yield from (f"exploring_{name}" for name in _EXPLORING)


_BUDGET: dict[str, Any] = dict(minutes=10, yardsticks=("alphabeta:depth=2", "random"))
# The study gives no settings, so `paper` has SB3's defaults and none of our shaping.
_PAPER = Settings(**_BUDGET, opponent="alphabeta:depth=2", envs=8, steps=256, batch_size=64, epochs=10)
_PAPER = _PAPER.changed(learning_rate=3e-4, gamma=0.99, gae_lambda=0.95, entropy=0, final_entropy=0)
_PAPER = _PAPER.changed(network=Architecture("mlp", width=64, depth=2, bounded_value=False))


def _task(game: Game, settings: Settings) -> PolicyTask:
    return task_class(game)(game, settings)


class PPO(Trainer):
    defaults = Settings(**_BUDGET)
    presets = {
        "strong": dict(minutes=60, iterations=1500, evaluation_seconds=120, stop_at=0),
        "paper": _PAPER,
        "smoke": dict(iterations=2, envs=32, steps=8, batch_size=128, evaluation_games=8),
    }
    plots = ("reward", "value_loss", "learning_rate", "entropy", "training_wins")
    takes_losses = True

    @classmethod
    def trains(cls, game: Game) -> bool:
        return super().trains(game) or RecipeProfile.of(game).policy_task is not None

    def __init__(self, game: Any, settings: Settings) -> None:
        super().__init__(game, settings)
        torch.set_num_threads(settings.torch_threads())
        torch.distributions.Distribution.set_default_validate_args(False)  # they scan every batch of logits
        torch.manual_seed(settings.seed)
        self.network = _task(game, settings).new_network()
        self.pool = OpponentPool(game, settings.pool_size)
        self.pool.add(self.weights())
        specs: Any = settings.ladder if settings.opponent == "ladder" else [settings.opponent]
        self._opened = contextlib.ExitStack()
        specs = [self.pool if spec == "self" else spec for spec in specs]
        self.rungs = self._opened.enter_context(opened_agents(game, specs))
        if not self.rungs or any(rung.needs_trail for rung in self.rungs):
            raise InputError("PPO needs at least one opponent, and none that must be told a game's moves")
        for rung in self.rungs:
            rung.prepare()  # before the run's clock starts
        agent_from(self.weights())  # refuses sims that the trained agent could not use, before any training
        self.rung = self.iteration = 0
        self.threads = self._opened.enter_context(contextlib.closing(Threads(settings.local_cores())))

        self.games: Any = _task(game, settings).new_batch()
        self._climb_to(0)
        algorithm: Any = MaskablePPO if self.games.layout.mask_size else PlainPPO
        self.model: Any = algorithm(
            MaskedPolicy if algorithm is MaskablePPO else ContinuousPolicy,
            OpponentVecEnv(self.games),
            learning_rate=settings.learning_rate,
            n_steps=settings.steps,
            batch_size=settings.batch_size,
            n_epochs=settings.epochs,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            rollout_buffer_class=MaskableTwoSidedBuffer if algorithm is MaskablePPO else TwoSidedBuffer,
            rollout_buffer_kwargs={"games": self.games},
            policy_kwargs={"network": self.network},
            seed=settings.seed,
            device=checked_device(settings.device),
        )
        if settings.optimiser == "muon":
            self.model.policy.optimizer = Muon(self.network, weight_decay=0)
        self.model.set_logger(Logger(None, []))
        self.model.learn(0)  # resets the envs

    @classmethod
    def check_new_run(cls, game: Game, settings: Settings) -> None:
        if isinstance(game, BoardGame):
            settings.network.check_ownership(game)
        check_network_size(_task(game, settings).new_network)
        seen = math.prod(game.observation_space().shape) + mask_size(game.action_space())
        moves = settings.envs * settings.steps
        check_memory(f"a rollout of {moves:,} moves", 8 * moves * seen)

    def iterate(self, progress: float) -> Metrics:
        settings, model = self.settings, self.model
        learning_rate = settings.learning_rate * (1 - 0.9 * progress)
        model.ent_coef = settings.entropy + (settings.final_entropy - settings.entropy) * progress
        model.lr_schedule = lambda _: learning_rate
        added: list[Metrics] = []
        model.policy.added_loss = partial(self._added_loss, added) if self.callbacks.with_losses else None
        model.learn(settings.envs * settings.steps, log_interval=None, reset_num_timesteps=False)

        logged = model.logger.name_to_value
        metrics = {
            "frames": model.num_timesteps,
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
        self.iteration += 1
        if self.pool in self.rungs and self.iteration % settings.pool_every == 0:
            self.pool.add(self.weights())
        return metrics

    def _added_loss(self, steps: list[Metrics], batch: Minibatch) -> torch.Tensor | None:
        losses = self.callbacks.losses(batch, {})
        steps.append({f"loss/{name}": loss.item() for name, loss in losses.items()})
        return torch.stack(list(losses.values())).sum() if losses else None

    def start_from(self, weights: Weights) -> None:
        super().start_from(weights)
        self.pool.members.clear()
        self.pool.add(self.weights())

    def _climb_to(self, rung: int) -> None:
        self.rung, opponent = rung, self.rungs[rung]
        self.games.play_both_sides(self.settings.both_sides if opponent is self.pool else 0)
        searches = isinstance(opponent, AlphaBeta | PureMCTS)
        self.games.set_opponent(Threaded(opponent, self.threads) if searches else opponent)

    def close(self) -> None:
        self._opened.close()

    def weights(self) -> Weights:
        return replace(self.network.weights(), sims=self.settings.sims, tactics=True)

    def player(self) -> Agent:
        return agent_from(self.weights(), 0)

    def state(self) -> Any:
        return {
            "network": self.network.state_dict(),
            "optimiser": self.model.policy.optimizer.state_dict(),
            "pool": [member.network.weights().arrays for member in self.pool.members],
            "games": self.games.arrays(),
            "results": self.games.results,
            "counters": (self.rung, self.iteration, self.model.num_timesteps),
            "episode_starts": self.model._last_episode_starts,
            "generators": (torch.get_rng_state(), np.random.get_state()),  # SB3 draws from the global ones
        }

    def restore(self, state: Any) -> None:
        self.network.load_state_dict(state["network"])
        restore_optimiser(self.model.policy.optimizer, state["optimiser"])
        self.pool.members.clear()
        for arrays in state["pool"]:
            self.pool.add(Weights(self.game, self.weights().model, arrays))
        for array, saved in zip(self.games.arrays(), state["games"], strict=True):
            array[:] = saved
        self.games.results[:] = state["results"]
        rung, self.iteration, self.model.num_timesteps = state["counters"]
        self._climb_to(rung)
        self.model._last_obs = self.games.layout.pack(self.games.latest.observed)
        self.model._last_episode_starts = state["episode_starts"]
        torch.set_rng_state(state["generators"][0])
        np.random.set_state(state["generators"][1])


if __name__ == "__main__":
    main("ppo")
