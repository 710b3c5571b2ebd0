"""Reviewing whole games, with their positions shared among the cores."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from bonspiel.agents import AgentSpec
from bonspiel.agents.profile import has_solver, quick_solver
from bonspiel.agents.search.solver import EndingSolver, Solver
from bonspiel.agents.torch_threads import one_torch_thread, single_core_threads
from bonspiel.arena.analysis import usual_analyst
from bonspiel.arena.matches import opened_agents
from bonspiel.arena.profile import ArenaProfile
from bonspiel.arena.records.files import OnBadGame, games_by_number, numbered_game
from bonspiel.arena.records.names import shareable_name
from bonspiel.arena.records.record import Record, Replay
from bonspiel.arena.reviews.judging import Judge, Judgement
from bonspiel.arena.reviews.result import PlayerSummary, Review, ReviewedMove, unit_of
from bonspiel.envs.core import ENDING, MOVER, BoardGame, Game, GameSpec, InputError, usable_cores
from bonspiel.envs.kernels import check_interrupt

_WITHOUT_AN_EXPERT = "mcts:playouts=5000"
"""Unlike the usual analyst of such a game, it gives chances of winning."""
_MISTAKE_IN_WIN_PROBABILITY = 0.1
_DIGITS = 4


def review(
    source: str | Path | Record | Iterable[Record],
    game: GameSpec | None = None,
    *,
    number: int | None = None,
    agent: AgentSpec | None = None,
    on_bad_game: OnBadGame | None = None,
) -> Iterator[Review]:
    """A review of each game of a file, or of some records, as soon as it is made.

    `game` and `on_bad_game` are as in `replay`, and `number` picks one game of a file, counting from 1. With no agent
    named, the game's strongest analyst judges the moves, and its solver wherever that is quick.
    """
    if isinstance(source, str | os.PathLike):
        return reviews_of(chosen_games(source, game, number, on_bad_game), agent)
    if number is not None:
        raise InputError("number picks a game of a file; of records, give only those that are to be reviewed")
    records = [source] if isinstance(source, Record) else source
    return reviews_of(enumerate((record.replay() for record in records), 1), agent)


def chosen_games(
    path: str | Path, game: GameSpec | None, number: int | None, on_bad_game: OnBadGame | None
) -> Iterable[tuple[int, Replay]]:
    if number is None:
        return games_by_number(path, game, on_bad_game)
    return [(number, numbered_game(path, game, number))]


def reviews_of(games: Iterable[tuple[int, Replay]], agent: AgentSpec | None = None) -> Iterator[Review]:
    """Each game comes with its number."""
    with contextlib.ExitStack() as stack:
        judges: dict[Game, Judge] = {}
        for number, played in games:
            if played.game not in judges:
                judges[played.game] = stack.enter_context(_opened_judge(played.game, agent))
            yield _review_of(played, judges[played.game], number)


def review_last_move(played: Replay) -> ReviewedMove:
    """As a review of the whole game would give it."""
    ply = len(played.actions) - 1
    with _opened_judge(played.game, None) as judge:
        return _reviewed_move(played, judge, _judgements(played, judge, first_ply=ply), ply)


@contextlib.contextmanager
def _opened_judge(game: Game, agent: AgentSpec | None) -> Iterator[Judge]:
    usual = usual_analyst(ArenaProfile.of(game), _WITHOUT_AN_EXPERT)
    with opened_agents(game, [usual if agent is None else agent]) as (analyst,):
        yield Judge(analyst, _solver_beside(usual, game) if agent is None else None)


def _solver_beside(analyst: str, game: Game) -> Solver | None:
    """An expert proves what it can by itself, but playouts misjudge even the endings that are easy to solve."""
    if has_solver(game):
        return quick_solver(game)
    if analyst == _WITHOUT_AN_EXPERT and isinstance(game, BoardGame) and EndingSolver.plays(game):
        return EndingSolver(game)
    return None


def _review_of(played: Replay, judge: Judge, number: int) -> Review:
    shown = played._replace(record=played.record.shareable())
    if played.record.ending == "forfeit":  # no move of the record is to blame for that
        played = replace(played.record, ending=None).replay()
    judgements = _judgements(played, judge)
    moves = [_reviewed_move(played, judge, judgements, ply) for ply in range(len(played.actions))]
    players = _summary_of(shown, moves, 0), _summary_of(shown, moves, 1)
    return Review(shown, number, shareable_name(judge.name_for(played)), unit_of(played.game), moves, players)


def _has_throws(game: Game) -> bool:
    """Whether a move may come out otherwise than it was meant."""
    return not isinstance(game, BoardGame)


def _judgements(played: Replay, judge: Judge, first_ply: int = 0) -> dict[int, Judgement]:
    """By ply. A throw is judged by the position that it leaves, so an unfinished game needs its last one too."""
    needs_last = _has_throws(played.game) and len(played.actions) and not played.states[-1, ENDING]
    plies = range(first_ply, len(played.actions) + bool(needs_last))
    judgements = {}
    threads = single_core_threads(usable_cores() if judge.agent.threadsafe else 1)
    with one_torch_thread(), contextlib.closing(threads), threads.started(partial(judge.judge, played), plies) as found:
        for ply, judgement in zip(plies, found, strict=True):
            check_interrupt()
            judgements[ply] = judgement
    return judgements


def _reviewed_move(played: Replay, judge: Judge, judgements: dict[int, Judgement], ply: int) -> ReviewedMove:
    game = played.game
    state = played.states[ply]
    mover = int(state[MOVER])
    judgement = judgements[ply]
    value = _rounded(judgement.of_best.amount)
    expected = _rounded(judgement.of_played.amount)
    outcome = _rounded(_value_after(played, judge, judgements, ply)) if _has_throws(game) else expected
    exact = judgement.of_best.is_exact and judgement.of_played.is_exact
    best = np.asarray(judgement.best) if _has_throws(game) else judgement.best
    return ReviewedMove(
        move=played.record.moves[ply],
        mover=mover,
        best=game.format_move(best),
        loss=_rounded(value - outcome),
        exact=exact,
        value=value,
        line=list(map(game.format_move, judgement.line)),
        mistake=ply >= played.record.opening and _is_mistake(game, value, min(expected, outcome), exact),
        words=game.describe_move(state, played.actions[ply]),
        best_words=game.describe_move(state, best),
        call=_rounded(value - expected) if _has_throws(game) else None,
        throw=_rounded(expected - outcome) if _has_throws(game) else None,
    )


def _value_after(played: Replay, judge: Judge, judgements: dict[int, Judgement], ply: int) -> float:
    """The mover's win probability once its stone is at rest. The next move starts from just this figure."""
    mover = int(played.states[ply, MOVER])
    after = played.states[ply + 1]
    if after[ENDING]:
        return judge.result_for(mover, after).amount
    value = _rounded(judgements[ply + 1].of_best.amount)
    return value if after[MOVER] == mover else 1 - value


