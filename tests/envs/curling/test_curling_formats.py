"""Rulings in mixed doubles and under the no-tick rule.

The cases are worked from the Digital Curling 4 server (`match_rules.py`, `match_db.py` and `routers/match.py`), its
library (`no_tick_shot.hpp`), and World Curling's rules. Points are metres right of and beyond the tee.
"""

import gymnasium
import numpy as np
import pytest
from pettingzoo.test import api_test

from bonspiel.arena import match, read_records
from bonspiel.envs import InputError, curling, initial_state, make_game
from bonspiel.envs.curling import PLACEMENTS, action_for

DOUBLES = "curling:physics=fcv1,doubles=true,noise=0"
AWAY = [1, -1, 1]


def position_of(state):
    return state.game.format_position(state.game_state)


def stones_of(state):
    return [stone for stone in position_of(state)["stones"] if stone]


def after(game, words, **position):
    state = initial_state(game, position=position)
    return state, state.child(action_for(state, words))


def is_foul(game, words, **position):
    before, thrown = after(game, words, **position)
    return stones_of(thrown) == stones_of(before)


@pytest.mark.parametrize(
    ("spot", "placement", "guard", "house", "first_to_throw"),
    [
        (0, "house", (0, 35.350), (0, 38.870), 0),
        (5, "house", (0, 33.230), (0, 38.870), 0),
        (2, "guard", (0, 34.435), (0, 38.870), 1),
        (1, "power play right", (1.087, 35.060), (1.219, 38.260), 0),
        (4, "power play left", (-1.053, 33.520), (-1.219, 38.260), 0),
    ],
)
def test_the_placed_stones(spot, placement, guard, house, first_to_throw):
    state = initial_state(DOUBLES, guard_spot=spot)
    assert state.current_player() == 1
    state.apply_action(PLACEMENTS[placement])
    assert np.allclose(position_of(state)["stones"][4:6], [guard, house])  # the even stones throw first
    assert state.current_player() == first_to_throw
    assert position_of(state)["power_plays"] == [True, "power" not in placement]


def test_an_end_has_ten_throws_and_the_placed_stone_counts():
    state = initial_state(DOUBLES, moves=[PLACEMENTS["house"]])
    throwers = []
    while position_of(state)["end"] == 0:
        throwers.append(state.current_player())
        state.apply_action(AWAY)
    assert throwers == [0, 1] * 5
    assert position_of(state)["score"] == [0, 1]


@pytest.mark.parametrize(
    ("lying", "took_guard", "next_to_place"),
    [
        ({"yellow": [[0, 0]]}, False, 0),
        ({"red": [[0, 0]]}, False, 1),
        ({}, False, 0),  # a blank end loses the hammer
        ({}, True, 1),  # the server passes the choice on, where World Curling leaves it with the first thrower
        ({"yellow": [[0, 0]]}, True, 0),
    ],
)
def test_who_places_the_next_stones(lying, took_guard, next_to_place):
    state = initial_state(DOUBLES, position={**lying, "stones_left": 1, "hammer": "yellow", "took_guard": took_guard})
    state.apply_action(AWAY)
    assert (state.current_player(), position_of(state)["shot"]) == (next_to_place, 5)


@pytest.mark.parametrize(
    ("position", "is_granted"),
    [({}, True), ({"power_plays": [False, True]}, True), ({"power_plays": [True, False]}, False), ({"end": 8}, False)],
)
def test_a_team_has_one_power_play_and_none_in_an_extra_end(position, is_granted):
    state = initial_state(DOUBLES, position=position)
    assert state.observation()[52] == is_granted
    state.apply_action(PLACEMENTS["power play right"])
    assert stones_of(state)[1][0] == pytest.approx(1.219 if is_granted else 0)


@pytest.mark.parametrize("colour", ["red", "yellow"])
@pytest.mark.parametrize("y", [0.5, -3])
def test_no_stone_may_be_removed_before_the_fourth_throw(colour, y):
    words = f"in-turn take-out, 1 m right and {abs(y)} m {'back' if y > 0 else 'short'}"
    fouls = [is_foul(DOUBLES, words, **{colour: [[1, y]]}, stones_left=left) for left in (10, 9, 8, 7)]
    assert fouls == [True, True, True, False]


