"""The page in Chromium, by real clicks and keys."""

import json
import os
import random
import re
import subprocess
import sys

import pytest
from helpers import DATA, ROOT
from playwright.sync_api import expect

from bonspiel.arena import Record

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("page")]
OPTIONS = {"reversi": {"size": "5"}, "duel": {"max_plies": "30"}, "curling": {"ends": "1"}, "connect4": {"rows": "4"}}
AXE = ROOT / "build" / "axe" / "node_modules" / "axe-core" / "axe.min.js"
TO_A_PASS = "d3 c3 b3 b2 f5 a3 a1 c1"


@pytest.mark.parametrize("screen", ["desktop", "phone"])
@pytest.mark.parametrize("game", ["tictactoe", "reversi", "gomoku", "duel", "curling", "connect4"])
def test_a_whole_game(visit, game, screen, tmp_path):
    player, rng, seat = visit(screen), random.Random(0), int(screen == "phone")
    page = player.page
    player.open(game)
    for name, value in OPTIONS.get(game, {}).items():
        page.fill(f"[name={name}]", value)
    player.press("#new")
    for number in (1, 0):
        player.settle()
        page.select_option(f"#player{number}", "person" if number == seat else "medium")
    player.settle()
    while page.wait_for_selector("#status.over, #hint:enabled").get_attribute("id") == "hint":
        player.move(rng)
    record = player.saved(tmp_path)
    assert record.ending != "none"
    assert ("wins" if record.winner is not None else "Draw") in page.inner_text("#status")
    assert page.locator("#error").is_hidden()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_piece_moves_by_two_clicks_though_its_rules_name_no_cells(visit):
    player = visit()
    player.open("breakthrough")
    player.seat("person", "person")
    player.press("[data-cell='7']")
    assert player.page.locator(".target").count() == 3
    player.press("[data-cell='14']")
    player.wait_for_ply(1)
    assert player.moves() == ["b2r"]


@pytest.mark.parametrize(
    ("game", "button", "text"), [("pig", "roll", "is at risk"), ("openspiel", "x(1,1)", "...\n.x.\n...")]
)
def test_a_game_with_no_board_is_played_as_text(visit, game, button, text):
    player = visit("phone")
    page = player.page
    player.open(game)
    player.seat("person", "person")
    player.press(page.get_by_role("button", name=button))
    player.wait_for_ply(1)
    assert text in "\n".join(page.locator("#board text").all_text_contents())
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_keyboard_hint_undo_and_reload(visit):
    player = visit(motion="no-preference")
    page = player.page
    page.focus("#board")
    for key in ["ArrowDown"] * 2 + ["ArrowRight"] * 3 + ["Enter"]:
        page.keyboard.press(key)
    player.wait_for_ply(2)
    assert page.locator(".flipped").count() == 1
    moves = page.locator("#moves button").all_inner_texts()
    assert moves[0] == "d3"
    page.reload()
    player.wait_for_ply(2)
    assert page.locator("#moves button").all_inner_texts() == moves
    page.keyboard.press("h")
    expect(page.locator("#board .hint")).to_be_visible()
    page.keyboard.press("u")
    player.wait_for_ply(0)
    assert page.locator("#moves button").count() == 0


def test_two_agents_with_analysis(visit):
    player = visit()
    page = player.page
    player.open("tictactoe")
    page.check("#analysing")
    expect(page.locator(".badge").first).to_be_visible()
    page.select_option("#player0", "hard")
    expect(page.locator("#status.over")).to_be_visible()
    page.wait_for_function("plies => document.querySelector('.values').points.length == plies + 1", arg=player.ply())


def test_a_curling_log_is_stepped_through_and_analysed(visit):
    player = visit(motion="no-preference")
    page = player.page
    page.set_input_files("#file", DATA / "game_fcv1_rulebased.dcl2")
    player.wait_for_ply(32)
    assert "Yellow wins" in page.inner_text("#status")
    player.press("#moves li:nth-child(2) button")
    player.wait_for_ply(2)
    player.press("#forward")
    expect(page.locator(".sliding")).to_be_attached()
    player.wait_for_ply(3)
    page.check("#analysing")
    expect(page.locator(".heat rect").first).to_be_attached()
    assert page.locator("#scores rect").count() == 9


