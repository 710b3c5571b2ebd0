"""KR-DL-UCT for curling: learn first from kr-uct's games or from records, and then from kernel-regression self-play."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from bonspiel.agents import Weights
from bonspiel.agents.games.curling.candidates import available
from bonspiel.agents.games.curling.evaluator import MOST_SIMULATIONS, KernelSettings
from bonspiel.agents.games.curling.networks import ShotArchitecture, ShotNetwork, ShotNetworkEvaluator, network_search
from bonspiel.agents.games.curling.win_probability import END_SCORES
from bonspiel.envs.core import Array, Count, Game, Share
from bonspiel.envs.curling.entries import LAST_SHOT, sheet_of
from bonspiel.envs.curling.game import Curling
from bonspiel.recipes.games.curling.calibration import MOST_SAMPLES, calibrate, play_for_calibration
from bonspiel.recipes.games.curling.self_play import TARGET_SHOTS, EndSettings, play_ends, recorded_samples
from bonspiel.recipes.games.curling.situations import expected_tally
from bonspiel.recipes.run.callbacks import Minibatch
from bonspiel.recipes.run.script import run_as_script
from bonspiel.recipes.run.settings import SEED_LIMIT
from bonspiel.recipes.run.trainer import Metrics
from bonspiel.recipes.selfplay.replay_buffer import ReplayBuffer
from bonspiel.recipes.selfplay.trainer import SelfPlayJob, SelfPlaySettings, SelfPlayTrainer, log_policy_of
from bonspiel.recipes.selfplay.warm_start import joined, replays_for
from bonspiel.storage.checkpoint import Tree

_SMALL = ShotArchitecture()
_SHALLOW = KernelSettings(candidates=24)
_TREE_SETTINGS = ("replies", "exploration", "caution", "widening", "depth", "kernel", "leaves_per_step")
_CALIBRATION_LENGTH = 4
"""An iteration of calibration searches this many times as much as one of training, so that its fit costs little."""
_SELF_PLAY_RATE = 0.25
"""With separate stages, self-play's learning rate as a share of the supervised one."""

_Play = Callable[[SelfPlayJob[EndSettings], int], Sequence[Array]]


@dataclass(frozen=True)
class Settings(SelfPlaySettings):
    network: ShotArchitecture = _SMALL
    search: KernelSettings = _SHALLOW
    teacher_sims: Count = 24
    """Those of kr-uct, in the games that supervised learning draws on."""
    calibration_share: Share = 0.1
    """This last part of the run plays with all of `sims`, and fits only the reported chances of winning."""
    study_update: bool = False
    """SGD with Nesterov momentum, as in the study, in place of Muon."""
    separate_stages: bool = False
    """Self-play forgets the teacher's samples, and the learning rate falls once in each stage."""

    def unused(self, game: Game) -> Iterator[str]:
        yield from super().unused(game)
        if self.warm_start or not self.supervised_iterations:
            yield "teacher_sims"
        if self.search.method != "tree":
            yield from (f"search.{name}" for name in _TREE_SETTINGS)


_QUICK = Settings(
    minutes=10,
    supervised_iterations=8,
    value_lambda=0.6,
    buffer=1_000_000,
    window_share=0.5,
    reuse=8,
    weight_decay=0.1,
    sims=800,
    yardsticks=("rules",),
    evaluation_games=20,
    evaluation_seconds=120,
    evaluation_sims=64,
)

_STRONG = dict(
    minutes=60,
    network=dict(width=256, depth=3),
    games=256,
    value_lambda=0.4,
    buffer=2_000_000,
    batch_size=1024,
    reuse=6,
    sims=1200,
    calibration_share=0.15,
    evaluation_seconds=600,
    checkpoint_seconds=300,
)

