"""Two workers beside one and beside a busy core, self-play beside its bare network, the curling search's share in the
simulator, and how the cost of each main path grows with ten times the work."""

import contextlib
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import psutil
import torch  # noqa: F401  (only a library that is loaded can be kept to one thread)
from timing import frame_rate, rates, show_machine, show_ratio, trainer_for

from bonspiel.agents import Agent, make_agent
from bonspiel.agents.games.curling.aims import write_action
from bonspiel.agents.games.curling.search import grow
from bonspiel.agents.games.curling.tree import Trees
from bonspiel.agents.loading import load_model
from bonspiel.agents.torch_threads import no_library_threads
from bonspiel.arena import match
from bonspiel.envs import make_game
from bonspiel.envs.core import Batch, Start
from bonspiel.envs.curling.game import Curling
from bonspiel.recipes import RecipeProfile
from bonspiel.recipes.run.precision import precision
from bonspiel.wrappers import TwoSidedBatch

STUDY_SIMULATIONS = 700
"""A second, by AlphaZero_Gomoku's code on 10x10. It is not measured here."""
SECONDS = 4
RUNS: list[tuple[str, str, dict[str, Any]]] = [
    ("reversi", "td", {}),
    ("reversi", "alphazero", {}),
    ("gomoku", "alphazero", {}),
    ("duel", "ppo", {"opponent": "alphabeta:depth=3"}),  # on the ladder, the faster run would meet slower opponents
    ("reversi", "ppo", {}),
    ("gomoku", "ppo", {}),
    ("curling", "kr-dl-uct", {"supervised_iterations": 0, "games": 32}),
]


def positions(spec: str, count: int, plies: int) -> Batch:
    games = Batch(make_game(spec), count)
    games.seed(0)
    games.restart(games.rows, Start(games.start, plies))
    return games


@contextlib.contextmanager
def busy_core() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"], start_new_session=True) as process:
        try:
            yield
        finally:
            process.kill()


def cores(spec: str, recipe: str, changes: dict[str, Any]) -> None:
    """The three take turns, since a run's rate changes as it learns. Give it two cores, as `taskset -c 0,1` does."""
    found = defaultdict(list)
    with (
        contextlib.closing(trainer_for(spec, recipe, workers=1, **changes)) as one,
        contextlib.closing(trainer_for(spec, recipe, workers=2, **changes)) as two,
    ):
        for trainer in (one, two):
            frame_rate(trainer, SECONDS / 2)
        for _ in range(2):
            found["one"].append(frame_rate(one, SECONDS))
            found["two"].append(frame_rate(two, SECONDS))
            with busy_core():
                found["busy"].append(frame_rate(two, SECONDS))
    one_rate, two_rate, busy_rate = (float(np.mean(each)) for each in found.values())
    show_ratio(f"{spec} {recipe}, two workers", two_rate, "one worker", one_rate)
    show_ratio("  beside a busy core", busy_rate, "one quiet worker", one_rate)


def self_play(spec: str, **changes: Any) -> None:
    """After some training, so that games have their usual length. The cache is off, so every simulation is paid for."""
    trainer = trainer_for(spec, "alphazero", workers=1, **changes)
    frame_rate(trainer, 2 * SECONDS)
    trainer.settings = replace(trainer.settings, cache=0)
    games = positions(spec, trainer.settings.parallel_games, 12)
    network: Any = load_model(trainer.weights())  # as the workers load it
    planes = network.encode(games, games.rows)[0]

    def bare() -> int:
        with precision(trainer.settings.bfloat16):
            return sum(len(network.predict(planes)[1]) for _ in range(200))

    def play() -> int:
        with trainer.start_round() as started:
            rounds = list(started)
        trainer.keep(rounds)
        return sum(each.evaluations for each in rounds)

    found = rates({"bare": bare, "play": play}, rounds=4)
    title = f"Self-play, {spec}, {trainer.settings.network.kind}"
    show_ratio(title, found["play"], "the bare network", found["bare"])
    show_ratio(title, found["play"], "the Gomoku study's code", STUDY_SIMULATIONS)


