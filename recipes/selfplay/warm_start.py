"""Recorded games, or a teacher's, to learn from before self-play."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

import numpy as np

from bonspiel.agents import Agent, AgentSpec
from bonspiel.agents.torch_threads import single_core_threads
from bonspiel.arena import Replay
from bonspiel.arena.matches import opened_agents
from bonspiel.arena.records.files import numbered_replays
from bonspiel.envs.core import (
    ENDING,
    MOVER,
    RESULT,
    Array,
    Batch,
    BoardGame,
    Ending,
    Game,
    InputError,
    Start,
    game_spec,
    sign_of,
)
from bonspiel.envs.core.specs import shown_options
from bonspiel.envs.kernels import check_interrupt
from bonspiel.recipes.run.trainer import RecipeProfile
from bonspiel.recipes.selfplay.rounds import Samples

_GAMES_IN_STEP = 64
"""The games that one thread gives its teacher at a time."""


def replays_for(game: Game, files: Iterable[str]) -> Iterator[Replay]:
    """Without their openings, whose moves no player chose."""
    minor = RecipeProfile.of(game).minor_options

    def essentials(each: Game) -> tuple[type, dict[str, str]]:
        return type(each), {name: value for name, value in shown_options(each).items() if name not in minor}

    for file in files:
        for number, each in numbered_replays(file, game):
            if essentials(each.game) != essentials(game):
                raise InputError(
                    f"{file}, game {number}, is of {each.record.game}, and this run trains {game_spec(game)}"
                )
            yield each.after_opening()


def joined(samples: Sequence[Sequence[Array]]) -> list[Array]:
    if not samples:
        raise InputError("the files of warm_start hold no finished game")
    return [np.concatenate(parts) for parts in zip(*samples, strict=True)]


def board_samples(game: BoardGame, replays: Iterable[Replay]) -> list[Samples]:
    """Each move of each game that was played out legally."""
    samples = []
    judge = Batch(game)
    for replay in replays:
        states = replay.states[:-1]
        final_state = replay.states[-1]
        if not len(states) or final_state[ENDING] <= Ending.FORFEIT:
            continue
        judge.states = states  # the game may have been played with other minor options
        if judge.legal(np.arange(len(states)), replay.actions).all():
            samples.append(_samples(game, states, replay.actions, np.tile(final_state, (len(states), 1))))
    return samples


def taught_samples(game: BoardGame, teacher: AgentSpec, starts: Array, seed: int, workers: int) -> list[Array]:
    """Those of the teacher's games against itself, one from each start. A forfeited game gives none."""
    with opened_agents(game, [teacher]) as (agent,):

        def play(first: int) -> Samples:
            return _play_itself(game, agent, starts[first : first + _GAMES_IN_STEP], seed + first)

        threads = single_core_threads(workers if agent.threadsafe else 1)
        with closing(threads), threads.started(play, range(0, len(starts), _GAMES_IN_STEP)) as played:
            return joined(list(played))


def _play_itself(game: BoardGame, agent: Agent, starts: Array, seed: int) -> Samples:
    games = Batch(game, len(starts), trails=True)
    games.seed(seed)
    games.restart(games.rows, Start(starts))
    plies = []
    rows = games.unfinished()
    while len(rows):
        check_interrupt()
        states = games.states[rows]
        actions = agent.act(games, rows)
        plies.append((rows, states, actions))
        games.play(rows, actions, by_caller=False)
        rows = games.unfinished()
    rows, states, actions = map(np.concatenate, zip(*plies, strict=True))
    kept = games.states[rows, ENDING] > Ending.FORFEIT
    return _samples(game, states[kept], actions[kept], games.states[rows[kept]])


def _samples(game: BoardGame, states: Array, actions: Array, final_states: Array) -> Samples:
    """The move is the policy, and the result is the value."""
    values = (final_states[:, RESULT] * sign_of(states[:, MOVER])).astype(np.float32)
    return Samples(states, np.eye(game.action_count(), dtype=np.float16)[actions], values, final_states)
