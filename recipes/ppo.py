"""PPO against a fixed opponent, a rising ladder, or a pool of its own past selves.

Numbered actions get MaskablePPO, and curling's continuous one gets SB3's plain PPO.
The opponent lives inside the environment, so that every step returns to the learner and no value changes sign.
"""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

import numpy as np
import torch
import tyro
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO as PlainPPO  # noqa: N811
from stable_baselines3.common.logger import Logger

from bonspiel.agents.agent import Agent
from bonspiel.agents.architectures import Architecture
from bonspiel.agents.curling.policy import PolicyArchitecture, ShotPolicy
from bonspiel.agents.mcts import PureMCTS
from bonspiel.agents.negamax import AlphaBeta
from bonspiel.agents.networks import Network
from bonspiel.agents.storage import Weights
from bonspiel.agents.stored_network import checked_device
from bonspiel.agents.trained import agent_from
from bonspiel.arena.matches import opened_agents
from bonspiel.envs.board import BoardGame
from bonspiel.envs.checking import Amount, Count, CountOrZero, Range, Share, check_memory
from bonspiel.envs.contract import Game, mask_size
from bonspiel.envs.curling.rules import Curling
from bonspiel.envs.errors import InputError
from bonspiel.envs.interrupts import Threads
from bonspiel.envs.registry import game_name, make_game
from bonspiel.recipes.command import main
from bonspiel.recipes.run_folder import Metrics
from bonspiel.recipes.sb3_policies import ContinuousPolicy, MaskedPolicy
from bonspiel.recipes.settings import AgentSetting, AgentsSetting, DeviceSetting, RunSettings
from bonspiel.recipes.sparring import PastSelves, SparringGames, Threaded, drill_positions
from bonspiel.recipes.torch_state import check_network_size, restore_optimiser
from bonspiel.recipes.training import Trainer
from bonspiel.wrappers.curling_views import CurlingGrid
from bonspiel.wrappers.sb3_env import OpponentVecEnv
from bonspiel.wrappers.views import CanonicallyTurned, MorePlanes

_GAMES_TO_JUDGE_A_RUNG = 200
_DENSE = Architecture("mlp", 256, 2, canonical=True, bounded_value=False)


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

    network: Architecture = _DENSE
    """In curling only its width and depth count."""
    grid: bool = False
    """Curling: choose among the 2,048 shots of the study's grid."""
    envs: Annotated[int, Range(1, 65536)] = 512
    steps: Annotated[int, Range(2, 4096)] = 16
    """Moves by each env in one rollout."""
    batch_size: Annotated[int, Range(2, 2**24)] = 1024
    epochs: Count = 2
    learning_rate: Amount = 2e-3
    """It falls in a straight line to a tenth of this."""
    gamma: Share = 0.97
    gae_lambda: Share = 0.8
    entropy: Amount = 0.01
    final_entropy: Amount = 0.01
    """The weight of the entropy bonus moves in a straight line to this."""

    move_cost: Amount = 0.0
    drill_share: Share = 0.0
    """The share of envs that start from random positions."""
    drill_plies: Annotated[int, Range(0, 400)] = 0
    """Those positions lie up to this many random plies from the start."""
    drill_undecided: Annotated[int, Range(0, 4)] = 0
    """They are not won or lost within this many plies."""
    drill_moves: CountOrZero = 0
    """If above 0, a drill ends after this many moves."""

    sims: Annotated[int, Range(0, 100_000)] = 0
    """Board games: the trained agent searches with this many simulations. Training and its evaluations never do."""
    workers: Annotated[int, Range(1, 256)] = 2
    """Threads, for torch and for evaluations."""
    device: DeviceSetting = "cpu"

    def unused(self, game: Game) -> Iterator[str]:
        yield from super().unused(game)
        yield "network.ownership"
        if isinstance(game, Curling):
            yield from (f"network.{name}" for name in ("kind", "planes", "threats", "canonical", "bounded_value"))
            yield "drill_undecided"
        elif self.network.kind == "study":
            yield "network.depth"
        if self.opponent != "ladder":
            yield from ("ladder", "promote_at")
        if "self" not in (self.ladder if self.opponent == "ladder" else [self.opponent]):
            yield from ("pool_size", "pool_every")
        if not self.drill_share:
            yield from ("drill_plies", "drill_undecided", "drill_moves")


