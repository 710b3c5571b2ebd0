"""How a served agent shares out the time that a protocol gives it."""

from bonspiel.agents import Agent

_SHARE_OF_THE_CLOCK = 0.7


def limit_next_move(agent: Agent, seconds_left: float, moves_left: int) -> None:
    agent.core().limit_time(_SHARE_OF_THE_CLOCK * max(seconds_left, 0) / max(moves_left, 1))
