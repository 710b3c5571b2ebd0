"""Random play, the reference search, and stock SAC and PPO on curling's one-shot tasks, each on one core.

Every score is the mean reward of the same episodes, which no learner trains on. A learner's is the median of its seeds.
Finished runs are kept in the folder `--out`, so the same command carries on after a stop.
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from matplotlib.figure import Figure
from scipy import stats
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.env_util import make_vec_env

import bonspiel  # noqa: F401

TASKS = ("Draw", "Takeout", "LastStone")
EPISODES, FIRST_TEST_SEED, SEEDS, POINTS = 1000, 10**6, range(3), 12
LAYERS = {"net_arch": [128, 128], "activation_fn": torch.nn.ReLU}
LEARNERS: dict[str, tuple[Any, dict[str, Any]]] = {
    "SAC": (SAC, dict(learning_rate=2e-3, learning_starts=4096, ent_coef="auto_0.05", target_entropy=-5.0)),
    "PPO": (PPO, dict(learning_rate=1e-3, n_steps=128, batch_size=256, n_epochs=4)),
}


def rewards_of(task: str, physics: str, choose: Callable[[Any, Any], Any]) -> list[float]:
    envs = gymnasium.make_vec(f"bonspiel/Curling{task}-v0", EPISODES, physics=physics)
    envs.action_space.seed(0)
    return envs.step(choose(envs, envs.reset(seed=FIRST_TEST_SEED)[0]))[1].tolist()


def curve_of(task: str, physics: str, learner: str, seed: int, minutes: float) -> list[dict[str, Any]]:
    """The time counts training alone."""
    algorithm, settings = LEARNERS[learner]
    options = {"physics": physics, "engine": "compiled"}
    envs = make_vec_env(lambda: gymnasium.make(f"bonspiel/Curling{task}-v0", **options), 16, seed=16 * seed)
    model, curve, seconds = algorithm("MlpPolicy", envs, policy_kwargs=dict(LAYERS), seed=seed, **settings), [], 0.0
    for point in range(POINTS + 1):
        while seconds < 60 * minutes * point / POINTS:
            start = time.perf_counter()
            model.learn(2048, reset_num_timesteps=False)
            seconds += time.perf_counter() - start
        rewards = rewards_of(task, physics, lambda _, seen: model.predict(seen, deterministic=True)[0])
        curve.append({"minutes": seconds / 60, "shots": model.num_timesteps, "mean": np.mean(rewards)})
    curve[-1]["rewards"] = rewards
    return curve


def kept(file: Path, measure: Callable[..., Any], *arguments: Any) -> Any:
    if not file.exists():
        file.write_text(json.dumps(measure(*arguments)))
    return json.loads(file.read_text())


def with_interval(rewards: list[float]) -> str:
    return f"{np.mean(rewards):.3f} ± {1.96 * stats.sem(rewards):.3f}"


def measure_task(task: str, physics: str, minutes: float, out: Path, axes: Any) -> None:
    bounds = {
        "random": lambda envs, _: envs.action_space.sample(),
        "reference": lambda envs, _: envs.reference_actions(),
    }
    means = {}
    for (name, choose), style in zip(bounds.items(), (":", "--"), strict=True):
        rewards = kept(out / f"{task}-{physics}-{name}.json", rewards_of, task, physics, choose)
        means[name] = np.mean(rewards)
        axes.axhline(means[name], color="grey", linestyle=style, label=name)
        print(f"{task}, {physics}, {name}: {with_interval(rewards)}", flush=True)
    for number, learner in enumerate(LEARNERS if minutes else ()):
        files = {seed: out / f"{task}-{physics}-{learner}-{minutes:g}-{seed}.json" for seed in SEEDS}
        curves = [kept(file, curve_of, task, physics, learner, seed, minutes) for seed, file in files.items()]
        for seed, curve in enumerate(curves):
            points = ([each[name] for each in curve] for name in ("minutes", "mean"))
            axes.plot(*points, color=f"C{number}", label=None if seed else learner)
        ends = sorted((curve[-1] for curve in curves), key=lambda end: end["mean"])
        median = ends[len(ends) // 2]
        shares = (f"{(end['mean'] - means['random']) / (means['reference'] - means['random']):.0%}" for end in ends)
        print(
            f"{task}, {physics}, {learner}: {with_interval(median['rewards'])} after {median['shots']:,} shots; "
            f"of the way from random to the reference: {', '.join(shares)}",
            flush=True,
        )
    axes.set(title=f"Curling{task}, {physics}", xlabel="Minutes", ylabel="Mean reward")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--physics", choices=("dc1", "fcv1"), default="dc1")
    parser.add_argument("--minutes", type=float, default=3, help="of each run; 0 trains nothing")
    parser.add_argument("--out", type=Path, default=Path("runs/curling-tasks"))
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    figure = Figure((4 * len(given.tasks), 3.2), layout="constrained")
    for task, axes in zip(given.tasks, figure.subplots(1, len(given.tasks), squeeze=False)[0], strict=True):
        measure_task(task, given.physics, given.minutes, given.out, axes)
    figure.axes[0].legend()
    figure.savefig(given.out / "curves.png")


if __name__ == "__main__":
    main()
