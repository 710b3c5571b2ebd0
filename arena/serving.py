"""An agent behind its game's tournament protocol."""

import sys
from collections.abc import Iterable, Iterator
from typing import TextIO

from bonspiel.agents.engine import messages_from
from bonspiel.agents.registry import AgentSpec
from bonspiel.arena.curling_engines import DcpServer, play_on_server
from bonspiel.arena.gomocup_server import GomocupServer
from bonspiel.arena.gtp_server import GtpServer
from bonspiel.arena.matches import opened_agents
from bonspiel.envs.curling.rules import Curling
from bonspiel.envs.curling.sheet import DC1
from bonspiel.envs.errors import InputError
from bonspiel.envs.gomoku.rules import Gomoku
from bonspiel.envs.registry import GameSpec, game_spec, make_game
from bonspiel.envs.reversi.rules import Reversi


def serve(
    game: GameSpec,
    agent: AgentSpec,
    *,
    seed: int | None = None,
    commands: Iterable[str] | None = None,
    replies: TextIO | None = None,
    connect: str | None = None,
) -> None:
    """Answer GTP (Reversi), Gomocup or DCP (curling) commands, by default on standard input and output.

    With `connect`, a `HOST:PORT`, play one game on that Digital Curling 3 server instead.
    """
    game = make_game(game)
    if connect is not None:
        if not isinstance(game, Curling):
            raise InputError("only curling connects to a server")
        play_on_server(connect, agent, seed)
        return
    if commands is None:
        commands = (message.decode(errors="replace") for message in messages_from(sys.stdin.buffer))

    def send(answers: Iterator[str]) -> None:
        for answer in answers:
            print(answer, end="", file=replies or sys.stdout, flush=True)

    if isinstance(game, Reversi):
        with opened_agents(game, [agent]) as (player,):
            send(GtpServer(game, player, seed).answers(commands))
    elif isinstance(game, Gomoku) and game.connect == 5:
        send(GomocupServer(game, agent, seed).answers(commands))
    elif isinstance(game, Curling):
        if game.physics != DC1.number:
            raise InputError("fcv1 is played on a Digital Curling 3 server; give --connect HOST:PORT")
        send(DcpServer(game, agent, seed).answers(commands))
    else:
        raise InputError(
            f"{game_spec(game)} has no tournament protocol; reversi, gomoku (five in a row) and curling do"
        )
