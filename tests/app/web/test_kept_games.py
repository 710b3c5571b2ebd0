"""The page loses no game."""

import json
import random
import re

import pytest
from playwright.sync_api import expect

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("page")]
WIPEOUT = "e6f4e3f6g5d6e7f5c5"
ON_SHOW = """() => [document.querySelector("nav [aria-current=true]").dataset.game,
    ...[...document.querySelectorAll("#moves button")].map((each) => each.textContent)]"""


def test_each_tabs_games_are_kept_and_listed_in_the_other(visit):
    first = visit()
    first.seat("person", "person")
    second = visit(beside=first)
    first.play(19, 18)
    first.new_game()
    second.play(37)
    expect(second.page.locator("#earlier")).to_contain_text("2 moves")
    second.new_game(size=6)
    first.play(26)
    for player in (first, second):
        player.page.reload()
        player.settle()
    assert (first.moves(), second.page.inner_text("#in-force")) == (["c4"], "Reversi, 6x6")
    assert [re.search(r"\d+ moves?", row)[0] for row in first.earlier()] == ["1 move", "2 moves"]


@pytest.mark.parametrize("seed", range(3))
def test_two_tabs_with_random_actions_and_reloads_lose_no_game(visit, seed, tmp_path):
    """Every line that a tab has ever shown must be the start of one that a third tab can open at the end."""
    rng, shown = random.Random(seed), set()
    tabs = [visit()]
    tabs.append(visit(beside=tabs[0]))
    (tmp_path / "a.txt").write_text("f5d6c3")

    def click_any(player, selector):
        choices = player.page.locator(selector).all()
        if choices:
            rng.choice(choices).dispatch_event("click")

    def load(player):
        player.open("reversi")
        player.load(tmp_path / "a.txt", "f5d6c3", 3)

    actions = [
        *[lambda player: click_any(player, ".target, #actions button")] * 9,
        *[lambda player: click_any(player, "#undo:enabled, #back:enabled, #resume:visible")] * 2,
        lambda player: player.new_game("person", "person"),
        lambda player: player.page.reload(),
        lambda player: player.page.reload(),
        lambda player: click_any(player, "#earlier .restore"),
        lambda player: player.open(rng.choice(["reversi", "tictactoe"])),
        load,
    ]
    for game in ("tictactoe", "reversi"):
        for player in tabs:
            player.open(game)
            player.seat("person", "person")
    for _ in range(90):
        # Both act before either has settled, so that their writes can cross.
        acting = rng.sample(tabs, rng.choice([1, 2]))
        for player in acting:
            rng.choice(actions)(player)
        for player in acting:
            player.settle()
            shown.add(tuple(player.page.evaluate(ON_SHOW)))

    last = visit(beside=tabs[0])
    for player in tabs:
        player.page.close()
    last.new_game()
    kept = set()
    for row in range(len(last.earlier())):
        last.page.locator("#earlier .restore").nth(row).dispatch_event("click")
        last.settle()
        kept.add(tuple(last.page.evaluate(ON_SHOW)))
        last.new_game()
    played = {line for line in shown if len(line) > 1}
    assert len(played) > 25
    assert [line for line in played if not any(whole[: len(line)] == line for whole in kept)] == []


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_a_finished_game_outlasts_any_number_of_take_backs_until_it_is_deleted(visit, screen):
    player = visit(screen)
    page = player.page
    player.seat("person", "person")
    player.play(44, 29, 20, 45, 38, 43, 52, 37, 34)
    player.open("gomoku")
    player.new_game("person", "person", size=9, renju="true")
    for cell in range(25):
        player.play(cell)
        player.press("#undo")
        player.wait_for_ply(0)
    player.open("reversi")
    player.new_game()
    page.reload()
    player.settle()
    rows = page.locator("#earlier > li")
    assert (rows.count(), len(player.earlier())) == (2, 26)
    today = page.evaluate("new Date().toLocaleDateString(undefined, { dateStyle: 'medium' })")
    assert player.earlier()[-1].startswith(f"Reversi, 8x8: Black wins 13\u20130person \u2013 person, 9 moves, {today}")
    assert player.earlier()[0].startswith("Gomoku, 9x9, renju: Unfinished")

    player.press("#earlier summary")
    player.press(page.get_by_role("button", name="Delete these lines"))
    player.press(rows.last.get_by_role("button", name="Delete"))
    page.reload()
    player.settle()
    assert [row.split(",")[0] for row in player.earlier()] == ["Gomoku"]