def test_doubles_is_placed_by_buttons_and_a_hint_is_in_words(visit, tmp_path):
    player = visit()
    page = player.page
    game = {"format": 1, "game": "curling:doubles=true", "game_version": 0, "moves": []}
    (tmp_path / "doubles.jsonl").write_text(json.dumps(game))
    page.set_input_files("#file", tmp_path / "doubles.jsonl")
    expect(page.locator("#status")).to_contain_text("Yellow places the stones")
    expect(page.locator("#shot")).to_be_hidden()
    page.get_by_role("button", name="Power play left").click()
    expect(page.locator("#status")).to_contain_text("Red throws stone 1")
    player.press("#hint")
    expect(page.locator("#note")).to_contain_text("-turn")
    player.press("#throw")
    player.wait_for_ply(2)
    assert page.locator("#moves button").all_inner_texts() == ["1.0", "1.1"]
    assert player.saved(tmp_path).moves[0] == [-0.4, 0, 1]


def test_names_stay_text_and_a_bad_file_loses_nothing(visit, tmp_path):
    player, name = visit(), "<img src=x onerror=alert(1)>"
    page = player.page
    game = {"format": 1, "game": "reversi", "game_version": 0, "players": [name, "b"], "moves": ["f5", "d6"]}
    (tmp_path / "two.jsonl").write_text(f"{json.dumps(game)}\n" * 2)
    page.set_input_files("#file", tmp_path / "two.jsonl")
    player.wait_for_ply(2)
    assert name in page.inner_text("#names")
    assert name in page.inner_text("#library")
    (tmp_path / "bad.txt").write_text("f5 a1")
    page.set_input_files("#file", tmp_path / "bad.txt")
    expect(page.locator("#error")).to_contain_text("bad.txt, game 1 (line 1): cannot play move 2")
    assert player.saved(tmp_path).moves == ["f5", "d6"]


def test_an_sb3_model_from_the_command_line_plays_a_whole_game(visit, tmp_path):
    player = visit()
    player.open("tictactoe")
    for seat, name in enumerate(("hard", "model.zip")):
        player.page.select_option(f"#player{seat}", name)
        player.settle()
    player.press("#new")
    expect(player.page.locator("#status")).to_contain_text(re.compile("wins|Draw"))
    assert player.saved(tmp_path).players == ("hard", "model.zip")


def test_a_replaced_game_can_be_had_back(visit, tmp_path):
    player = visit()
    page = player.page
    player.press("[data-cell='19']")
    player.wait_for_ply(2)
    moves = player.moves()
    for replace in (
        lambda: player.press("#new"),
        lambda: page.press("[name=size]", "Enter"),
        lambda: player.press("#undo"),
        lambda: player.load(tmp_path / "a.txt", "f5\nf5d6c3", 1),
        lambda: page.select_option("#library", "1"),
    ):
        replace()
        expect(page.locator("#note")).to_contain_text("Earlier games")
        player.press(page.locator("#earlier .restore", has_text="2 moves"))
        player.wait_for_ply(2)
        assert player.moves() == moves


def test_looking_back_deletes_nothing_and_a_loaded_game_is_played_on(visit, tmp_path):
    player = visit()
    page = player.page
    player.load(tmp_path / "a.pgn", '[Black "Ann"]\n[White "Bo"]\ne6f4e3f6g5d6e7f5c5\n[Black "Cy"]\nf5', 9)
    assert page.locator("#library option").all_inner_texts()[0] == "1 of 2: Ann \u2013 Bo, 1\u20130, 9 moves"
    for button, ply in (("#back", 8), ("#undo", 7), ("#moves li:nth-child(3) button", 3)):
        player.press(button)
        player.wait_for_ply(ply)
    assert (len(player.moves()), page.inner_text("#names")) == (9, "Ann against Bo")
    assert "move 3 of 9" in page.inner_text("#note")
    player.seat("person", "easy")
    player.press("#resume")
    player.wait_for_ply(4)
    assert (len(player.moves()), page.inner_text("#names")) == (4, "person against easy")
    player.seat("person", "person")
    assert page.inner_text("#names") == "person against person"
    for button, ply in (("#back", 3), ("#undo", 2)):
        player.press(button)
        player.wait_for_ply(ply)
    assert len(player.moves()) == 4


def test_the_graph_is_that_of_the_game_on_show(visit, tmp_path):
    player = visit()
    page = player.page
    player.open("tictactoe")
    player.load(tmp_path / "a.txt", "a1 b1 a2 b2 a3\nb1 a1 c2 a2 c3 a3", 5)
    page.select_option("#analyst", "perfect")
    page.check("#analysing")
    heights = "[...document.querySelector('.values')?.points ?? []].map((point) => point.y).join()"
    page.wait_for_function(f"() => {heights} == '50,50,4,4,4,4'")
    page.select_option("#library", "1")
    page.wait_for_function(f"() => {heights}.match(/^50,50,50(,\\d+){{3}},96$/)")


