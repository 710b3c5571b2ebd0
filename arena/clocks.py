"""How a served agent gets ready, and shares out the time that a protocol gives it."""

from bonspiel.agents import Agent, Limits
from bonspiel.envs.core import Batch, replayed

_SHARE_OF_THE_CLOCK = 0.7
"""The rest is a margin for the manager's own delays, and for a search that stops late."""


def get_ready(agent: Agent) -> None:
    """Compile all that a board game's server and its agent will need, before any clock runs."""
    agent.prepare()
    game = agent.game
    games = Batch(game)
    games.restart(games.rows)
    for listed in (game.format_move, int):
        games.play_listed(0, [listed(games.masks(games.rows)[0].argmax())])
    actions = games.masks(games.rows).argmax(axis=1)
    games.legal(games.rows, actions)
    games.play(games.rows, actions)
    replayed(game, game.format_position(games.states[0]))


def share_of_clock(seconds_left: float, moves_left: int) -> Limits:
    """The limits of the next move."""
    even_share = max(seconds_left, 0) / max(moves_left, 1)
    return Limits(ms=1000 * _SHARE_OF_THE_CLOCK * even_share)
