"""The page shows what is so, and its controls do what they show."""

import json

import pytest
from helpers import DATA
from playwright.sync_api import expect

from bonspiel.envs import curling, initial_state

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("page")]
BEFORE_A_DOUBLE_THREE = "f8 a1 g8 a3 h6 a5 h7 a7"


def record_of(game, moves=(), **more):
    return json.dumps({"format": 1, "game": game, "game_version": 0, "moves": list(moves), **more})


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_a_forbidden_point_is_marked_and_a_tap_says_why(visit, screen, tmp_path):
    player = visit(screen)
    page = player.page
    player.load(tmp_path / "a.jsonl", record_of("gomoku:size=15,renju=true", BEFORE_A_DOUBLE_THREE.split()), 8)
    cross, cell = (page.locator(each).bounding_box() for each in (".barred", "[data-cell='112']"))
    assert cross["x"] + cross["width"] / 2 == pytest.approx(cell["x"] + cell["width"] / 2, abs=1)
    assert cross["y"] + cross["height"] / 2 == pytest.approx(cell["y"] + cell["height"] / 2, abs=1)
    player.press("[data-cell='112']")
    assert page.inner_text("#note") == "In renju, h8 is forbidden to Black, since it would make two open threes."
    assert player.is_in_sight("#note")
    player.play(14)
    assert page.locator(".barred").count() == 0  # nothing is forbidden to White


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_setting_up_the_next_game_leaves_this_one_alone(visit, screen):
    player = visit(screen)
    page = player.page
    player.open("gomoku")
    page.select_option("[name=renju]", "true")
    page.select_option("#next0", "easy")
    page.select_option("#next1", "person")
    player.press("[data-cell='44']")
    if screen == "phone":
        player.press("#actions .primary")
    player.wait_for_ply(2)
    assert page.inner_text("#in-force") == "Gomoku, 10x10, freestyle"
    assert (player.moves()[0], page.inner_text("#names")) == ("e5", "person against medium")
    player.press("#new")
    player.wait_for_ply(1)
    assert page.inner_text("#in-force") == "Gomoku, 10x10, renju"
    assert page.inner_text("#names") == "easy against person"


def test_a_shortcut_does_not_change_the_menu_that_has_the_keyboard(visit):
    player = visit()
    page = player.page
    player.seat("person", "easy")
    page.focus("#player1")
    for key in "pPh":
        page.keyboard.press(key)
    expect(page.locator("#board .hint")).to_be_visible()
    assert page.input_value("#player1") == "easy"


def test_an_opponent_that_is_not_on_offer_is_named_and_nobody_takes_its_place(visit):
    player = visit()
    page = player.page
    player.new_game("expert", "person", size=6)
    assert page.inner_text("#note") == "expert is not on offer for this game. Choose who plays Black."
    assert page.locator("#player0 option:checked").text_content() == "expert (not on offer)"
    assert (player.ply(), page.locator("#status.thinking").count()) == (0, 0)
    player.seat("easy")
    player.wait_for_ply(1)


def test_a_hint_in_curling_sets_the_controls_and_throw_plays_what_they_show(visit, tmp_path):
    player = visit()
    page = player.page
    # Only a hit can save Yellow, whose last stone this is.
    position = {"red": [[0.0, 0.0]], "yellow": [[0.0, 1.5]], "stones_left": 1}
    player.load(tmp_path / "a.jsonl", record_of("curling:ends=1,noise=0", position=position), 0)
    expect(page.locator("#in-force")).to_contain_text("1 end")
    with page.expect_response("**/api/analysis") as answer:
        player.press("#hint")
    hinted = answer.value.json()["move"]
    expect(page.locator("#note")).to_contain_text("suggests")
    assert page.input_value("[name=weight]:checked") != "draw"
    assert float(page.input_value("[name=spin]:checked")) == hinted[2]
    player.press("#throw")
    player.wait_for_ply(1)
    assert player.saved(tmp_path).moves == [hinted]

    player.press("#undo")
    player.wait_for_ply(0)
    player.press("#hint")
    expect(page.locator("#note")).to_contain_text("suggests")
    player.press(f"[name=spin][value='{-int(hinted[2])}']")
    player.press("#throw")
    player.wait_for_ply(1)
    assert player.saved(tmp_path).moves[0][2] == -hinted[2]


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_the_guard_rule_is_in_the_preview_and_is_explained_when_it_acts(visit, screen, tmp_path):
    player = visit(screen)
    page = player.page
    guard = curling.action_for(initial_state("curling"), "in-turn guard, 3 m short of the tee").tolist()
    player.load(tmp_path / "a.jsonl", record_of("curling:noise=0", [guard]), 1)
    player.press("[name=weight][value=peel]")
    spot = page.evaluate("new DOMPoint(0, 300).matrixTransform(board.getScreenCTM()).toJSON()")
    page.mouse.click(spot["x"], spot["y"])
    expect(page.locator(".preview .foul")).to_be_visible()
    assert "would be a foul" in page.inner_text("#note")
    player.press("#throw")
    player.wait_for_ply(2)
    assert page.inner_text("#status").startswith("A foul.")
    assert "put back. None of the first 4 stones" in page.inner_text("#note")
    player.press("[name=weight][value=draw]")
    expect(page.locator("#throw")).to_be_enabled()
    expect(page.locator(".preview .foul")).to_have_count(0)