@pytest.mark.parametrize("route", ["scene", "move"])
def test_a_failed_request_leaves_a_message_and_retry(visit, route):
    player = visit()
    page, network = player.page, player.hold_requests()
    network.only(route, "fail")
    player.press("[data-cell='19']")
    expect(page.locator("#error")).to_contain_text("does not answer")
    expect(page.locator("#status.thinking")).to_have_count(0)
    network.mend()
    player.press("#retry")
    player.wait_for_ply(2)
    assert page.locator("#error").is_hidden()


def test_the_page_starts_after_a_failure_and_shows_a_board_while_it_waits(visit):
    networks = []
    player = visit(prepare=lambda player: networks.append(player.hold_requests(lambda name: "fail")))
    page, (network,) = player.page, networks
    expect(page.locator("#retry")).to_be_visible()
    network.only("scene", "hold")
    player.press("#retry")
    expect(page.locator("#board [data-cell]")).to_have_count(64)
    expect(page.locator("#working")).to_contain_text("…")
    assert (page.inner_text("#status"), page.is_disabled("#hint")) == ("Preparing Reversi…", True)
    page.keyboard.press("h")
    network.mend()
    player.wait_for_ply(0)
    assert page.locator("#error").is_hidden()


def test_a_second_action_waits_for_the_first(visit):
    player = visit()
    page, network = player.page, player.hold_requests()
    network.only("scene", "hold")
    for cell in (19, 26):
        player.press(f"[data-cell='{cell}']")
    page.check("#analysing")
    network.wait_until_held()
    network.mend()
    player.wait_for_ply(2)
    assert (player.moves()[0], page.is_checked("#analysing")) == ("d3", True)


def test_white_has_nothing_to_undo_before_its_first_move(visit):
    player = visit()
    player.new_game("easy", "person")
    expect(player.page.locator("#hint")).to_be_enabled()
    player.wait_for_ply(1)
    assert player.page.is_disabled("#undo")


def test_two_agents_can_be_paused(visit):
    player = visit()
    player.open("tictactoe")
    page, network = player.page, player.hold_requests()
    network.only("move", "hold")
    player.seat("easy", "easy")
    network.wait_until_held()
    player.press("#pause")
    expect(page.locator("#note")).to_contain_text("paused")
    network.mend()
    page.wait_for_timeout(500)
    assert player.ply() == 0
    player.press("#pause")
    expect(page.locator("#status.over")).to_be_visible()


def test_a_pass_is_explained_and_the_scores_are_named(visit, tmp_path):
    player = visit()
    page = player.page
    player.load(tmp_path / "a.txt", TO_A_PASS, 8)
    assert page.inner_text("#note") == "Black has no legal move, and must pass."
    assert page.inner_text("#status") == "Black to move. Black 8, White 4."
    page.press("[data-move=pass]", "Enter")
    player.wait_for_ply(9)
    assert page.inner_text("#note") == "Black had no legal move, and passed. The game as it was is under Earlier games."
    expect(page.locator("#board")).to_be_focused()


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_the_duels_buttons_move_nothing_and_its_end_has_a_reason(visit, screen):
    player, rng = visit(screen), random.Random(1)
    page = player.page
    player.open("duel")
    player.seat("person", "person")
    places = set()
    for piece in page.locator(".movable").all():
        places.add(page.locator("#undo").bounding_box()["y"])
        player.press(piece)
    assert len(places | {page.locator("#undo").bounding_box()["y"]}) == 1
    while page.wait_for_selector("#status.over, #hint:enabled").get_attribute("id") == "hint":
        player.move(rng)
    assert re.search("hit (Orange's|Blue's|its own) gun", page.inner_text("#status"))


def test_a_small_cell_is_confirmed_on_a_phone_and_badges_hold_their_numbers(visit):
    player = visit("phone")
    page = player.page
    player.open("gomoku")
    for cell in (44, 45):
        player.press(f"[data-cell='{cell}']")
    assert (page.inner_text("#actions"), player.moves()) == ("Play f5", [])
    player.press("[data-cell='45']")
    player.wait_for_ply(2)
    page.check("#analysing")
    expect(page.locator(".badge").first).to_be_attached()
    assert 0 < max(page.locator(".badge text").evaluate_all("all => all.map((each) => each.getBBox().width)")) < 76


