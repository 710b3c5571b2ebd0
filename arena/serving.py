"""An agent behind its game's tournament protocol."""

import io
import sys
from collections.abc import Iterable, Iterator
from typing import TextIO

from bonspiel.agents import AgentSpec
from bonspiel.agents.external.engine import messages_from
from bonspiel.arena.listener import Listener
from bonspiel.arena.profile import ArenaProfile
from bonspiel.envs.core import GameSpec, make_game


def serve(
    game: GameSpec,
    agent: AgentSpec,
    *,
    seed: int | None = None,
    commands: Iterable[str] | None = None,
    replies: TextIO | None = None,
    connect: str | None = None,
) -> None:
    """Answer the commands of the game's tournament protocol, by default on standard input and output.

    With `connect`, an address, play one game on that server instead, and print its result.
    """
    profile = ArenaProfile.of(make_game(game))
    if connect is not None:
        if result := profile.connect(agent, seed, connect):
            print(result, file=replies or sys.stdout)
        return
    if commands is None:
        commands = Listener(_standard_input())
    for answer in profile.answers(agent, seed, commands):
        print(answer, end="", file=replies or sys.stdout, flush=True)


def _standard_input() -> Iterator[str]:
    # Without a buffer, since Python cannot exit while another thread is waiting inside one.
    unbuffered = io.FileIO(sys.stdin.fileno(), closefd=False)
    for message in messages_from(unbuffered):
        yield message.decode(errors="replace")
