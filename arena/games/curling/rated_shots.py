"""What an analysis of curling lists: the best few different shots and those that were asked about, in words."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bonspiel.agents import Analysis
from bonspiel.agents.games.curling.appraisal import appraise
from bonspiel.agents.games.curling.evaluator import ShotEvaluator
from bonspiel.arena.profile import RatedMove
from bonspiel.envs.core import Array, Batch, checked_actions, parse_json
from bonspiel.envs.curling.calls import action_of_words, call_of, words_for
from bonspiel.envs.curling.game import Curling

_MOST_OTHERS = 3
_SAME_PLACE = 0.5
"""Two shots of one turn and purpose are the same if their places are within this many metres."""


def rated_shots(evaluator: ShotEvaluator, games: Batch, found: Analysis, asked: Mapping[str, Any]) -> list[RatedMove]:
    """All are thrown with the same errors, so that their differences are surer than their intervals suggest."""
    game = evaluator.game
    state = games.states[0]

    def rated(label: str, action: Array) -> RatedMove:
        worth = appraise(evaluator, state, action, games.choice[0])
        return RatedMove(
            label=label,
            move=game.format_move(action),
            words=words_for(game, state, action),
            win_probability=worth.win_probability,
            interval=worth.interval,
            scores=worth.scores.tolist(),
            parts={} if game.is_placing(state) else call_of(game, state, action)._asdict(),
        )

    own = [rated(label, _action_of(game, state, move)) for label, move in asked.items()]
    best, *others = _different(game, state, [found.best, *found.runners_up])[: 1 + _MOST_OTHERS]
    runners_up = sorted((rated("other", action) for action in others), key=lambda each: -each.win_probability)
    return [rated("best", best), *runners_up, *own]


def _action_of(game: Curling, state: Array, move: Any) -> Array:
    """A move is three numbers, their JSON, or words."""
    if isinstance(move, str) and not move.lstrip().startswith("["):
        return action_of_words(game, state, move)
    return checked_actions(game.action_space(), parse_json(move) if isinstance(move, str) else move, ())


def _different(game: Curling, state: Array, actions: list[Array]) -> list[Array]:
    if game.is_placing(state):
        return actions
    kept: dict[int, Any] = {}
    for number, call in enumerate(call_of(game, state, action) for action in actions):
        alike = (each for each in kept.values() if (each.turn, each.purpose) == (call.turn, call.purpose))
        if all(np.hypot(*np.subtract(each.place or 0, call.place or (0, 0))) > _SAME_PLACE for each in alike):
            kept[number] = call
    return [actions[number] for number in kept]
