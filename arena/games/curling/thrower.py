"""An agent in a tournament's game, where a server keeps the score and simulates the shots."""

from typing import Any

from bonspiel.agents import Agent, AgentSpec, make_agent
from bonspiel.arena.clocks import share_of_clock
from bonspiel.envs.core import Array, Batch, parse_start
from bonspiel.envs.curling.entries import END, SHOT
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.positions import reported_stones
from bonspiel.envs.curling.sheet import PHYSICS, STONES
from bonspiel.envs.curling.shots import launch_of


def _agent_for(spec: AgentSpec, game: Curling) -> Agent:
    """A protocol may go on to an extra end. An agent that is already built plays that as it comes."""
    if isinstance(spec, Agent) and isinstance(spec.game, Curling):
        game = game._replace(extra_ends=spec.game.extra_ends)
    return make_agent(spec, game)


class Thrower:
    """An agent for the game that a server announces. It first moves in private, to compile off the clock."""

    def __init__(self, game: Curling, spec: AgentSpec, seed: int | None) -> None:
        self.game = game
        self.agent = _agent_for(spec, game)
        self.games = Batch(game)
        self.games.seed(seed)
        for shot in range(game.first_turn(), game.first_throw() + 1):
            self.move([None] * STONES, seconds=1.0, shot=shot)

    def move(self, stones: Any, seconds: float, **position: Any) -> Array | None:
        """The agent's action, or None if it resigns. `seconds` are those left on its clock."""
        game = self.game
        games = self.games
        position["stones"] = reported_stones(game, stones)
        games.restart(games.rows, parse_start(game, {"position": position}))
        end, shot = games.states[0, [END, SHOT]].astype(int).tolist()
        later_ends = max(game.ends - end - 1, 0)
        own_moves = (later_ends * (STONES - game.first_turn()) + STONES - shot + 1) // 2
        actions = self.agent.within(share_of_clock(seconds, own_moves)).act(games, games.rows)
        return actions[0] if games.legal(games.rows, actions)[0] else None

    def throw(self, stones: Any, seconds: float, **position: Any) -> tuple[float, float, int] | None:
        """The same move as `vx`, `vy` and `spin`."""
        action = self.move(stones, seconds, **position)
        return None if action is None else launch_of(action, list(PHYSICS)[self.game.physics])