@pytest.mark.parametrize("seed", range(3))
def test_random_clicks_with_slow_and_failed_requests(visit, seed, tmp_path):
    player, clicks, luck = visit(), random.Random(seed), random.Random(-seed - 1)
    page = player.page
    network = player.hold_requests(lambda name: luck.choice(["pass"] * 4 + ["hold", "fail"]))
    controls = ".target, .movable, #actions button, #table .row button, #new, #analysing, #earlier button"
    controls += ", [data-game=reversi], [data-game=duel]"
    shown = """() => [[...document.querySelectorAll("#moves button")].map((each) => each.textContent),
        document.querySelector("main").dataset.ply, document.querySelector("nav [aria-current=true]").dataset.game,
        document.querySelectorAll("#board .X, #board .O").length]"""
    # In the page this is one step. Playwright's own search for visible elements would take most of the test's time.
    click_one = """([selector, at]) => {
        const all = [...document.querySelectorAll(selector)].filter(
            (each) => !each.disabled && each.checkVisibility({ visibilityProperty: true }));
        all[Math.floor(at * all.length)]?.dispatchEvent(new MouseEvent("click"));
    }"""
    for _ in range(150):
        if (draw := clicks.random()) < 0.1:
            page.select_option(f"#player{clicks.randrange(2)}", clicks.choice(["person", "easy"]))
        elif draw < 0.4 and network.held:
            network.held.pop(clicks.randrange(len(network.held))).continue_()
        else:
            page.evaluate(click_one, [clicks.choice([controls, ".target"]), clicks.random()])
        page.wait_for_timeout(10)
        moves, ply, game, discs = page.evaluate(shown)
        played = Record(game, moves=moves).replay()
        assert game != "reversi" or discs == 64 - played.game.cells(played.states[int(ply)]).count("-")

    network.mend()
    player.settle()
    if page.is_visible("#retry"):
        player.press("#retry")
    player.open("reversi")
    page.fill("[name=size]", "4")
    player.press("#new")
    player.settle()
    player.seat("easy", "easy")
    player.press("#new")
    player.settle()
    expect(page.locator("#status.over")).to_be_visible()
    assert page.locator("#error").is_hidden()
    assert player.saved(tmp_path).ending == "no_moves"


@pytest.mark.parametrize("game", ["reversi", "curling"])
def test_a_whole_game_by_keyboard_alone(visit, game):
    player, size = visit(), 4
    page, keys = player.page, player.page.keyboard

    def tab_to(selector):
        while not page.evaluate("selector => document.activeElement.matches(selector)", selector):
            keys.press("Tab")

    tab_to(f"[data-game={game}]")
    keys.press("Enter")
    field, value = ("[name=size]", size) if game == "reversi" else ("[name=ends]", 1)
    page.wait_for_selector(field)
    tab_to(field)
    keys.type(f"{value}\n")
    player.settle()
    tab_to("#board")
    while page.wait_for_selector("#status.over, #hint:enabled").get_attribute("id") == "hint":
        before = player.ply()
        if page.locator(".target").count():
            row, column = divmod(int(page.locator(".target").first.get_attribute("data-cell")), size)
            for key in ["Up", "Left"] * size + ["Down"] * row + ["Right"] * column:
                keys.press(f"Arrow{key}")
        keys.press("Enter")
        expect(page.locator("main")).not_to_have_attribute("data-ply", str(before))
    expect(page.locator("#board")).to_be_focused()


@pytest.mark.skipif(not AXE.exists(), reason="needs axe-core, which .ci/run installs")
@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_axe_finds_nothing_serious(visit, screen, tmp_path):
    player = visit(screen)
    page = player.page
    page.evaluate(AXE.read_text())
    player.press("[data-cell='19']")
    player.wait_for_ply(2)
    player.load(tmp_path / "a.txt", f"{TO_A_PASS}\nf5 a1\nf5", 8)
    page.check("#analysing")
    player.press("#review")
    player.press("#next-mistake")
    for game in ("reversi", "duel", "curling"):
        player.open(game)
        found = page.evaluate("axe.run()")["violations"]
        assert [
            (each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")
        ] == []


def test_with_an_empty_cache_the_board_comes_before_the_compiling(browser, tmp_path):
    command = [sys.executable, "-m", "bonspiel", "play", "--port", "0", "--no-browser"]
    pipes, cold = dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE), os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    with subprocess.Popen(command, text=True, env=cold, **pipes) as server, browser.new_page() as page:
        try:
            page.goto(server.stdout.readline().split()[-1])
            expect(page.locator("#working")).to_contain_text("Preparing the game")
            assert page.locator("#board [data-cell]").count() == 64
            expect(page.locator("#hint")).to_be_enabled()
            assert "Compiling" in server.stderr.readline()
        finally:
            server.kill()
