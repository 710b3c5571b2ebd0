"""An agent behind its game's tournament protocol."""

import sys
from collections.abc import Iterator
from typing import TextIO

from bonspiel.agents.registry import AgentSpec
from bonspiel.arena.gomocup_server import GomocupServer
from bonspiel.arena.gtp_server import GtpServer
from bonspiel.arena.matches import opened_agents
from bonspiel.envs.errors import InputError
from bonspiel.envs.gomoku.rules import Gomoku
from bonspiel.envs.registry import GameSpec, game_spec, make_game
from bonspiel.envs.reversi.rules import Reversi


def serve(
    game: GameSpec,
    agent: AgentSpec,
    *,
    seed: int | None = None,
    commands: TextIO | None = None,
    replies: TextIO | None = None,
) -> None:
    """Answer GTP (Reversi) or Gomocup commands, by default on standard input and output, until told to stop."""
    game, commands, replies = make_game(game), commands or sys.stdin, replies or sys.stdout

    def send(answers: Iterator[str]) -> None:
        for answer in answers:
            print(answer, end="", file=replies, flush=True)

    if isinstance(game, Reversi):
        with opened_agents(game, [agent]) as (player,):
            send(GtpServer(game, player, seed).answers(commands))
    elif isinstance(game, Gomoku) and game.connect == 5:
        send(GomocupServer(game, agent, seed).answers(commands))
    else:
        raise InputError(f"{game_spec(game)} has no tournament protocol; reversi and gomoku (five in a row) do")
