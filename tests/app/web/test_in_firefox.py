"""The page's main jobs in a second browser."""

import shutil

import firefox
import pytest

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("page")]


@pytest.fixture(scope="module")
def send(tmp_path_factory):
    program = shutil.which("firefox-esr")
    if not program:
        pytest.skip("needs Debian's Firefox")
    with firefox.running(program, tmp_path_factory.mktemp("profile")) as send:
        yield send


@pytest.fixture(params=[1200, 360])
def new_tab(send, address, request):
    user = send("browser.createUserContext")["userContext"]
    yield lambda: firefox.Tab(send, user, address, request.param)
    send("browser.removeUserContext", userContext=user)


def test_games_are_played_and_kept_in_two_tabs(new_tab):
    first = new_tab()
    first.click("[data-cell='19']")
    first.wait_for_ply(2)
    moves = first.texts("#moves button")
    first.evaluate("player1.focus()")
    first.press("h")
    first.find("#board .hint")
    assert first.value("player1.value") == "medium"

    second = new_tab()
    second.click("#new")
    second.wait_for_ply(0)
    second.click("[data-game=curling]")
    second.click("#throw")
    second.wait_for_ply(2)
    first.wait_for_text("#earlier .restore", "Curling, 8 ends: Unfinished 0\u20130")
    second.open()
    second.click("#earlier .restore")
    second.wait_for_text("#in-force", "Reversi")
    assert second.texts("#moves button") == moves
    assert second.value("document.documentElement.scrollWidth <= innerWidth")


def test_a_file_is_loaded_reviewed_and_tried_again(new_tab, tmp_path):
    tab = new_tab()
    (tmp_path / "games.csv").write_text("id,black,white,moves\n1,Ann,Bo,b2 b1 b3 a1\n")
    tab.click("[data-game=tictactoe]")
    tab.wait_for_text("#in-force", "Tic-tac-toe")
    tab.load(tmp_path / "games.csv")
    tab.wait_for_text("#names", "Ann against Bo")
    tab.click("#review")
    tab.click("#next-mistake")
    tab.wait_for_text("#verdict", "Move 2, b1: O lost exactly 50.0%")
    tab.click("#copy")
    tab.wait_for_text("#note", "The position is")
    assert tab.value("position.value") == "----X---- O"
    tab.click("#try")
    tab.wait_for_text("#verdict", "Find a better move")
    tab.click("[data-cell='0']")
    tab.wait_for_text("#verdict", "Your try. Move 2, a1: O lost nothing")
