"""Curling by three rules. A yardstick: its play stays as it is."""

from bonspiel.agents import Agent
from bonspiel.envs.core import MOVER, Batch
from bonspiel.envs.curling.aiming import aim_at_stop, aim_through, allowing_for_ice
from bonspiel.envs.curling.doubles import FIRST_TAKE_OUT, PLACEMENTS
from bonspiel.envs.curling.entries import SHEET, SHOT, lead_of
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.sheet import STONES, shot_stone
from bonspiel.envs.kernels import Array, jit, kernel, matrix_at

GUARD_DISTANCE = 2.0
_HOUSE = PLACEMENTS["house"]
_POWER_PLAY = PLACEMENTS["power play right"]


class RulesAgent(Agent):
    """Hit the other side's shot stone at full weight, guard your own from 2 m, or else draw to the tee."""

    game: Curling
    game_class = Curling
    deterministic = True

    def act(self, games: Batch, rows: Array) -> Array:
        actions = games.new_actions(len(rows))
        _choose(self.game, games.states, rows, actions)
        return actions


@kernel
def _choose(game: Curling, states: Array, rows: Array, actions: Array) -> None:
    for index in range(len(rows)):
        choose_by_rules(game, states[rows[index]], actions[index])


@jit
def choose_by_rules(game: Curling, state: Array, action: Array) -> None:
    if game.is_placing(state):
        is_behind = lead_of(state, int(state[MOVER])) < 0
        action[0], action[1], action[2] = _POWER_PLAY if is_behind else _HOUSE
        return
    physics = game.ice_in(state)
    stones = matrix_at(state, SHEET, STONES, 2)
    stone, _ = shot_stone(physics, stones, 0, 1)
    is_theirs = stone % 2 != state[SHOT] % 2
    if is_theirs and game.doubles and state[SHOT] < FIRST_TAKE_OUT:  # a hit would be a foul
        stone = -1
    target = complex(stones[stone, 0], stones[stone, 1]) if stone >= 0 else 0j
    spin = -1.0 if target.real > 0 else 1.0  # curling outwards keeps the path off the side lines
    if stone >= 0 and is_theirs:
        across, along = aim_through(physics, target, spin, 1.0)
    else:
        across, along = aim_at_stop(physics, target - 1j * GUARD_DISTANCE * (stone >= 0))
    action[0], action[1] = allowing_for_ice(physics, across, min(along, 1.0), spin)
    action[2] = spin
