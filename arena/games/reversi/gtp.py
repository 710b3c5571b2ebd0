"""Any Reversi agent as a GTP engine."""

import re
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version

from bonspiel.agents import Agent
from bonspiel.agents.games.reversi.gtp import COLOURS
from bonspiel.envs.core import ENDING, MOVER, Batch, InputError
from bonspiel.envs.reversi.rules import PLACEMENTS, Reversi


class GtpServer:
    """A forced pass may be played or left out, since controllers differ."""

    def __init__(self, game: Reversi, agent: Agent, seed: int | None) -> None:
        self.game, self.agent, self.games = game, agent, Batch(game, trails=True)
        self.games.seed(seed)
        self.state = self.games.states[0]
        self.undo_marks: list[int] = []
        self.commands: dict[str, Callable[..., str | None]] = {
            "protocol_version": lambda: "2",
            "name": lambda: "Bonspiel",
            "version": lambda: version("bonspiel"),
            "known_command": lambda name: str(name in self.commands).lower(),
            "list_commands": lambda: "\n".join(self.commands),
            "quit": lambda: None,
            "boardsize": self.boardsize,
            "clear_board": self.clear_board,
            "komi": lambda _: None,
            "play": self.play,
            "genmove": self.genmove,
            "undo": self.undo,
            "showboard": lambda: "\n" + game.describe(self.state),
            "final_score": self.final_score,
        }

    def answers(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            words = line.partition("#")[0].lower().split()
            if not words:
                continue
            number = words.pop(0) if re.fullmatch("[0-9]+", words[0]) else ""
            try:
                yield f"={number} {self._run(words) or ''}".rstrip() + "\n\n"
            except InputError as error:
                yield f"?{number} {error}\n\n"
            if words == ["quit"]:
                return

    def _run(self, words: list[str]) -> str | None:
        if not words or words[0] not in self.commands:
            raise InputError("unknown command")
        wanted = {"play": 2, "known_command": 1, "boardsize": 1, "komi": 1, "genmove": 1}.get(words[0], 0)
        if len(words) != wanted + 1:
            raise InputError("syntax error")
        return self.commands[words[0]](*words[1:])

    def boardsize(self, size: str) -> None:
        if size != str(self.game.size):
            raise InputError("unacceptable size")
        self.clear_board()

    def clear_board(self) -> None:
        self.games.restart(self.games.rows)
        self.undo_marks.clear()

    def play(self, colour: str, move: str) -> None:
        player = _player(colour)
        if move == "pass" and self.state[ENDING]:
            return
        if not self._may_move(player) or (
            player == self.state[MOVER] and not self.state[PLACEMENTS] and move != "pass"
        ):
            raise InputError("illegal move")
        moves = list(self.games.trails[0].moves)
        try:
            self.games.play_listed(0, ["pass"] * int(player != self.state[MOVER]) + [move])
        except InputError:
            self._replay(moves)
            raise InputError("illegal move") from None
        self.undo_marks.append(len(moves))

    def genmove(self, colour: str) -> str:
        player = _player(colour)
        if self.state[ENDING]:
            return "pass"
        if not self._may_move(player):
            raise InputError(f"it is {COLOURS[1 - player]}'s turn")
        mark = len(self.games.trails[0].moves)
        if player != self.state[MOVER]:
            self.games.play_listed(0, ["pass"])
        actions = self.agent.act(self.games, self.games.rows)
        if not self.games.legal(self.games.rows, actions)[0]:
            return "resign"
        self.games.play(self.games.rows, actions)
        self.undo_marks.append(mark)
        return self.game.format_move(actions[0])

    def undo(self) -> None:
        if not self.undo_marks:
            raise InputError("cannot undo")
        self._replay(self.games.trails[0].moves[: self.undo_marks.pop()])

    def final_score(self) -> str:
        if (margin := self.game.black_margin(self.state)) is None:
            raise InputError("cannot score")
        return f"{'B' if margin > 0 else 'W'}+{abs(margin)}" if margin else "0"

    def _may_move(self, player: int) -> bool:
        return not self.state[ENDING] and (player == self.state[MOVER] or not self.state[PLACEMENTS])

    def _replay(self, moves: list[int]) -> None:
        self.games.restart(self.games.rows)
        self.games.play_listed(0, moves)


def _player(colour: str) -> int:
    for player, name in enumerate(COLOURS):
        if colour in (name, name[0]):
            return player
    raise InputError("syntax error")
