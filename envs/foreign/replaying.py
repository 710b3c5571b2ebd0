"""From a list of moves to the Python object for that position, which has the methods of OpenSpiel's `State`."""

import functools
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bonspiel.envs.core import Array, InputError

CHANCE = -1
"""The player at a chance node, as OpenSpiel numbers it."""
FINISHED = -4

_KEPT_OBJECTS = 4096
_KEPT_FACTS = 2**15
_PLIES_TO_LOOK_BACK = 8

Line = tuple[int, ...]
"""The moves from the start, and among them the outcomes of chance."""


class Facts(NamedTuple):
    player: int
    """0 or 1, `CHANCE` or `FINISHED`."""
    actions: tuple[int, ...]
    """The legal moves in rising order, or the outcomes of chance."""
    chances: tuple[float, ...] = ()
    result: int = 0
    """For player 0."""


def facts_of(position: Any) -> Facts:
    if position.is_terminal():
        returns = position.returns()
        if len(returns) != 2:
            raise InputError(f"a game has two players, and this one has {len(returns)}")
        return Facts(FINISHED, (), result=int(np.sign(returns[0] - returns[1])))
    is_chance = hasattr(position, "is_chance_node") and position.is_chance_node()
    player = CHANCE if is_chance else int(position.current_player())
    if player == CHANCE:
        outcomes, chances = zip(*position.chance_outcomes(), strict=True)
        return Facts(CHANCE, tuple(map(int, outcomes)), chances)
    if player not in (0, 1):
        raise InputError(f"the players 0 and 1 must take turns, and current_player() gave {player}")
    actions = tuple(sorted(map(int, position.legal_actions())))
    if not actions:
        raise InputError("an unfinished game has no legal move: finish it, or add a pass")
    return Facts(player, actions)


class Replayer:
    """It keeps the latest objects, and plays on from the nearest one. An object that cannot be cloned is used up."""

    def __init__(self, new_state: Callable[[], Any]) -> None:
        self._new_state = new_state
        self._objects: OrderedDict[Line, Any] = OrderedDict()
        self._lock = threading.Lock()
        self.facts = functools.lru_cache(_KEPT_FACTS)(functools.partial(self._ask, facts_of))

    def observation(self, line: Line, player: int) -> Array:
        return self._ask(lambda position: np.array(position.observation_tensor(player), np.float32), line)

    def text(self, line: Line) -> str:
        return self._ask(lambda position: "" if type(position).__str__ is object.__str__ else str(position), line)

    def move_text(self, line: Line, action: int) -> str:
        def named(position: Any) -> str:
            has_names = hasattr(position, "action_to_string")
            return str(position.action_to_string(position.current_player(), action) if has_names else action)

        return self._ask(named, line)

    def _ask(self, question: Callable[[Any], Any], line: Line) -> Any:
        with self._lock:
            if line not in self._objects:
                self._objects[line] = self._play_up_to(line)
                if len(self._objects) > _KEPT_OBJECTS:
                    self._objects.popitem(last=False)
            self._objects.move_to_end(line)
            return question(self._objects[line])

    def _play_up_to(self, line: Line) -> Any:
        position, plies = self._nearest_before(line)
        for action in line[plies:]:
            position.apply_action(action)
        return position

    def _nearest_before(self, line: Line) -> tuple[Any, int]:
        """An object that may be changed, and the plies of the line that it has played."""
        for plies in reversed(range(len(line))[-_PLIES_TO_LOOK_BACK:]):
            earlier = self._objects.get(line[:plies])
            if earlier is not None:
                return earlier.clone() if hasattr(earlier, "clone") else self._objects.pop(line[:plies]), plies
        return self._new_state(), 0
