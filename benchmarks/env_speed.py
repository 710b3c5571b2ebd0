"""Random moves with observation and mask, on two cores and on one, beside PettingZoo, pgx and OpenSpiel."""

import os
import random
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pettingzoo
import psutil
import pyspiel
from timing import rates, show_machine, show_ratio

import bonspiel

BATCH = 4096


def aec_loop(env: Any) -> Callable[[], int]:
    def run() -> int:
        moves = 0
        for _ in range(400):
            env.reset()
            for _ in env.agent_iter():
                observation, _, terminated, truncated, _ = env.last()
                if terminated or truncated:
                    env.step(None)
                else:
                    legal = np.flatnonzero(observation["action_mask"])
                    env.step(legal[random.randrange(len(legal))])
                    moves += 1
        return moves

    return run


def our_batch(game: str, steps: int = 240, size: int = BATCH, threads: int = 1) -> Callable[[], int]:
    batch = bonspiel.wrappers.TwoSidedBatch(game, size, threads=threads)
    batch.reset(seed=0)

    def run() -> int:
        for _ in range(steps):
            batch.step(batch.random_actions())
        return steps * size

    return run


def pgx_batch(game: str, steps: int) -> tuple[Callable[[], int], Callable[[], int]]:
    """pgx's own step, auto-reset and random sampler, in one jitted function."""
    import jax
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    env = pgx.make(game)
    step = jax.vmap(auto_reset(env.step, env.init))

    @jax.jit
    def advance(state: Any, key: Any) -> tuple[Any, Any]:
        key, for_action, for_reset = jax.random.split(key, 3)
        return step(state, act_randomly(for_action, state.legal_action_mask), jax.random.split(for_reset, BATCH)), key

    @jax.jit
    def advance_plainly(state: Any, key: Any) -> tuple[Any, Any]:
        """The same with a cheaper sampler and one shared start, which is pgx at its fastest."""
        key, for_action = jax.random.split(key)
        counts = state.legal_action_mask.cumsum(axis=1)
        actions = (counts <= jax.random.uniform(for_action, (BATCH, 1)) * counts[:, -1:]).sum(axis=1)
        state = jax.vmap(env.step)(state, actions)
        over = state.terminated
        return jax.tree.map(
            lambda new, old: jax.numpy.where(over.reshape(-1, *[1] * (new.ndim - 1)), new, old), start, state
        ), key

    start = jax.vmap(env.init)(jax.random.split(jax.random.PRNGKey(0), BATCH))

    def run_with(function: Any) -> Callable[[], int]:
        def run() -> int:
            state, key = start, jax.random.PRNGKey(0)
            for _ in range(steps):
                state, key = function(state, key)
            jax.block_until_ready(state)
            return steps * BATCH

        return run

    return run_with(advance), run_with(advance_plainly)


def open_spiel_loop(name: str) -> Callable[[], int]:
    game = pyspiel.load_game(name)

    def run() -> int:
        moves = 0
        for _ in range(300):
            state = game.new_initial_state()
            while not state.is_terminal():
                state.observation_tensor()
                state.apply_action(random.choice(state.legal_actions()))
                moves += 1
        return moves

    return run


def seconds_for(statement: str, after: str = "pass") -> float:
    script = f"{after}; import time; start = time.perf_counter(); {statement}; print(time.perf_counter() - start)"
    return min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(3))


def on_two_cores() -> None:
    for game in ("tictactoe", "reversi", "gomoku", "duel", "curling"):
        for size in (BATCH,) if game == "curling" else (BATCH, 16 * BATCH):
            steps = 2 if game == "curling" else 2**22 // size
            one, two = rates({str(n): our_batch(game, steps, size, threads=n) for n in (1, 2)}, 4).values()
            show_ratio(f"{size:,} of {game}, two threads", two, "one thread", one)


def main() -> None:
    show_machine()
    on_two_cores()
    if hasattr(os, "sched_setaffinity"):  # JAX has no other way to keep to one core
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    ids = ("bonspiel/tictactoe-v0", "classic/tictactoe-v3")
    ours, theirs = rates({name: aec_loop(pettingzoo.make("aec", name)) for name in ids}).values()
    show_ratio("AEC loop, tic-tac-toe", ours, "PettingZoo", theirs)

    stock, tuned = pgx_batch("tic_tac_toe", 100)
    found = rates({"ours": our_batch("tictactoe"), "pgx": stock, "pgx, tuned loop": tuned})
    for peer in ("pgx", "pgx, tuned loop"):
        show_ratio("Batch, tic-tac-toe", found["ours"], peer, found[peer])
    stock, tuned = pgx_batch("othello", 60)
    found = rates({"ours": our_batch("reversi"), "duel": our_batch("duel"), "pgx": stock, "pgx, tuned loop": tuned})
    for peer in ("pgx", "pgx, tuned loop"):
        show_ratio("Batch, Reversi", found["ours"], peer, found[peer])
    show_ratio("Batch, duel", found["duel"], "our Reversi", found["ours"])
    ours, theirs = rates({"ours": our_batch("gomoku"), "theirs": open_spiel_loop("gomoku(size=10)")}).values()
    show_ratio("Batch, Gomoku 10x10", ours, "OpenSpiel's Python loop", theirs)

    print(f"import bonspiel adds {seconds_for('import bonspiel', 'import gymnasium, pettingzoo'):.3f} s")
    first_move = "import bonspiel, gymnasium; env = gymnasium.make('bonspiel/Reversi-v0'); env.reset(); env.step(19)"
    print(f"From the first import to the first move, warm cache: {seconds_for(first_move):.2f} s")
    first_reply = first_move.replace("-v0'", "-v0', opponent='pretrained'")
    print(f"The same with a reply by pretrained: {seconds_for(first_reply):.2f} s")

    envs, sizes = bonspiel.wrappers.OpponentVectorEnv("reversi", BATCH), []
    _, info = envs.reset(seed=0)
    for step in range(10**7 // BATCH + 1):
        info = envs.step(info["action_mask"].argmax(axis=1))[-1]
        if step % 610 == 0:
            sizes.append(psutil.Process().memory_info().rss / 2**20)
    print("Memory over ten million vector-env steps, MB:", *(f"{size:.1f}" for size in sizes))


if __name__ == "__main__":
    main()
