"""KR-DL-UCT for curling: learn first from kr-uct's games or from records, and then from kernel-regression self-play."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bonspiel.agents.curling.chances import END_SCORES
from bonspiel.agents.curling.menus import available
from bonspiel.agents.curling.networks import ShotArchitecture, ShotNetwork
from bonspiel.agents.curling.search import KernelSettings
from bonspiel.envs.checking import Count
from bonspiel.envs.compiling import Array
from bonspiel.envs.contract import Game
from bonspiel.envs.curling.rules import LAST_SHOT, SHEET, Curling
from bonspiel.recipes.command import main
from bonspiel.recipes.curling_ends import TARGET_SHOTS, Orders, play_ends, recorded_samples
from bonspiel.recipes.run_folder import Metrics
from bonspiel.recipes.self_play_trainer import SelfPlaySettings, SelfPlayTrainer
from bonspiel.recipes.warm_start import joined, replays_for

_SMALL, _SHALLOW = ShotArchitecture(), KernelSettings(leaves_per_step=2)
_TABLE_MEMORY = 0.95
"""The weight that earlier ends keep in the winning-rate table at each iteration."""


@dataclass(frozen=True)
class Settings(SelfPlaySettings):
    network: ShotArchitecture = _SMALL
    search: KernelSettings = _SHALLOW
    teacher_sims: Count = 24
    """Those of kr-uct, in the games that supervised learning draws on."""
    study_update: bool = False
    """SGD with Nesterov momentum, as in the study, in place of Muon."""

    def unused(self, game: Curling) -> Iterator[str]:
        yield from super().unused(game)
        if self.warm_start or not self.supervised_iterations:
            yield "teacher_sims"


_QUICK = Settings(
    minutes=10,
    yardsticks=("rules",),
    evaluation_games=20,
    evaluation_seconds=120,
    evaluation_sims=64,
    sims=800,
    value_lambda=0.6,
    supervised_iterations=8,
    reuse=8,
    buffer=1_000_000,
    window_share=0.5,
    weight_decay=0.1,
)
_STRONG = _QUICK.changed(
    minutes=60,
    evaluation_seconds=600,
    checkpoint_seconds=120,
    network=ShotArchitecture("stones", 256, 2),
    search=KernelSettings(56, 14, leaves_per_step=2),
    games=128,
    batch_size=512,
)
_PAPER = _QUICK.changed(
    minutes=24 * 60,
    network=ShotArchitecture("planes", 32, 8),
    search=KernelSettings(400, 20, 20, exploration=0.1, widening=1, depth=2, leaves_per_step=8),
    sims=1000,
    games=8,
    supervised_iterations=3000,
    value_lambda=1,
    window_share=1,
    reuse=1,
    learning_rate=1e-3,
    final_learning_rate=1e-3,
    weight_decay=1e-4,
    study_update=True,
    evaluation_games=2,
    evaluation_seconds=1800,
    evaluation_sims=0,
)


class KrDlUct(SelfPlayTrainer):
    name = "kr-dl-uct"
    plots = ("elo", "loss", "entropy", "learning_rate", "hammer_points")
    network: ShotNetwork
    settings: Settings

    @classmethod
    def trains(cls, game: Game) -> bool:
        return isinstance(game, Curling)

    @classmethod
    def preset(cls, name: str, game: Curling) -> Settings:
        match name:
            case "strong":
                return _STRONG
            case "paper":
                return _PAPER
            case "smoke":
                few = _QUICK.changed(iterations=2, supervised_iterations=1, games=2, teacher_sims=4, evaluation_games=2)
                return few.changed(search=KernelSettings(8, 4), sims=8, evaluation_sims=0)
        return _QUICK

    @classmethod
    def new_network(cls, game: Curling, settings: Settings) -> ShotNetwork:
        return ShotNetwork(game, settings.network)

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
        return joined(recorded_samples(self.game, self.network.menu, replays_for(self.game, self.settings.warm_start)))

    def play(self) -> tuple[list[Sequence[Array]], Metrics]:
        settings, played_ends = self.settings, self.network.played_ends
        teacher_sims = settings.teacher_sims * self.is_supervised()
        orders = Orders(
            self.weights(), self.worker_device, settings.search, teacher_sims, settings.games, settings.value_lambda
        )
        rounds = self.workers.map(play_ends, orders, self.rng.integers(2**53, size=settings.workers).tolist())
        played_ends.mul_(_TABLE_MEMORY).add_(self.network.tensor(np.sum([counts for _, counts in rounds], axis=0)))
        self.counters["games"] += settings.games * settings.workers
        points = float(played_ends.cpu().numpy() @ np.arange(8, -9, -1) / played_ends.sum().item())
        return [samples for samples, _ in rounds], {"ends": self.counters["games"], "hammer_points": points}

    def losses(self, samples: Sequence[Array]) -> tuple[dict[str, Tensor], Tensor]:
        """Both cross-entropies, with half of the samples mirrored."""
        (sheets, shots, shares, scores), network = samples, self.network
        states, mirrored = np.tile(self.game.start(), (len(sheets), 1)), self.rng.random(len(sheets)) < 0.5
        states[:, :LAST_SHOT] = sheets
        states[mirrored, SHEET:LAST_SHOT:2] *= -1
        shots = np.where(mirrored[:, None], network.menu.mirrored[shots], shots)

        logits, score_logits = network(network.tensor(network.encode(states, network.table())))
        offered = network.tensor(available(self.game, network.menu, states))
        log_policy = logits.masked_fill(offered == 0, -1e4).log_softmax(dim=1)
        taught = log_policy.gather(1, network.tensor(shots).long())
        policy_loss = -(network.tensor(shares) * taught).sum(dim=1).mean()
        value_loss = -(network.tensor(scores) * score_logits.log_softmax(dim=1)).sum(dim=1).mean()
        return {"policy": policy_loss, "value": value_loss}, log_policy


if __name__ == "__main__":
    main(KrDlUct)