_PAPER = Settings(
    minutes=120,
    network=ShotArchitecture("planes", width=32, depth=8),
    search=KernelSettings(48, candidates=16, exploration=0.1, widening=0.1, depth=2, leaves_per_step=2, method="tree"),
    games=16,
    supervised_iterations=200,
    separate_stages=True,
    overlap=False,
    calibration_share=0,
    value_lambda=0.6,
    buffer=1_000_000,
    window_share=0.5,
    batch_size=32,
    reuse=2,
    study_update=True,
    learning_rate=0.02,
    final_learning_rate=2e-4,
    weight_decay=1e-4,
    sims=1000,
    yardsticks=("random",),
    evaluation_games=20,
    evaluation_seconds=600,
    evaluation_sims=0,
)

_SMOKE = dict(
    iterations=2,
    search=KernelSettings(simulations=8, candidates=4),
    games=2,
    supervised_iterations=1,
    teacher_sims=4,
    sims=8,
    evaluation_games=2,
    evaluation_sims=0,
)


class KrDlUct(SelfPlayTrainer[Curling, Settings, ShotNetwork]):
    game_class = Curling
    defaults = _QUICK
    presets = {"strong": _STRONG, "paper": _PAPER, "smoke": _SMOKE}
    plots = ("chained_elo", "loss", "entropy", "learning_rate", "hammer_points")

    def __init__(self, game: Curling, settings: Settings) -> None:
        super().__init__(game, settings)
        self.calibration_samples = ReplayBuffer(MOST_SAMPLES)

    @classmethod
    def new_network(cls, game: Curling, settings: Settings) -> ShotNetwork:
        return ShotNetwork(game, settings.network).use_channels_last()

    @classmethod
    def settings_to_start_from(cls, settings: Settings, weights: Weights) -> Settings:
        """A trained network would only get worse by copying `kr-uct`."""
        return super().settings_to_start_from(settings, weights).changed(supervised_iterations=0)

    @classmethod
    def sample_bytes(cls, game: Curling) -> int:
        """A float32 state, an int16 and a float16 for each target shot, and a float16 for each score."""
        return 4 * LAST_SHOT + 4 * TARGET_SHOTS + 2 * len(END_SCORES)

    def new_optimiser(self) -> torch.optim.Optimizer:
        if not self.settings.study_update:
            return super().new_optimiser()
        return torch.optim.SGD(
            self.network.parameters(), momentum=0.9, nesterov=True, weight_decay=self.settings.weight_decay
        )

    def read_samples(self) -> Sequence[Array]:
        replays = replays_for(self.game, self.settings.warm_start)
        return joined(recorded_samples(self.game, self.network.candidates, replays))

    def iterate(self, progress: float) -> Metrics:
        """Each worker plays single ends. The win probabilities then follow what was learnt from them."""
        training_share = 1 - self.settings.calibration_share
        if progress < training_share:
            metrics = self._train(progress / training_share)
        elif self.is_supervised() or training_share == 1:
            metrics = self._train(1.0)
        else:
            metrics = self._calibrate()
        tally = expected_tally(ShotNetworkEvaluator(self.network).judge())
        self.network.played_ends.copy_(self.network.tensor(tally))
        # A tally goes by the score of the team that throws first, and the hammer's is the opposite.
        return metrics | {"hammer_points": float((tally[0] @ -END_SCORES).mean())}

    def _train(self, progress: float) -> Metrics:
        # A calibration from `init`, or from before the budget was raised, would not fit the changed network.
        self.network.calibration_output.zero_()
        self.calibration_samples = ReplayBuffer(MOST_SAMPLES)
        if self.settings.separate_stages:
            progress = self._progress_of_stage(progress)
        if self.recorded and self.is_supervised():
            return self.learn(self.recorded, len(self.recorded), progress)
        iteration = self.counters["iterations"]
        played = self.rounds.take(partial(self._start_ends, iteration))
        new_samples = self._keep(played, self.settings.games, self.buffer)
        with self.rounds.playing_ahead(partial(self._start_ends, iteration + 1)):
            return self._counts() | self.learn(self.buffer, new_samples, progress)

    def _start_ends(self, iteration: float) -> AbstractContextManager[Iterable[Sequence[Array]]]:
        by_teacher = iteration < self.settings.supervised_iterations
        return self._start(play_ends, self.settings.search, self.settings.games, by_teacher)

    def _calibrate(self) -> Metrics:
        """The longer search plays fewer ends, so that an iteration is only a few times as long as the others."""
        settings = self.settings
        search = network_search(min(settings.sims, MOST_SIMULATIONS))
        share = min(_CALIBRATION_LENGTH * settings.search.simulations / search.simulations, 1)
        games = math.ceil(share * settings.games)
        with self._start(play_for_calibration, search, games, by_teacher=False) as played:
            self._keep(list(played), games, self.calibration_samples)
        self.counters["iterations"] += 1
        return self._counts() | {"loss/calibration": calibrate(self.network, self.calibration_samples, self.rng)}

    def _start(
        self, play: _Play, search: KernelSettings, games: int, by_teacher: bool
    ) -> AbstractContextManager[Iterable[Sequence[Array]]]:
        settings = self.settings
        for_the_ends = EndSettings(games, search, by_teacher, settings.teacher_sims, settings.value_lambda)
        seeds = self.rng.integers(SEED_LIMIT, size=settings.workers).tolist()
        return self.workers.started(play, self.job_of(self.weights(), for_the_ends), seeds)

    def _keep(self, played: list[Sequence[Array]], games: int, buffer: ReplayBuffer) -> int:
        """Returns the number of new samples."""
        new_samples = sum(map(buffer.add, played))
        self.counters["games"] += games * len(played)
        self.counters["frames"] += new_samples
        return new_samples

    def _counts(self) -> Metrics:
        return {"ends": self.counters["games"], "frames": self.counters["frames"]}

    def state(self) -> Tree:
        return super().state() | {"calibration_samples": self.calibration_samples.state()}

    def restore(self, state: Tree) -> None:
        super().restore(state)
        self.calibration_samples.restore(state["calibration_samples"])

    def _progress_of_stage(self, progress: float) -> float:
        """How far the learning rate has fallen. The first call after the supervised stage empties the buffer."""
        if self.is_supervised():
            return self.counters["iterations"] / self.settings.supervised_iterations
        if "self_play_from" not in self.counters:
            self.counters["self_play_from"] = progress
            self.buffer = ReplayBuffer(self.settings.buffer)
        start = min(self.counters["self_play_from"], progress)  # a longer budget moves the run back in its schedule
        self.counters["self_play_from"] = start
        return 1 - _SELF_PLAY_RATE * (1 - progress) / max(1 - start, 1e-9)

    def losses(self, samples: Sequence[Array]) -> tuple[dict[str, Tensor], Tensor]:
        """Both cross-entropies, with half of the samples mirrored."""
        sheets, shots, shares, scores = samples
        network = self.network
        mirrored = self.rng.random(len(sheets)) < 0.5
        states = np.tile(self.game.start(), (len(sheets), 1))
        states[:, :LAST_SHOT] = sheets
        sheet_of(states)[mirrored, :, 0] *= -1
        shots = np.where(mirrored[:, None], network.candidates.mirrored[shots], shots)

        inputs = network.tensor(network.encode(states, network.win_probabilities()))
        logits, score_logits = self.outputs(network, inputs)
        offered = network.tensor(available(self.game, network.candidates, states)) != 0
        log_policy = log_policy_of(logits, offered)
        target_policy = torch.zeros_like(logits).scatter_add_(1, network.tensor(shots).long(), network.tensor(shares))
        target_scores = network.tensor(scores)
        losses = {
            "policy": -(target_policy * log_policy).sum(dim=1).mean(),
            "value": -(target_scores * score_logits.log_softmax(dim=1)).sum(dim=1).mean(),
        }
        targets = {"policy": target_policy, "value": target_scores}
        batch = Minibatch(network, inputs, offered, logits, score_logits, targets)
        return self.callbacks.losses(batch, losses), log_policy


if __name__ == "__main__":
    run_as_script("kr-dl-uct")