def _is_mistake(game: Game, before: float, after: float, exact: bool) -> bool:
    """However small a margin it loses, a move that changes the result is one."""
    profile = ArenaProfile.of(game)
    if not profile.margin_unit:
        return _rounded(before - after) >= _MISTAKE_IN_WIN_PROBABILITY
    return _rounded(before - after) >= profile.margin_of_a_mistake or bool(exact and np.sign(before) != np.sign(after))


def _summary_of(played: Replay, moves: list[ReviewedMove], player: int) -> PlayerSummary:
    passing = played.game.pass_action()
    chosen = [ply for ply, action in enumerate(played.actions.tolist()) if action != passing]
    own = {ply + 1: moves[ply] for ply in chosen if ply >= played.record.opening and moves[ply].mover == player}
    loss = sum(move.loss for move in own.values())
    losing = [number for number, move in own.items() if move.loss > 0]
    call = sum(move.call or 0 for move in own.values())
    return PlayerSummary(
        name=played.record.players[player],
        side=played.game.side_names[player],
        moves=len(own),
        best_moves=sum(not move.line for move in own.values()),
        mistakes=sum(move.mistake for move in own.values()),
        loss=_rounded(loss),
        mean_loss=_rounded(loss / max(len(own), 1)),
        worst=max(losing, key=lambda number: own[number].loss, default=None),
        call=_rounded(call) if _has_throws(played.game) else None,
        throw=_rounded(loss - call) if _has_throws(played.game) else None,
    )


def _rounded(amount: float) -> float:
    return round(float(amount), _DIGITS) + 0.0  # adding zero turns -0.0 into 0.0