_DEPTHS = tuple(f"alphabeta:depth={depth}" for depth in (1, 2, 3, 4))
_ANY_GAME = dict(
    network=Architecture("resnet", 16, 2, ("ones",), bounded_value=False), envs=256, batch_size=512, epochs=1
)
_BY_GAME: dict[str, dict[str, Any]] = {
    "tictactoe": dict(
        minutes=1,
        yardsticks=("random", "perfect"),
        evaluation_seconds=10,
        opponent="self",
        network=replace(_DENSE, width=128),
        entropy=0.4,
        final_entropy=0.04,
        drill_share=0.9,
        drill_plies=7,
    ),
    "reversi": dict(promote_at=0.97, steps=32, batch_size=2048, learning_rate=1e-3, gamma=1, gae_lambda=0.85),
    "gomoku": dict(
        _ANY_GAME,
        opponent="self",
        pool_size=2,
        steps=8,
        batch_size=256,
        learning_rate=4e-3,
        gamma=0.9,
        gae_lambda=0.5,
        entropy=0.003,
        final_entropy=0.003,
        drill_share=0.5,
        drill_plies=30,
    ),
    "curling": dict(
        minutes=15,
        yardsticks=("random", "rules"),
        evaluation_games=40,
        evaluation_seconds=60,
        opponent="rules",
        network=replace(_DENSE, width=128, depth=1),
        envs=256,
        steps=32,
        learning_rate=1e-3,
        gamma=0.9,
        entropy=0.002,
        final_entropy=0,
    ),
    "duel": dict(
        yardsticks=_DEPTHS[3:],
        evaluation_games=400,
        stop_at=0.8,
        ladder=_DEPTHS,
        network=replace(_DENSE, depth=3),
        entropy=0.015,
        move_cost=0.02,
        drill_share=0.9,
        drill_plies=60,
        drill_undecided=2,
        drill_moves=6,
    ),
}
# The duel study gives no settings, so `paper` has SB3's defaults and none of our shaping.
_PLAIN: dict[str, Any] = dict(
    network=replace(_DENSE, width=64, canonical=False),
    envs=8,
    steps=256,
    batch_size=64,
    epochs=10,
    learning_rate=3e-4,
    gamma=0.99,
    gae_lambda=0.95,
    entropy=0,
    final_entropy=0,
)


def _new_network(game: Any, settings: Settings) -> Network | ShotPolicy:
    shape, grid = settings.network, settings.grid
    if isinstance(game, Curling):
        return ShotPolicy(game, PolicyArchitecture(shape.width, shape.depth, grid))
    if shape.threats or grid:
        raise InputError("grid is for curling" if grid else "threat planes are for the alphazero recipe")
    return Network(game, shape)


