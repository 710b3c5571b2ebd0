"""Recorded games to learn from before self-play."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from bonspiel.arena import Replay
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
    game_spec,
    sign_of,
)
from bonspiel.envs.core.specs import shown_options
from bonspiel.recipes.run.trainer import RecipeProfile
from bonspiel.recipes.selfplay.rounds import Samples


def replays_for(game: Game, files: Iterable[str]) -> Iterator[Replay]:
    minor = RecipeProfile.of(game).minor_options

    def essentials(each: Game) -> tuple[type, dict[str, str]]:
        return type(each), {name: value for name, value in shown_options(each).items() if name not in minor}

    for file in files:
        for number, each in numbered_replays(file, game):
            if essentials(each.game) != essentials(game):
                raise InputError(
                    f"{file}, game {number}, is of {each.record.game}, and this run trains {game_spec(game)}"
                )
            yield each


def joined(samples: Sequence[Sequence[Array]]) -> list[Array]:
    if not samples:
        raise InputError("the files of warm_start hold no finished game")
    return [np.concatenate(parts) for parts in zip(*samples, strict=True)]


def board_samples(game: BoardGame, replays: Iterable[Replay]) -> list[Samples]:
    """Each move of each game that was played out legally: the move as the policy, and the result as the value."""
    samples, judge = [], Batch(game)
    for states, actions in ((each.states, each.actions) for each in replays):
        judge.states = states  # the game may have been played with other minor options
        if len(actions) and states[-1, ENDING] > Ending.FORFEIT and judge.legal(np.arange(len(actions)), actions).all():
            policies = np.eye(game.action_count(), dtype=np.float16)[actions]
            values = (states[-1, RESULT] * sign_of(states[:-1, MOVER])).astype(np.float32)
            samples.append(Samples(states[:-1], policies, values, np.tile(states[-1], (len(actions), 1))))
    return samples
