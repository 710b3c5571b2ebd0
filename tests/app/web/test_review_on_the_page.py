"""Reviewing a game on the page."""

import re

import pytest
from helpers import DATA
from playwright.sync_api import expect

from bonspiel.arena import analyse, review

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("page")]
TWO_BLUNDERS = "b2 b1 b3 a1"
"""O's first move loses, and X's second gives the win away."""


def figures_on(page):
    rows = page.locator("#losses tr").evaluate_all("rows => rows.map((row) => [...row.cells].map((c) => c.innerText))")
    return [list(column) for column in zip(*rows, strict=True)]


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_it_steps_through_the_mistakes_and_judges_another_try(visit, screen, tmp_path):
    player = visit(screen)
    page, verdict = player.page, player.page.locator("#verdict")
    player.open("tictactoe")
    player.load(tmp_path / "a.txt", TWO_BLUNDERS, 4)
    player.press("#review")
    expect(verdict).to_have_text("The review found 2 mistakes.")
    assert page.locator("#moves .mistake").all_inner_texts() == ["b1", "b3"]
    for button, ply in (("#next-mistake", 1), ("#next-mistake", 2), ("#previous-mistake", 1)):
        player.press(button)
        player.wait_for_ply(ply)
    expect(verdict).to_contain_text("Move 2, b1: O lost exactly 50.0% win probability. Better: ")
    expect(page.locator("#board .played, #board .better")).to_have_count(2)
    assert page.is_disabled("#previous-mistake")

    for cell, loss in ((3, "lost exactly 50.0%"), (0, "lost nothing")):
        player.press("#try")
        expect(verdict).to_have_text("Find a better move.")
        assert page.locator("#board .better").count() == 0
        player.press(f"[data-cell='{cell}']")
        expect(verdict).to_contain_text(f"Your try. Move 2, a{cell // 3 + 1}: O {loss}")
        player.wait_for_ply(3)  # the opponent answers
    player.press("#return")
    player.wait_for_ply(1)
    expect(verdict).to_have_text(re.compile("^Move 2, b1"))
    assert player.moves() == TWO_BLUNDERS.split()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("name", ["a.txt", "a.dcl2"])
def test_its_figures_are_the_commands(visit, name, tmp_path):
    log = (DATA / "game_fcv1_rulebased.dcl2").read_text().splitlines(keepends=True)
    text = "f5d6c4d3e6f4e3f6c5b4e7f3" if name == "a.txt" else "".join(log[:22])
    (tmp_path / name).write_text(text)
    (wanted,) = review(tmp_path / name)
    player = visit()
    page = player.page
    player.load(tmp_path / name, text, len(wanted.moves))
    player.press("#review")
    expect(page.locator("#losses")).to_be_visible()
    header, rows, _, _ = wanted.table()
    assert figures_on(page) == [list(map(str, row)) for row in (header, *rows)]
    worst = wanted.players[1].worst
    player.press(f"#moves li:nth-child({worst - 1}) button")
    loss = wanted.table_of_moves().rows[worst - 1][4]
    expect(page.locator("#verdict")).to_contain_text(f"lost {loss} {wanted.unit}")
    expect(page.locator("#board .better")).to_be_attached()


def test_a_review_is_shown_only_beside_its_own_game(visit, tmp_path):
    player = visit()
    page = player.page
    player.open("tictactoe")
    player.load(tmp_path / "a.txt", f"{TWO_BLUNDERS}\nb2 a1", 4)
    player.press("#review")
    expect(page.locator("#losses")).to_be_visible()
    page.select_option("#library", "1")
    player.wait_for_ply(2)
    assert (page.is_visible("#losses"), page.is_visible("#verdict"), page.is_enabled("#review")) == (False, False, True)


@pytest.mark.parametrize(("game", "screen"), [("reversi", "phone"), ("curling", "desktop")])
def test_a_copied_position_is_one_that_analyse_takes(visit, game, screen):
    player = visit(screen)
    page = player.page
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    player.open(game)
    player.press("#throw" if game == "curling" else "[data-cell='19']")
    player.wait_for_ply(2)
    player.press("#copy")
    expect(page.locator("#note")).to_have_text("The position is copied.")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == page.input_value("#position")
    (verdict,) = analyse(game, "random", position=copied)
    assert verdict.position["shot"] == 2 if game == "curling" else verdict.position.count("-") == 58
