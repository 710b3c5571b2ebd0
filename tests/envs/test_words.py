"""Games as text: prompts, and moves read out of replies."""

import re

import numpy as np
import pig
import pytest
from any_player import listed_moves
from helpers import BOARD_GAMES, SHORT_GAMES

from bonspiel.envs import InputError, initial_state, prompt_for, read_move
from bonspiel.envs.core.words import LONGEST_REPLY
from bonspiel.envs.curling import PLACEMENTS, action_for


@pytest.mark.parametrize("game", [*BOARD_GAMES, "reversi:size=4", "gomoku:size=6,swap2=true", pig.Pig(10)], ids=str)
def test_a_prompt_lists_just_the_legal_moves_and_each_reads_back(game):
    rng = np.random.default_rng(0)
    state = initial_state(game, seed=0)
    while not state.is_terminal():
        prompt = prompt_for(state)
        assert f"You are {state.game.side_names[state.current_player()]}." in prompt
        for form in ("{}", "[{}]", "I will play {}."):
            assert [read_move(state, form.format(move)) for move in listed_moves(prompt)] == state.legal_actions()
        state.apply_action(int(rng.choice(state.legal_actions())))
    assert "Legal moves" not in prompt_for(state)
    assert re.search("wins|Draw", prompt_for(state))


def test_the_rules_are_those_of_the_options():
    plain = initial_state("gomoku").game.describe_rules()
    assert "5 or more" in plain
    assert not re.search("renju|Swap2|both its ends", plain)
    for options, words in [("renju=true", "two fours"), ("caro=true", "both its ends"), ("exact=true", "exactly 5")]:
        assert words in prompt_for(initial_state(f"gomoku:{options}"))
    assert pig.Pig.__doc__ in prompt_for(initial_state("pig"))


@pytest.mark.parametrize(
    "reply",
    [
        "b2",
        " B2.\r\n",
        "**b2**",
        "`b2`",
        "The centre\u2014b2\u2014is best",
        "I\u2019ll take \u201cb2\u201d, and not c3.",
        "a1 is taken, so b2",
        "Either [c3] or c1 would do, but I like [ b2 ]",
        "<think>[c3] loses. Move: c1</think>b2",
        r"So c3 is wrong. $\boxed{b2}$",
        "<answer>b2</answer> which blocks c3",
        "Move: b2 (c3 loses)",
        "c3 and c1 lose.\n**Final answer:** b2, which guards a3",
        "If I play c3 you fork me. My move is b2, stopping c3.",
        "I could try c3 or c1.\n\nb2",
    ],
)
def test_a_move_is_found_in_free_text(reply):
    assert read_move(initial_state("tictactoe", moves="a1"), reply) == 4


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("", "names no move"),
        ("I resign", "names no move"),
        ("z9", "names no move"),
        ("a1", "a1 is not a legal move"),
        ("b2 is good, but [a1]", "a1 is not a legal move"),
        ("I play a1, next to b2", "a1 is not a legal move"),
        ("[b2] is bad, so [z9]", "'z9' is not one move"),
        ("[b2 c3]", "is not one move"),
        ("b2 or c3", "several moves"),
        ("Your next move is c3, so I must stop it with b2", "several moves"),
        (None, "a reply is text"),
        pytest.param("b2 " * LONGEST_REPLY, "over the limit", id="too long"),
    ],
)
def test_a_move_that_is_missing_illegal_or_in_doubt_is_refused(reply, reason):
    with pytest.raises(InputError, match=reason):
        read_move(initial_state("tictactoe", moves="a1"), reply)


@pytest.mark.parametrize("game", SHORT_GAMES)
@pytest.mark.parametrize("piece", ["[", "move: ", "\\boxed{", "1", "I play ", "\ud800 \0"])
def test_a_long_reply_of_nonsense_is_refused(game, piece):
    with pytest.raises(InputError):
        read_move(initial_state(game), piece * 20_000)


def test_a_curling_shot_is_called_in_words_or_numbers():
    state = initial_state("curling:noise=0", position={"red": [(0.3, -0.5)]})
    assert "Red: 30 cm right and 50 cm short of the tee" in prompt_for(state)
    call = "out-turn take-out, 30 cm right and 50 cm short of the tee"
    for reply in (call, f"That stone counts.\n[{call}]", f"I play a {call}.", f"It must go.\n{call}"):
        assert np.array_equal(read_move(state, reply), action_for(state, call))
    assert "Red:" not in prompt_for(state.child(read_move(state, call)))
    assert read_move(state, "So: [0.5, -1e-1, 1]").tolist() == [0.5, -0.1, 1]
    for reply in ("[0.5, 1]", "[a nice shot]", "[1e999, 0, 0]"):
        with pytest.raises(InputError):
            read_move(state, reply)


def test_the_forms_that_a_curling_prompt_shows_are_shots():
    state = initial_state("curling")
    forms = prompt_for(state).partition("The forms are:\n")[2].partition("\n\n")[0].splitlines()
    assert [read_move(state, form)[2] for form in forms] == [-1, 1]
    placing = initial_state("curling:doubles=true")
    assert {move: tuple(read_move(placing, move)) for move in listed_moves(prompt_for(placing))} == PLACEMENTS
