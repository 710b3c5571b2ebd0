"""Reviews as the page shows them. Every figure is put into words here, as the command does it."""

from typing import Any

from bonspiel.arena import Replay
from bonspiel.arena.reviews.result import WIN_PROBABILITY, ReviewedMove, loss_in_words, unit_of
from bonspiel.arena.reviews.reviewing import review_last_move, reviews_of
from bonspiel.envs.core import BoardGame, InputError
from bonspiel.web.profile import PageProfile


def whole_review(played: Replay) -> dict[str, Any]:
    """`curve` is player 0's standing, scaled to run from -1 to 1."""
    (review,) = reviews_of([(1, played)])
    curve = review.curve()
    if review.unit == WIN_PROBABILITY:
        curve = [2 * value - 1 for value in curve]
    else:
        widest = max([1.0, *map(abs, curve)])
        curve = [value / widest for value in curve]
    header, rows, _, _ = review.table()
    return {
        "agent": review.agent,
        "unit": review.unit,
        "curve": curve,
        "table": [header, *rows],
        "moves": [_shown_move(played, move, ply) for ply, move in enumerate(review.moves)],
    }


def last_move_review(played: Replay) -> dict[str, Any]:
    if not len(played.actions):
        raise InputError("that game has no move to review")
    return _shown_move(played, review_last_move(played), len(played.actions) - 1)


def _shown_move(played: Replay, move: ReviewedMove, ply: int) -> dict[str, Any]:
    game = played.game
    profile = PageProfile.of(game)
    state = played.states[ply]
    words, best_words = move.words, move.best_words
    if isinstance(game, BoardGame):  # the page may have words of its own for a move in notation
        words, best_words = (profile.move_in_words(state, game.parse_move(each)) for each in (move.move, move.best))
    sequel = f", and then {' '.join(move.line[1:])}" if move.line[1:] else ""
    return {
        "loss": move.loss,
        "mistake": move.mistake,
        "verdict": f"Move {ply + 1}, {words}: {game.side_names[move.mover]} {loss_in_words(move, unit_of(game))}.",
        "advice": f"Better: {best_words}{sequel}." if move.line else "",
        "played": profile.marks_of(state, move.move),
        "best": profile.marks_of(state, move.best) if move.line else None,
    }