def memory() -> None:
    trainer = trainer_for("reversi", "alphazero", buffer=50_000)
    sizes = []
    while trainer.buffer.added < 6 * trainer.settings.buffer:
        trainer.iterate(0)
        sizes.append(psutil.Process().memory_info().rss / 2**20)
    print("Memory while the buffer fills six times, MB:", *(f"{size:.0f}" for size in sizes[:: len(sizes) // 6]))


def first_end(spec: str = "curling") -> Batch:
    replay = match(spec, "medium", "easy", games=1).records[0].replay()
    return Batch.holding(replay.game, replay.states[:16])


def seconds_for_shots_of(game: Curling, trees: Trees) -> float:
    """The search plays them inside one compiled call, so they are timed by playing them again."""
    nodes = trees.nodes[0, 1 : trees.sizes[0]]
    games = Batch.holding(game._replace(noise=0.0), trees.states[0, nodes["parent"]])
    actions = games.new_actions(len(games))
    for node, action in zip(nodes, actions, strict=True):
        write_action(game.ice(), complex(node["bearing"], node["weight"]), float(node["spin"]), action)
    start = time.perf_counter()
    games.play(games.rows, actions)
    return time.perf_counter() - start


def curling_search() -> None:
    """The rollouts' time includes choosing their shots."""
    agent: Any = make_agent("kr-uct", "curling")
    games = first_end()
    rollouts = agent.evaluator.scores
    seconds: dict[str, float] = defaultdict(float)

    def timed(*arguments: Any) -> Any:
        start = time.perf_counter()
        scores = rollouts(*arguments)
        seconds["rollouts"] += time.perf_counter() - start
        return scores

    agent.evaluator.scores = timed
    for rows in (games.rows[:1], np.tile(games.rows, 3)):  # the first is to compile
        seconds.clear()
        for row in rows:
            start = time.perf_counter()
            trees, _ = grow(agent.game, agent.evaluator, agent.settings, games.states[[row]], games.choice[[row]])
            seconds["search"] += time.perf_counter() - start
            seconds["tree"] += seconds_for_shots_of(agent.game, trees)
    in_rollouts = seconds["rollouts"] / seconds["search"]
    in_tree = seconds["tree"] / seconds["search"]
    print(f"kr-uct spends {in_rollouts:.0%} of its time in rollouts, and {in_tree:.0%} playing its tree's shots")


def curling_shots() -> None:
    def one_at_a_time(agent: Agent) -> int:
        return len([agent.act(games, np.array([row])) for row in games.rows])

    for physics in ("dc1", "fcv1"):
        games = first_end(f"curling:physics={physics}")
        agents = {spec: partial(one_at_a_time, make_agent(spec, games.game)) for spec in ("kr-uct", "pretrained")}
        seconds = ", ".join(f"{spec} {1 / rate:.3f}" for spec, rate in rates(agents, 3).items())
        print(f"Seconds a shot on {physics}: {seconds}")


def growth() -> None:
    def once(run: Callable[[], Any]) -> int:
        run()
        return 1

    def steps(size: int) -> Callable[[], Any]:
        batch = TwoSidedBatch("reversi", size)
        return lambda: sum(len(batch.step(batch.random_actions()).reward) for _ in range(60))

    def search(spec: str, agent: str, sims: int) -> Callable[[], Any]:
        games = positions(spec, 4, 8)
        return partial(make_agent(f"{agent}={sims}", spec).act, games, games.rows)

    for title, size, make in (
        ("games in a batch", 4096, steps),
        ("playouts of mcts", 2000, partial(search, "reversi", "mcts:playouts")),
        ("simulations of pretrained", 1000, partial(search, "reversi", "pretrained:sims")),
        ("simulations of kr-uct", 400, partial(search, "curling", "kr-uct:sims")),
        ("games in a match", 2000, lambda games: partial(match, "reversi", "random", "random", games=games, workers=1)),
    ):
        small, large = rates({str(each): partial(once, make(each)) for each in (size, 10 * size)}, 2).values()
        print(f"Ten times {size} {title} cost {small / large:.1f} times as much")


def main() -> None:
    show_machine()
    for run in RUNS:
        cores(*run)
    self_play("reversi")
    self_play("gomoku")
    self_play("gomoku", **RecipeProfile.of(make_game("gomoku")).presets["alphazero"]["strong"])
    memory()
    curling_search()
    curling_shots()
    growth()


if __name__ == "__main__":
    with no_library_threads():
        main()
