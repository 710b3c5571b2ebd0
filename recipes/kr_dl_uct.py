"""KR-DL-UCT for curling: learn first from kr-uct's games or from records, and then from kernel-regression self-play."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bonspiel.agents import Weights
from bonspiel.agents.games.curling.candidates import available
from bonspiel.agents.games.curling.networks import ShotArchitecture, ShotNetwork
from bonspiel.agents.games.curling.search import KernelSettings
from bonspiel.agents.games.curling.win_probability import END_SCORES
from bonspiel.envs.core import Array, Count
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.rules import LAST_SHOT, SHEET
from bonspiel.recipes.games.curling.self_play import TARGET_SHOTS, play_ends, precision, recorded_samples
from bonspiel.recipes.run.callbacks import Minibatch
from bonspiel.recipes.run.command import main
from bonspiel.recipes.run.trainer import Metrics
from bonspiel.recipes.selfplay.replay_buffer import ReplayBuffer
from bonspiel.recipes.selfplay.trainer import SelfPlaySettings, SelfPlayTrainer
from bonspiel.recipes.selfplay.warm_start import joined, replays_for

_SMALL, _SHALLOW = ShotArchitecture(), KernelSettings(leaves_per_step=2)
_ENDS_MEMORY = 0.95
"""The weight that earlier ends keep in the win probabilities at each iteration."""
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

    def unused(self, game: Curling) -> Iterator[str]:
        yield from super().unused(game)
        if self.warm_start or not self.supervised_iterations:
            yield "teacher_sims"


_QUICK = (
    Settings(minutes=10, sims=800, yardsticks=("rules",), evaluation_games=20, evaluation_seconds=120)
    .changed(evaluation_sims=64, supervised_iterations=8, value_lambda=0.6)
    .changed(buffer=1_000_000, window_share=0.5, reuse=8, weight_decay=0.1)
)
_STRONG = _QUICK.changed(minutes=60, evaluation_seconds=600, checkpoint_seconds=120, games=128, batch_size=512)
_STRONG = _STRONG.changed(network=dict(width=256), search=dict(simulations=56, candidates=14))
_PAPER = (
    _QUICK.changed(minutes=120, games=16, supervised_iterations=200, reuse=2, batch_size=32, separate_stages=True)
    .changed(network=ShotArchitecture("planes", width=32, depth=8), sims=1000)
    .changed(search=KernelSettings(48, candidates=16, exploration=0.1, widening=0.1, depth=2, leaves_per_step=2))
    .changed(yardsticks=("random",), evaluation_games=20, evaluation_seconds=600, evaluation_sims=0)
    .changed(learning_rate=0.02, final_learning_rate=2e-4, weight_decay=1e-4, study_update=True)
)
_FEW = dict(iterations=2, supervised_iterations=1, games=2, teacher_sims=4, evaluation_games=2)
_SMOKE = _QUICK.changed(**_FEW, search=KernelSettings(simulations=8, candidates=4), sims=8, evaluation_sims=0)


class KrDlUct(SelfPlayTrainer):
    game_class, defaults = Curling, _QUICK
    presets = {"strong": _STRONG, "paper": _PAPER, "smoke": _SMOKE}
    plots = ("elo", "loss", "entropy", "learning_rate", "hammer_points")
    network: ShotNetwork
    settings: Settings

    @classmethod
    def new_network(cls, game: Curling, settings: Settings) -> ShotNetwork:
        return ShotNetwork(game, settings.network).use_channels_last()

    @classmethod
    def settings_to_start_from(cls, settings: Settings, weights: Weights) -> Settings:
        """A trained network would only get worse by copying `kr-uct`."""
        return super().settings_to_start_from(settings, weights).changed(supervised_iterations=0)

    @classmethod
    def sample_bytes(cls, game: Curling) -> int:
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
        settings, played_ends = self.settings, self.network.played_ends
        rounds = self.workers.run(play_ends, self.job(), self.rng.integers(2**53, size=settings.workers).tolist())
        played_ends.mul_(_ENDS_MEMORY).add_(self.network.tensor(np.sum([counts for _, counts in rounds], axis=0)))
        self.counters["games"] += settings.games * settings.workers
        points = float(played_ends.cpu().numpy() @ np.arange(8, -9, -1) / played_ends.sum().item())
        new_samples = sum(self.buffer.add(samples) for samples, _ in rounds)
        self.counters["frames"] += new_samples
        metrics = {"ends": self.counters["games"], "hammer_points": points, "frames": self.counters["frames"]}
        return metrics | self.learn(self.buffer, new_samples, progress)

    def _progress_of_stage(self, progress: float) -> float:
        """How far the learning rate has fallen. The first call after the supervised stage empties the buffer."""
        if self.is_supervised():
            return self.counters["iterations"] / self.settings.supervised_iterations
        if "self_play_from" not in self.counters:
            self.counters["self_play_from"], self.buffer = progress, ReplayBuffer(self.settings.buffer)
        start = self.counters["self_play_from"] = min(self.counters["self_play_from"], progress)  # budgets can grow
        return 1 - _SELF_PLAY_RATE * (1 - progress) / max(1 - start, 1e-9)

    def losses(self, samples: Sequence[Array]) -> tuple[dict[str, Tensor], Tensor]:
        """Both cross-entropies, with half of the samples mirrored."""
        (sheets, shots, shares, scores), network = samples, self.network
        states, mirrored = np.tile(self.game.start(), (len(sheets), 1)), self.rng.random(len(sheets)) < 0.5
        states[:, :LAST_SHOT] = sheets
        states[mirrored, SHEET:LAST_SHOT:2] *= -1
        shots = np.where(mirrored[:, None], network.candidates.mirrored[shots], shots)

        inputs = network.tensor(network.encode(states, network.win_probabilities()))
        with precision(network, self.settings.bfloat16):
            logits, score_logits = (output.float() for output in network(inputs))
        offered = network.tensor(available(self.game, network.candidates, states))
        log_policy = logits.masked_fill(offered == 0, -1e4).log_softmax(dim=1)
        taught = torch.zeros_like(logits).scatter_add_(1, network.tensor(shots).long(), network.tensor(shares))
        targets = {"policy": taught, "value": network.tensor(scores)}
        losses = {
            "policy": -(taught * log_policy).sum(dim=1).mean(),
            "value": -(targets["value"] * score_logits.log_softmax(dim=1)).sum(dim=1).mean(),
        }
        batch = Minibatch(network, inputs, offered != 0, logits, score_logits, targets)
        return self.callbacks.losses(batch, losses), log_policy


if __name__ == "__main__":
    main("kr-dl-uct")