def test_an_early_throw_may_move_a_stone_within_play():
    assert not is_foul(DOUBLES, "in-turn tap on the tee", yellow=[[0, 0]], stones_left=10)


TICK = "in-turn tap, 24 cm right and 3 m short"


@pytest.mark.parametrize(
    ("words", "position", "expected"),
    [
        (TICK, {"red": [[0, -3]], "shot": 1}, True),
        ("in-turn tap, 3 m short", {"red": [[0.144, -3]], "shot": 1}, True),
        ("in-turn tap, 3 m short", {"red": [[0.146, -3]], "shot": 1}, False),  # it does not touch the centre line
        (TICK, {"yellow": [[0, -3]], "shot": 4}, True),  # the fifth stone
        (TICK, {"red": [[0, -3]], "shot": 5}, False),
        (TICK, {"red": [[0, -3]], "shot": 2}, False),  # one's own guard
        ("in-turn tap, 24 cm right and 1.5 m short", {"red": [[0, -1.5]], "shot": 1}, False),  # it is in the house
        ("in-turn freeze, 3.2 m short", {"red": [[0, -3]], "shot": 1}, False),  # it moves, but stays on the line
    ],
)
def test_the_no_tick_rule(words, position, expected):
    assert is_foul("curling:physics=fcv1,noise=0,no_tick=true", words, **position) == expected
    before, thrown = after("curling:physics=fcv1,noise=0", words, **position)
    assert stones_of(before)[0] not in stones_of(thrown)


def test_no_tick_keeps_the_guard_rule():
    assert is_foul("curling:noise=0,no_tick=true", "in-turn peel, 1 m left and 3 m short", red=[[-1, -3]], shot=1)


@pytest.mark.parametrize(
    ("spec", "problem"),
    [("doubles=true,no_tick=true", "guard rule of its own"), ("guard_spot=2", "needs doubles")],
)
def test_options_of_the_other_format_are_refused(spec, problem):
    with pytest.raises(InputError, match=problem):
        make_game(f"curling:{spec}")


@pytest.mark.parametrize(
    ("position", "problem"),
    [
        ({"stones": [[0, 38]] + [None] * 15}, "no stone 0"),
        ({"red": [[0, 0]], "shot": 5}, "from 6 to 15"),
        ({"red": [[x / 2, 0] for x in range(-3, 4)]}, "Red has 6 stones"),
        ({"score": [7, 0], "end": 1}, "at most 6"),
    ],
)
def test_impossible_positions_of_doubles(position, problem):
    with pytest.raises(InputError, match=problem):
        initial_state(DOUBLES, position=position)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("options", [{"doubles": True}, {"no_tick": True, "speed_spread": 0.02}])
def test_every_form_of_env_plays_them(options):
    api_test(curling.env(ends=2, **options), 60)
    settings = dict(ends=2, opponent="rules", engine="compiled", **options)
    single, many = (
        gymnasium.make("bonspiel/Curling-v0", **settings),
        gymnasium.make_vec("bonspiel/Curling-v0", 2, **settings),
    )
    assert (single.reset(seed=3)[0] == many.reset(seed=3)[0][0]).all()
    is_over = False
    while not is_over:
        observation, _, is_over, _, _ = single.step([0, 0.1, 1])
        assert (observation == many.step([[0, 0.1, 1]] * 2)[0][0]).all()


def test_a_game_of_doubles_replays_from_its_record_and_from_any_position(tmp_path):
    played = match(
        "curling:doubles=true,ends=3,curl_spread=0.3", "random", "rules", games=6, record=tmp_path / "g.jsonl"
    )
    assert read_records(tmp_path / "g.jsonl") == played.records
    for record in played.records:
        replayed = record.replay()
        for state in replayed.states[:-1]:
            again = replayed.game.parse_position(replayed.game.format_position(state))
            assert np.allclose(again[4:45], state[4:45], equal_nan=True)
            assert again[0] == state[0]
