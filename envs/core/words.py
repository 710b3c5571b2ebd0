"""A game as text: the prompt for a position, and the move that a reply names."""

import contextlib
import re
from collections.abc import Sequence
from typing import Any

from bonspiel.envs.core.checking import Option, Range
from bonspiel.envs.core.contract import checked_actions
from bonspiel.envs.core.state import State
from bonspiel.envs.errors import InputError

RETRIES = Option("retries", int, 2, Range(0, 100))
LONGEST_REPLY = 1_000_000
"""In characters. It is several times what a language model writes at one go."""
_REQUEST = "End your reply with your move in square brackets."
_END_OF_THINKING = "</think>"
_MARKED = re.compile(r"\[([^\[\]]{1,200})\]|\\boxed\{([^}]{1,200})\}|<(?:answer|move)>([^<]{1,200})</", re.IGNORECASE)
_DECLARED = re.compile(
    r"""
    (?: (?:^[*\#]{0,3}[ ]?|\b(?:my|best|final|the)[ ])(?:move|answer)\**(?::|[ ]is\b)
      | (?<!\bif[ ])\bI(?:[ ]will|['\u2019]ll)?[ ](?:play|choose|pick|place|take)\b
    )
    (?=\s{0,9}((?:[^\n.]|\.\d){1,200}))  # the rest of the sentence
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


def prompt_for(state: State, refusals: Sequence[str] = ()) -> str:
    """The rules, the position and the legal moves in words. `refusals` say what was wrong with earlier replies."""
    game = state.game
    array = state.game_state
    position = game.describe_position(array)
    if state.is_terminal():
        return f"{position}\n\nThe game is over."
    legal_actions = state.legal_actions() if state.num_distinct_actions() else []
    paragraphs = [
        game.describe_rules(),
        f"You are {game.side_names[state.current_player()]}.\n{position}",
        game.describe_legal_moves(array, legal_actions),
        *(f"An earlier reply of yours was refused: {reason}." for reason in refusals),
        _REQUEST,
    ]
    return "\n\n".join(filter(None, paragraphs))


def read_move(state: State, reply: str) -> Any:
    """The legal action that free text names. It raises InputError if that move is illegal, missing or in doubt."""
    if not isinstance(reply, str):
        raise InputError(f"a reply is text, not {reply!r:.80}")
    if len(reply) > LONGEST_REPLY:
        raise InputError(f"the reply is over the limit of {LONGEST_REPLY:,} characters")
    text = reply.rpartition(_END_OF_THINKING)[2].strip()
    action = _marked_move(state, text)
    if action is None:
        action = _declared_move(state, text)
    if action is None:
        action = _unmarked_move(state, text)
    return legal_action(state, action)


def legal_action(state: State, action: Any) -> Any:
    """The action, once it is known to be legal."""
    if not state.num_distinct_actions():
        return checked_actions(state.game.action_space(), action, ())
    if action not in state.legal_actions():
        is_known = 0 <= action < state.num_distinct_actions()
        raise InputError(f"{state.action_to_string(action) if is_known else action} is not a legal move here")
    return action


def _marked_move(state: State, text: str) -> Any:
    """The last mark is the answer, even if it is wrong. An earlier one is most likely a move that was ruled out."""
    marks = _MARKED.findall(text)
    if not marks:
        return None
    marked = "".join(marks[-1])
    actions = state.game.moves_in(state.game_state, marked)
    if len(actions) != 1:
        raise InputError(f"{marked!r:.60} is not one move")
    return actions[0]


def _declared_move(state: State, text: str) -> Any:
    """The first move after the last words such as "My move is" or "I play"."""
    with contextlib.suppress(InputError, IndexError):
        return state.game.moves_in(state.game_state, _DECLARED.findall(text)[-1])[0]
    return None


def _unmarked_move(state: State, text: str) -> Any:
    """The only move of the text or of its last line. Reasoning names taken cells too, so a legal one comes first."""
    problem = InputError("it names no move")
    for passage in (text, text.rpartition("\n")[2]):
        try:
            actions = state.game.moves_in(state.game_state, passage)
        except InputError as error:
            problem = error
            continue
        if len(actions) > 1:
            legal = set(state.legal_actions())
            actions = [action for action in actions if action in legal] or actions[-1:]
        if len(actions) == 1:
            return actions[0]
        if actions:
            problem = InputError("it names several moves, and has none of them in square brackets")
    raise problem
