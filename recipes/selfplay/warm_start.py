"""Recorded games, or a teacher's, to learn from before self-play."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

import numpy as np

from bonspiel.agents import AgentSpec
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
from bonspiel.envs.kernels import Threads, check_interrupt
from bonspiel.recipes.run.trainer import RecipeProfile
from bonspiel.recipes.selfplay.rounds import Samples

_GAMES_IN_STEP = 64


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
    samples, judge = [], Batch(game)
    for states, actions in ((each.states, each.actions) for each in replays):
        judge.states = states  # the game may have been played with other minor options
        if len(actions) and states[-1, ENDING] > Ending.FORFEIT and judge.legal(np.arange(len(actions)), actions).all():
            samples.append(_samples(game, states[:-1], actions, np.tile(states[-1], (len(actions), 1))))
    return samples


def taught_samples(game: BoardGame, teacher: AgentSpec, starts: Array, seed: int, workers: int) -> list[Array]:
    """Those of the teacher's games against itself, one from each start. A forfeited game gives none."""

    def play(first: int) -> Samples:
        games, plies = Batch(game, len(own := starts[first : first + _GAMES_IN_STEP]), trails=True), []
        games.seed(seed + first)
        games.restart(games.rows, Start(own))
        while len(rows := games.unfinished()):
            check_interrupt()
            plies.append((rows, games.states[rows], actions := agent.act(games, rows)))
            games.play(rows, actions, by_caller=False)
        rows, states, actions = map(np.concatenate, zip(*plies, strict=True))
        kept = games.states[rows, ENDING] > Ending.FORFEIT
        return _samples(game, states[kept], actions[kept], games.states[rows[kept]])

    with opened_agents(game, [teacher]) as (agent,), closing(Threads(workers if agent.threadsafe else 1)) as threads:
        return joined(threads.map(play, range(0, len(starts), _GAMES_IN_STEP)))


def _samples(game: BoardGame, states: Array, actions: Array, final_states: Array) -> Samples:
    """The move is the policy, and the result is the value."""
    values = (final_states[:, RESULT] * sign_of(states[:, MOVER])).astype(np.float32)
    return Samples(states, np.eye(game.action_count(), dtype=np.float16)[actions], values, final_states)
