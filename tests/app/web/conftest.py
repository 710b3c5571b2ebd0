"""A real server, and a person at Chromium."""

import shutil
import subprocess
import sys

import connect_four  # noqa: F401  (so that its saved games can be read here)
import pytest
from helpers import ROOT
from playwright.sync_api import expect, sync_playwright
from sb3_contrib import MaskablePPO

from bonspiel.agents import Architecture, Network
from bonspiel.arena import read_records
from bonspiel.envs import make_game
from bonspiel.wrappers import OpponentEnv

SCREENS = {
    "desktop": {"viewport": {"width": 1200, "height": 860}},
    "phone": {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True},
    "phone on its side": {"viewport": {"width": 740, "height": 360}, "has_touch": True, "is_mobile": True},
}
CONNECT_FOUR = ROOT / "examples" / "connect_four" / "connect_four"
# Each new window would start hidden pages for its address bar, and a spare process. They cost a second for each test.
UNUSED_FEATURES = ["WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "PreloadTopChromeWebUI"]
UNUSED_FEATURES += ["SpareRendererForSitePerProcess"]
# Our list takes the place of Playwright's, so it repeats those that would use the network or hold back input.
UNUSED_FEATURES += ["MediaRouter", "OptimizationHints", "HttpsUpgrades", "LensOverlay", "PaintHolding"]
# Without a graphics card Chromium would emulate one, which costs far more than drawing the page directly.
BROWSER_FLAGS = ["--disable-quic", "--disable-gpu", "--disable-software-rasterizer"]
BROWSER_FLAGS += [f"--disable-features={','.join(UNUSED_FEATURES)}"]
PATIENCE = 120_000  # ms; a cold server compiles first


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agents")
    MaskablePPO("MlpPolicy", OpponentEnv("tictactoe"), seed=0).save(folder / "model.zip")
    Network(make_game("openspiel:game=tic_tac_toe"), Architecture("mlp")).weights().save(folder / "theirs")
    command = [sys.executable, "-m", "bonspiel", "play", f"sb3:path={folder / 'model.zip'}", folder / "theirs"]
    command += ["--port", "0", "--no-browser"]
    for module in (CONNECT_FOUR, ROOT / "examples" / "breakthrough.py", ROOT / "examples" / "pig.py"):
        command += ["--import", module]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().split()[-1]
        server.kill()


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=BROWSER_FLAGS)


class Requests:
    """Holds back or fails the page's requests, as `treat` says: `pass`, `hold` or `fail` for a route's name."""

    def __init__(self, page, treat):
        self.page, self.treat, self.held = page, treat, []
        page.route("**/api/*", self._answer)

    def _answer(self, route):
        treatment = self.treat(route.request.url.rpartition("/")[2].partition("?")[0])
        {"pass": route.continue_, "fail": route.abort, "hold": lambda: self.held.append(route)}[treatment]()

    def only(self, name, treatment):
        self.treat = lambda each: treatment if each == name else "pass"

    def wait_until_held(self):
        while not self.held:
            self.page.wait_for_timeout(20)

    def mend(self):
        self.treat = lambda name: "pass"
        while self.held:
            self.held.pop().continue_()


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
            if page.locator(".proposed").count():
                self.press("#actions .primary")
        expect(page.locator("main")).not_to_have_attribute("data-ply", str(before))

    def moves(self):
        return self.page.locator("#moves button").all_inner_texts()

    def load(self, file, text, ply):
        file.write_text(text)
        self.page.set_input_files("#file", file)
        self.wait_for_ply(ply)
        self.settle()

    def seat(self, *players):
        for seat, name in enumerate(players):
            self.page.select_option(f"#player{seat}", name)
            self.settle()

    def new_game(self, *players, **options):
        for seat, name in enumerate(players):
            self.page.select_option(f"#next{seat}", name)
        for name, value in options.items():
            field = self.page.locator(f"#options [name={name}]")
            (field.select_option if field.evaluate("each => each.matches('select')") else field.fill)(str(value))
        self.press("#new")
        self.settle()

    def play(self, *cells):
        """Each move is a person's, and its cell is a number."""
        for cell in cells:
            before = self.ply()
            self.press(f"[data-cell='{cell}']")
            if self.page.locator(".proposed").count():
                self.press("#actions .primary")
            self.wait_for_ply(before + 1)

    def earlier(self):
        return self.page.locator("#earlier .restore").all_text_contents()

    def is_in_sight(self, selector):
        """Whether all of it is on the screen, as that is scrolled now."""
        box, screen = self.page.locator(selector).bounding_box(), self.page.viewport_size
        right, bottom = box["x"] + box["width"], box["y"] + box["height"]
        return min(box["x"], box["y"]) >= 0 and right <= screen["width"] and bottom <= screen["height"]

    def hold_requests(self, treat=lambda name: "pass"):
        return Requests(self.page, treat)

    def saved(self, folder):
        with self.page.expect_download() as download:
            self.press("#save")
        download.value.save_as(folder / "saved.jsonl")
        return read_records(folder / "saved.jsonl")[0]


@pytest.fixture
def visit(browser, address):
    contexts, faults = [], []

    def visit(screen="desktop", motion="reduce", prepare=None, beside=None):
        """With `beside`, it opens another tab in that player's browser."""
        if not beside:
            contexts.append(browser.new_context(reduced_motion=motion, **SCREENS[screen]))
        page = (beside.page.context if beside else contexts[-1]).new_page()
        page.set_default_timeout(PATIENCE)
        page.on(
            "console",
            lambda message: (
                message.type == "error" and "Failed to load" not in message.text and faults.append(message.text)
            ),
        )
        page.on("response", lambda response: response.status in (404, 500) and faults.append(response.url))
        page.on("pageerror", faults.append)
        page.on(
            "request",
            lambda request: request.url.removeprefix("blob:").startswith(address) or faults.append(request.url),
        )
        player = Player(page, screen != "desktop")
        if prepare:
            prepare(player)
        page.goto(address)
        if not prepare:
            page.wait_for_selector("main[data-ply]")
        return player

    yield visit
    for context in contexts:
        context.close()
    assert faults == []
