"""A player that may be slow, fail or answer wrongly, such as a language model, as an agent."""

import contextlib
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bonspiel.agents.agent import Agent, AgentFactory, function_name
from bonspiel.envs.core import Array, Batch, Choice, Game, InputError, Option, Range, State, checked_actions
from bonspiel.envs.core.batch import IllegalReply
from bonspiel.envs.core.words import LONGEST_REPLY, RETRIES, legal_action, prompt_for, read_move
from bonspiel.envs.kernels import Threads, check_interrupt

_TIMEOUT = Option("timeout", float, 60.0, Range(0.001, 86_400))
_CONCURRENCY = Option("concurrency", int, 1, Range(1, 1024))
_ON_ILLEGAL = Option("on_illegal", int, 0, Choice("retry", "forfeit"))
_SECONDS_BETWEEN_CHECKS = 0.1

_Ask = Callable[[State, list[str]], Any]
"""From a position, and the reasons for which earlier replies in it were refused, to text or an action."""


class PlayerFailedError(InputError):
    """A player's own code raised an error or ran out of time, at every try. That is never scored as a loss."""


class _Limits(NamedTuple):
    timeout: float | None
    retries_after_failure: int
    retries_after_illegal_reply: int
    concurrency: int


def from_state(
    choose: Callable[[State], Any],
    *,
    timeout: float | None = None,
    retries: int = 2,
    concurrency: int = 1,
    on_illegal: str = "retry",
    name: str | None = None,
) -> AgentFactory:
    """An agent from `choose(state)`, which gives an action or a move in notation. The rest is as for `from_text`."""
    return _factory(choose, _ask_with_state, name, _checked_limits(timeout, retries, concurrency, on_illegal))


def from_text(
    reply: Callable[[str], str],
    *,
    timeout: float | None = 60,
    retries: int = 2,
    concurrency: int = 1,
    on_illegal: str = "retry",
    name: str | None = None,
) -> AgentFactory:
    """An agent from `reply(prompt)`, which gives text that names a move.

    A call that raises an error or outlasts `timeout` seconds is made again, up to `retries` times a move. So is one
    that names no legal move, unless `on_illegal` is `"forfeit"`. Up to `concurrency` calls run at once, in threads.
    """
    return _factory(reply, _ask_with_text, name, _checked_limits(timeout, retries, concurrency, on_illegal))


def _checked_limits(timeout: float | None, retries: int, concurrency: int, on_illegal: str) -> _Limits:
    retries = RETRIES.parse(retries)
    forfeits_at_once = _ON_ILLEGAL.parse(on_illegal)
    return _Limits(
        timeout=None if timeout is None else _TIMEOUT.parse(timeout),
        retries_after_failure=retries,
        retries_after_illegal_reply=0 if forfeits_at_once else retries,
        concurrency=_CONCURRENCY.parse(concurrency),
    )


def _factory(function: Any, ask: Callable[..., Any], name: str | None, limits: _Limits) -> AgentFactory:
    if not callable(function):
        raise InputError(f"a player is a function, not {function!r:.80}")
    return AgentFactory(name or function_name(function), partial(AskedAgent, ask=partial(ask, function), limits=limits))


def _ask_with_state(choose: Callable[[State], Any], state: State, _refusals: list[str]) -> Any:
    answer = choose(state.clone())
    if isinstance(answer, str):
        return answer
    if state.num_distinct_actions() and isinstance(answer, int | np.integer):
        return int(answer)
    # Anything that is not even of an action's type is a fault in the code, and no move at all.
    return checked_actions(state.game.action_space(), answer, ()).tolist()


def _ask_with_text(reply: Callable[[str], str], state: State, refusals: list[str]) -> str:
    text = reply(prompt_for(state, refusals))
    if not isinstance(text, str):
        raise TypeError(f"a reply is text, not {text!r:.80}")
    return text


class AskedAgent(Agent):
    """It notes each illegal reply on its game's trail, and resigns once those have used up its retries."""

    game_class = Game
    threadsafe = False
    plays_one_game = True
    is_slow = True

    def __init__(self, game: Game, ask: _Ask, limits: _Limits) -> None:
        super().__init__(game)
        self.ask = ask
        self.limits = limits
        self.calls_at_once = limits.concurrency

    def may_read_trail(self) -> bool:
        return True

    def act(self, games: Batch, rows: Array) -> Array:
        actions = games.new_actions(len(rows))
        threads = Threads(max(min(self.calls_at_once, len(rows)), 1))
        with contextlib.closing(threads), threads.started(partial(self._move, games), rows.tolist()) as moves:
            for index, action in enumerate(moves):
                actions[index] = action
        return actions

    def _move(self, games: Batch, row: int) -> Any:
        state = State.of(games, row)
        refusals: list[str] = []
        while len(refusals) <= self.limits.retries_after_illegal_reply:
            answer = self._answer(state, refusals)
            try:
                return read_move(state, answer) if isinstance(answer, str) else legal_action(state, answer)
            except InputError as error:
                refusals.append(str(error))
            if games.trails:
                raw_text = str(answer)[:LONGEST_REPLY]
                noted = IllegalReply(state.move_number(), state.current_player(), raw_text, refusals[-1])
                games.trails[row].illegal_replies += (noted,)
        return self.resignation()

    def _answer(self, state: State, refusals: list[str]) -> Any:
        """Failures have retries of their own, so that none can bring a forfeit nearer."""
        for _ in range(1 + self.limits.retries_after_failure):
            check_interrupt()
            call = _called(partial(self.ask, state, list(refusals)), self.limits.timeout)
            if not call.done():
                failure: BaseException = TimeoutError(f"no answer within {self.limits.timeout:g} s")
            elif isinstance(error := call.exception(), Exception):
                failure = error
            else:
                return call.result()
        raise PlayerFailedError(f"{self.name} failed: {type(failure).__name__}: {failure!s:.200}") from failure


def _called(function: Callable[[], Any], timeout: float | None) -> Future[Any]:
    """The call, once it has ended or its time is up. Python cannot stop a thread, so a late one is left to itself."""
    call: Future[Any] = Future()

    def run() -> None:
        try:
            call.set_result(function())
        except BaseException as error:
            call.set_exception(error)

    if timeout is None:
        run()
        return call
    threading.Thread(target=run, daemon=True).start()
    deadline = time.monotonic() + timeout
    while not call.done() and (seconds_left := deadline - time.monotonic()) > 0:
        check_interrupt()
        wait([call], min(seconds_left, _SECONDS_BETWEEN_CHECKS))
    return call