class PPO(Trainer):
    name = "ppo"
    presets = ("quick", "strong", "paper", "smoke")
    plots = ("reward", "value_loss", "learning_rate", "entropy", "training_wins")

    @classmethod
    def trains(cls, game: Game) -> bool:
        return super().trains(game) or isinstance(game, Curling)

    @classmethod
    def preset(cls, name: str, game: Game) -> Settings:
        settings = Settings(minutes=10, yardsticks=(_DEPTHS[1], "random")).changed(
            **_BY_GAME.get(game_name(game), _ANY_GAME)
        )
        match name:
            case "strong":
                return settings.changed(minutes=60, iterations=1500, evaluation_seconds=120, stop_at=0)
            case "paper":
                strongest = "rules" if isinstance(game, Curling) else settings.ladder[-1]
                return Settings(minutes=10, yardsticks=settings.yardsticks, opponent=strongest, **_PLAIN)
            case "smoke":
                return settings.changed(iterations=2, envs=32, steps=8, batch_size=128, evaluation_games=8)
        return settings

    def __init__(self, game: Any, settings: Settings) -> None:
        self.game, self.settings = game, settings
        torch.set_num_threads(settings.workers)
        torch.distributions.Distribution.set_default_validate_args(False)  # they scan every batch of logits
        torch.manual_seed(settings.seed)
        self.network = _new_network(game, settings)
        self.pool = PastSelves(game, settings.pool_size)
        self.pool.add(self.weights())
        specs = settings.ladder if settings.opponent == "ladder" else [settings.opponent]
        self._opened = contextlib.ExitStack()
        self.rungs = self._opened.enter_context(
            opened_agents(game, [self.pool if spec == "self" else spec for spec in specs])
        )
        if not self.rungs or any(rung.needs_trail for rung in self.rungs):
            raise InputError("PPO needs at least one opponent, and none that must be told a game's moves, as gtp must")
        agent_from(self.weights())  # refuses sims that the trained agent could not use, before any training
        self.rung = self.iteration = 0
        self.threads = self._opened.enter_context(Threads(settings.workers))

        self.games = self._make_games()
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
            policy_kwargs={"network": self.network},
            seed=settings.seed,
            device=checked_device(settings.device),
        )
        self.model.set_logger(Logger(None, []))
        self.model.learn(0)  # resets the envs

    @classmethod
    def check_new_run(cls, game: Game, settings: Settings) -> None:
        if isinstance(game, BoardGame):
            settings.network.check_ownership(game)
        check_network_size(lambda: _new_network(game, settings))
        seen = math.prod(game.observation_space().shape) + mask_size(game.action_space())
        check_memory(
            f"a rollout of {settings.envs * settings.steps:,} moves", 8 * settings.envs * settings.steps * seen
        )

    def _make_games(self) -> Any:
        settings, drills = self.settings, round(self.settings.drill_share * self.settings.envs)
        positions = self.game.start()[None]
        if drills:
            positions = drill_positions(self.game, settings.drill_plies, settings.drill_undecided, settings.seed)
        rules = settings.envs, positions, drills, settings.drill_moves, settings.move_cost
        if isinstance(self.game, Curling):  # paid for each end, since a win comes too long after most shots
            games = SparringGames(make_game(self.game, reward="points"), *rules)
            return games.viewed(CurlingGrid) if settings.grid else games
        games = SparringGames(self.game, *rules)
        viewed = games.viewed(partial(MorePlanes, names=settings.network.planes))
        return viewed.viewed(CanonicallyTurned) if settings.network.canonical else viewed

    def iterate(self, progress: float) -> Metrics:
        settings, model = self.settings, self.model
        learning_rate = settings.learning_rate * (1 - 0.9 * progress)
        model.ent_coef = settings.entropy + (settings.final_entropy - settings.entropy) * progress
        model.lr_schedule = lambda _: learning_rate
        model.learn(settings.envs * settings.steps, log_interval=None, reset_num_timesteps=False)

        logged = model.logger.name_to_value
        metrics = {
            "frames": model.num_timesteps,
            "value_loss": float(logged["train/value_loss"]),
            "entropy": -float(logged["train/entropy_loss"]),
            "learning_rate": learning_rate,
            "rung": self.rung,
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

    def _climb_to(self, rung: int) -> None:
        self.rung, opponent = rung, self.rungs[rung]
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
        self.model._last_obs = self.games.layout.pack(self.games.latest.sight)
        self.model._last_episode_starts = state["episode_starts"]
        torch.set_rng_state(state["generators"][0])
        np.random.set_state(state["generators"][1])


if __name__ == "__main__":
    main(PPO)
