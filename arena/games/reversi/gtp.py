"""Any Reversi agent as a GTP engine."""

import inspect
import math
import re
import time
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version

from bonspiel.agents import Agent
from bonspiel.agents.games.reversi.gtp import COLOURS
from bonspiel.arena.clocks import share_of_clock
from bonspiel.envs.core import EMPTY, ENDING, MOVER, Batch, InputError
from bonspiel.envs.reversi.rules import PLACEMENTS, Reversi

_GAME = "Othello"


class _Clock:
    """One side's time, in Canadian byo-yomi. Between the controller's reports it counts down by itself."""

    def __init__(self, main: float, period: float, period_stones: int) -> None:
        self.seconds = math.inf if period and not period_stones else main
        self.stones = 0
        self.period = (period, period_stones)
        self.spend(0, stones=0)

    def spend(self, seconds: float, stones: int = 1) -> None:
        is_in_overtime = self.stones > 0
        self.seconds -= seconds
        self.stones = max(self.stones - stones, 0)
        if self.period[1] and not self.stones and (is_in_overtime or self.seconds <= 0):
            self.seconds, self.stones = self.period


class GtpServer:
    """A forced pass may be played or left out, since controllers differ."""

    def __init__(self, game: Reversi, agent: Agent, seed: int | None) -> None:
        self.game = game
        self.agent = agent.new_session()
        self.games = Batch(game, trails=True)
        self.games.seed(seed)
        self.state = self.games.states[0]
        self.undo_marks: list[int] = []
        self.time_settings("0", "1", "0")
        self.commands: dict[str, Callable[..., str | None]] = {
            "protocol_version": lambda: "2",
            "name": lambda: "Bonspiel",
            "version": lambda: version("bonspiel"),
            "known_command": lambda name: str(name in self.commands).lower(),
            "list_commands": lambda: "\n".join(self.commands),
            "quit": lambda: None,
            "list_games": lambda: _GAME,
            "set_game": self.set_game,
            "boardsize": self.boardsize,
            "clear_board": self.clear_board,
            "komi": lambda _: None,
            "play": self.play,
            "genmove": self.genmove,
            "reg_genmove": self.reg_genmove,
            "undo": self.undo,
            "time_settings": self.time_settings,
            "time_left": self.time_left,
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
        if len(words) != len(inspect.signature(self.commands[words[0]]).parameters) + 1:
            raise InputError("syntax error")
        return self.commands[words[0]](*words[1:])

    def set_game(self, name: str) -> None:
        if name not in (_GAME.lower(), "reversi"):
            raise InputError("unsupported game")

    def time_settings(self, main: str, period: str, stones: str) -> None:
        self.timing = _number(main), _number(period), int(_number(stones))
        self.clocks = [_Clock(*self.timing) for _ in COLOURS]

    def time_left(self, colour: str, seconds: str, stones: str) -> None:
        clock = self.clocks[_player(colour)]
        clock.seconds = _number(seconds)
        clock.stones = int(_number(stones))
        clock.spend(0, stones=0)

    def boardsize(self, size: str) -> None:
        if size != str(self.game.size):
            raise InputError("unacceptable size")
        self.clear_board()

    def clear_board(self) -> None:
        self.games.restart(self.games.rows)
        self.undo_marks.clear()
        self.clocks = [_Clock(*self.timing) for _ in COLOURS]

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
        started = time.monotonic()
        move = self._make_move(colour)
        self.clocks[_player(colour)].spend(time.monotonic() - started)
        return move

    def reg_genmove(self, colour: str) -> str:
        """The move that `genmove` would make."""
        moves = list(self.games.trails[0].moves)
        marks = list(self.undo_marks)
        choice = self.games.choice.copy()
        move = self._make_move(colour)
        self._replay(moves)
        self.undo_marks = marks
        self.games.choice = choice
        return move

    def _make_move(self, colour: str) -> str:
        player = _player(colour)
        if self.state[ENDING]:
            return "pass"
        if not self._may_move(player):
            raise InputError(f"it is {COLOURS[1 - player]}'s turn")
        mark = len(self.games.trails[0].moves)
        if player != self.state[MOVER]:
            self.games.play_listed(0, ["pass"])
        clock = self.clocks[player]
        own_moves = (self.game.cells(self.state).count(EMPTY) + 1) // 2
        limits = share_of_clock(clock.seconds, min(clock.stones or own_moves, own_moves))
        actions = self.agent.within(limits).act(self.games, self.games.rows)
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


def _number(word: str) -> float:
    if not re.fullmatch(r"-?[0-9]{1,10}(\.[0-9]*)?", word):
        raise InputError("syntax error")
    return max(float(word), 0)


def _player(colour: str) -> int:
    for player, name in enumerate(COLOURS):
        if colour in (name, name[0]):
            return player
    raise InputError("syntax error")