def test_curling_has_a_score_by_end_and_a_key_to_its_heat_map(visit):
    player = visit("phone")
    page = player.page
    page.set_input_files("#file", DATA / "game_fcv1_rulebased.dcl2")
    player.wait_for_ply(32)
    rows = page.locator(".line-score tr")
    assert [row.split() for row in rows.all_inner_texts()] == [
        ["End", "1", "2", "Total"],
        ["Red", "0", "0", "0"],
        ["Yellow", "1", "0", "1"],
    ]
    player.press("#back")
    player.wait_for_ply(31)
    assert rows.last.inner_text().split() == ["Yellow", "1", "1"]
    page.check("#analysing")
    expect(page.locator(".heat .key")).to_contain_text("%")


@pytest.mark.parametrize(("game", "pieces"), [("reversi", 2), ("gomoku", 1), ("connect4", 1)])
def test_a_persons_move_is_drawn_before_the_server_answers(visit, game, pieces):
    player = visit()
    page, requests = player.page, player.hold_requests()
    player.open(game)
    requests.only("scene", "hold")
    player.press(page.locator(".target, #actions button").first)
    expect(page.locator(".pending .unconfirmed")).to_have_count(pieces)
    requests.wait_until_held()
    requests.held.pop().abort()
    expect(page.locator("#retry")).to_be_visible()
    assert page.locator(".pending").count() == 0
    requests.mend()
    player.press("#retry")
    player.wait_for_ply(2)


def test_a_stone_that_is_thrown_shows_before_the_server_answers(visit):
    player = visit()
    page, requests = player.page, player.hold_requests()
    player.open("curling")
    requests.only("scene", "hold")
    player.press("#throw")
    expect(page.locator("#board .pending")).to_be_visible()
    assert page.is_disabled("#throw")
    requests.mend()
    player.wait_for_ply(2)


@pytest.mark.parametrize("screen", ["phone", "phone on its side"])
def test_an_error_is_on_the_screen_wherever_the_page_is_scrolled_to(visit, screen, tmp_path):
    player = visit(screen)
    (tmp_path / "bad.txt").write_text("f5 a1")
    player.page.locator("#load").scroll_into_view_if_needed()
    player.page.set_input_files("#file", tmp_path / "bad.txt")
    expect(player.page.locator("#error")).to_contain_text("bad.txt")
    assert player.is_in_sight("#problem")
    player.page.evaluate("scrollTo(0, 0)")
    assert player.is_in_sight("#problem")


@pytest.mark.parametrize("game", ["reversi", "duel"])
def test_the_board_stays_where_it_is_on_a_phone(visit, game):
    player = visit("phone")
    page, requests = player.page, player.hold_requests()
    player.open(game)
    place = page.locator("#board").bounding_box()
    requests.only("move", "hold")
    player.seat("easy", "person")
    expect(page.locator("#status.thinking")).to_be_visible()
    page.evaluate("scrollTo(0, 0)")
    assert page.locator("#board").bounding_box() == place


@pytest.mark.parametrize("game", ["gomoku", "reversi", "curling"])
def test_the_whole_board_and_its_controls_fit_a_phone_on_its_side(visit, game):
    player = visit("phone on its side")
    player.open(game)
    if game == "gomoku":
        player.press("[data-cell='99']")
        assert player.is_in_sight("#actions .primary")
    assert all(map(player.is_in_sight, ["#board", "#status", "#undo"]))
    assert player.page.evaluate("[scrollY, document.documentElement.scrollWidth <= innerWidth]") == [0, True]


def test_the_duel_says_how_to_play_and_hints_in_words(visit):
    player = visit("phone")
    page = player.page
    player.open("duel")
    assert "laser" in page.inner_text("#help")
    assert player.is_in_sight("#help")
    player.press("#hint")
    expect(page.locator("#note")).to_contain_text("suggests")
    assert page.inner_text("#note").split(": ")[1].startswith(("slide the", "point the gun", "flip the mirror"))
