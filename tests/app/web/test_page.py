"""The page in Chromium, by real clicks and keys."""

import json
import random
import re
import shutil
import subprocess
import sys

import pytest
from helpers import DATA, ROOT
from playwright.sync_api import expect, sync_playwright
from sb3_contrib import MaskablePPO

from bonspiel.arena import read_records
from bonspiel.wrappers import OpponentEnv

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium"),
    pytest.mark.xdist_group("page"),
]
SCREENS = {
    "desktop": {"viewport": {"width": 1200, "height": 860}},
    "phone": {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True},
}
OPTIONS = {"reversi": {"size": "6"}, "duel": {"max_plies": "30"}, "curling": {"ends": "1"}, "connect4": {"rows": "4"}}
CONNECT_FOUR = ROOT / "examples" / "connect_four" / "connect_four"
PATIENCE = 120_000  # ms; a cold server compiles first


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    MaskablePPO("MlpPolicy", OpponentEnv("tictactoe"), seed=0).save(
        model := tmp_path_factory.mktemp("sb3") / "model.zip"
    )
    command = [
        sys.executable,
        "-m",
        "bonspiel",
        "play",
        f"sb3:path={model}",
        "--port",
        "0",
        "--no-browser",
        "--import",
        CONNECT_FOUR,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().split()[-1]
        server.kill()


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])


class Player:
    def __init__(self, page, touches):
        self.page, self.touches = page, touches

    def press(self, target, **where):
        locator = self.page.locator(target) if isinstance(target, str) else target
        (locator.tap if self.touches else locator.click)(**where)

    def open(self, game):
        self.press(f"[data-game={game}]")
        expect(self.page.locator(f"[data-game={game}]")).to_have_attribute("aria-current", "true")
        self.settle()

    def settle(self):
        expect(self.page.locator("main")).to_have_attribute("aria-busy", "false")

    def wait_for_ply(self, ply):
        expect(self.page.locator("main")).to_have_attribute("data-ply", str(ply))

    def ply(self):
        return int(self.page.locator("main").get_attribute("data-ply"))

    def move(self, rng):
        """Clicks at random on what the page offers, until that makes a move."""
        page, before = self.page, self.ply()
        if page.locator("#shot").is_visible():
            box = page.locator("#board").bounding_box()
            self.press("#board", position={"x": box["width"] * rng.uniform(0.45, 0.55), "y": box["height"] * 0.27})
            self.press(f"[name=weight][value={rng.choice(['draw', 'tap', 'hit'])}]")
            self.press("#throw")
        else:
            if not page.locator("#actions button, .target").count():
                self.press(rng.choice(page.locator(".movable").all()))
            self.press(rng.choice(page.locator("#actions button, .target").all()))
        expect(page.locator("main")).not_to_have_attribute("data-ply", str(before))

    def saved(self, folder):
        with self.page.expect_download() as download:
            self.press("#save")
        download.value.save_as(folder / "saved.jsonl")
        return read_records(folder / "saved.jsonl")[0]


@pytest.fixture
def visit(browser, address):
    contexts, faults = [], []

    def visit(screen="desktop", motion="reduce"):
        contexts.append(browser.new_context(reduced_motion=motion, **SCREENS[screen]))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE)
        page.on(
            "console",
            lambda message: message.type == "error" and "400" not in message.text and faults.append(message.text),
        )
        page.on("pageerror", faults.append)
        page.on(
            "request",
            lambda request: request.url.removeprefix("blob:").startswith(address) or faults.append(request.url),
        )
        page.goto(address)
        player = Player(page, screen == "phone")
        player.wait_for_ply(0)
        return player

    yield visit
    for context in contexts:
        context.close()
    assert faults == []


@pytest.mark.parametrize("screen", SCREENS)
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
