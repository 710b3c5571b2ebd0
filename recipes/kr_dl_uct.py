"""KR-DL-UCT for curling: learn first from kr-uct's games or from records, and then from kernel-regression self-play."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bonspiel.agents import Weights
from bonspiel.agents.games.curling.candidates import available
from bonspiel.agents.games.curling.evaluator import KernelSettings
from bonspiel.agents.games.curling.networks import ShotArchitecture, ShotNetwork
from bonspiel.agents.games.curling.win_probability import END_SCORES
from bonspiel.envs.core import Array, Count, Game
from bonspiel.envs.curling.entries import LAST_SHOT, sheet_of
from bonspiel.envs.curling.game import Curling
from bonspiel.recipes.games.curling.self_play import TARGET_SHOTS, EndSettings, play_ends, precision, recorded_samples
from bonspiel.recipes.run.callbacks import Minibatch
from bonspiel.recipes.run.script import run_as_script
from bonspiel.recipes.run.settings import SEED_LIMIT
from bonspiel.recipes.run.trainer import Metrics
from bonspiel.recipes.selfplay.replay_buffer import ReplayBuffer
from bonspiel.recipes.selfplay.trainer import SelfPlayJob, SelfPlaySettings, SelfPlayTrainer, log_policy_of
from bonspiel.recipes.selfplay.warm_start import joined, replays_for

_SMALL = ShotArchitecture()
_SHALLOW = KernelSettings(candidates=24)
_TREE_SETTINGS = ("replies", "exploration", "caution", "widening", "depth", "kernel", "leaves_per_step")
_ENDS_REMEMBERED = 40
"""The win probabilities rest on about this many of the latest ends in each situation."""
_SELF_PLAY_RATE = 0.25
"""With separate stages, self-play's learning rate as a share of the supervised one."""


@dataclass(frozen=True)
class Settings(SelfPlaySettings):
    network: ShotArchitecture = _SMALL
    search: KernelSettings = _SHALLOW
    teacher_sims: Count = 24
    """Those of kr-uct, in the games that supervised learning draws on."""
    study_update: bool = False
    """SGD with Nesterov momentum, as in the study, in place of Muon."""
    separate_stages: bool = False
    """Self-play forgets the teacher's samples, and the learning rate falls once in each stage."""
    bfloat16: bool = False
    """Train in bfloat16. That is several times as fast for convolutions where the hardware has it, and else slower."""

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
    plots = ("elo", "loss", "entropy", "learning_rate", "hammer_points")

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
        """Each worker plays `games` single ends, which also update the win probabilities. The network then learns."""
        if self.settings.separate_stages:
            progress = self._progress_of_stage(progress)
        if self.recorded and self.is_supervised():
            return self.learn(self.recorded, len(self.recorded), progress)
        settings = self.settings
        seeds = self.rng.integers(SEED_LIMIT, size=settings.workers).tolist()
        rounds = self.workers.run(play_ends, self.job(), seeds)
        self.counters["games"] += settings.games * settings.workers

        points = self._add_to_tally(np.sum([tally for _, tally in rounds], axis=0))

        new_samples = sum(self.buffer.add(samples) for samples, _ in rounds)
        self.counters["frames"] += new_samples
        metrics = {"ends": self.counters["games"], "hammer_points": points, "frames": self.counters["frames"]}
        return metrics | self.learn(self.buffer, new_samples, progress)

    def _add_to_tally(self, new_ends: Array) -> float:
        """Returns the hammer's mean points in an end, over all the situations of the tally that have no power play."""
        tally = self.network.played_ends.cpu().numpy()
        tally = tally * np.minimum(_ENDS_REMEMBERED / tally.sum(axis=-1, keepdims=True), 1) + new_ends
        self.network.played_ends.copy_(self.network.tensor(tally))
        # It goes by the score of the team that throws first, and the hammer's is the opposite.
        return float((tally[0] @ -END_SCORES / tally[0].sum(axis=-1)).mean())

    def job(self) -> SelfPlayJob[EndSettings]:
        settings = self.settings
        for_the_ends = EndSettings(
            games=settings.games,
            search=settings.search,
            by_teacher=self.is_supervised(),
            teacher_sims=settings.teacher_sims,
            value_lambda=settings.value_lambda,
            bfloat16=settings.bfloat16,
        )
        return SelfPlayJob(self.weights(), self.worker_device, for_the_ends)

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
        with precision(network, self.settings.bfloat16):
            logits, score_logits = (output.float() for output in network(inputs))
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