def test_a_loaded_game_is_kept_with_its_names_and_result_but_leafing_keeps_no_more(visit, tmp_path):
    player = visit()
    page = player.page
    games = [f'[Black "{name}"]\n[White "Bo"]\n{moves}' for name, moves in (("Ann", WIPEOUT), ("Cy", "f5"))]
    player.load(tmp_path / "a.pgn", "\n".join([*games, '[Black "Di"]\n[White "Bo"]\n[Date "2020"]\nf5d6 resign']), 9)
    for index, ply in (("1", 1), ("2", 2)):
        page.select_option("#library", index)
        player.wait_for_ply(ply)
    player.play(18)
    player.new_game()
    played_on, loaded = player.earlier()
    assert played_on.startswith("Reversi, 8x8: Unfinished 5\u20132person \u2013 person, 3 moves")
    assert loaded.startswith("Reversi, 8x8: White wins (resignation)Di \u2013 Bo, played 2020, 2 moves")


def test_the_picker_names_only_the_games_of_its_own_file(visit, tmp_path):
    player = visit()
    page = player.page
    chosen = "#library option:checked"
    player.load(tmp_path / "a.pgn", '[Black "Ann"]\n[White "Bo"]\nf5', 1)
    player.load(tmp_path / "b.sgf", "(;GM[4]PB[Cy]PW[Di];B[hh];W[hi])", 2)
    assert "Cy" in page.locator(chosen).text_content()
    player.open("reversi")
    assert page.inner_text("#names") == "Ann against Bo"
    assert page.locator(chosen).text_content() == "Games of the loaded file…"
    page.select_option("#library", "0")
    expect(page.locator("#names")).to_have_text("Cy against Di")


def test_the_games_that_the_first_release_stored_are_still_there(visit):
    def session(moves):
        record = {"format": 1, "game": "reversi:size=6", "game_version": 0, "seed": len(moves), "moves": moves}
        record |= {"players": ["person", "medium"], "position": None, "winner": None, "ending": "none"}
        return {"players": ["person", "person"], "analysing": False, "record": record, "ply": 1, "chosen": None}

    stored = {"earlier": [session(["c2"]), session(["b3", "b2"])], "game:reversi": session(["e4", "e5", "d5"])}
    pairs = [[key, json.dumps(value)] for key, value in stored.items()]
    first = visit()
    first.page.evaluate("all => all.forEach((pair) => localStorage.setItem(...pair))", pairs)
    player = visit(beside=first)
    player.new_game()
    assert sorted(re.search(r"\d+ moves?", row)[0] for row in player.earlier()) == ["1 move", "2 moves", "3 moves"]
    player.press(player.page.locator("#earlier .restore", has_text="2 moves"))
    player.wait_for_ply(2)
    assert player.moves() == ["b3", "b2"]


def test_a_full_storage_is_reported_and_the_game_stays_in_the_list(visit):
    player = visit()
    page = player.page
    player.seat("person", "person")
    page.evaluate("""() => {
        for (let size = 2 ** 22, count = 0; size >= 1; count++) {
            try { localStorage.setItem(count, "x".repeat(size)); } catch { size /= 2; }
        }
    }""")
    player.play(19, 18)
    expect(page.locator("#error")).to_contain_text("cannot store this game")
    player.new_game()
    player.press("#earlier .restore")
    player.wait_for_ply(2)
