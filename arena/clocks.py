"""How a served agent gets ready, and shares out the time that a protocol gives it."""

from bonspiel.agents import Agent
from bonspiel.envs.core import Batch, replayed

_SHARE_OF_THE_CLOCK = 0.7


def get_ready(agent: Agent) -> None:
    """Compile all that a board game's server and its agent will need, before any clock runs."""
    agent.prepare()
    games = Batch(game := agent.game)
    games.restart(games.rows)
    for listed in (game.format_move, int):
        games.play_listed(0, [listed(games.masks(games.rows)[0].argmax())])
    games.legal(games.rows, actions := games.masks(games.rows).argmax(axis=1))
    games.play(games.rows, actions)
    replayed(game, game.format_position(games.states[0]))


def limit_next_move(agent: Agent, seconds_left: float, moves_left: int) -> None:
    agent.core().limit_time(_SHARE_OF_THE_CLOCK * max(seconds_left, 0) / max(moves_left, 1))
