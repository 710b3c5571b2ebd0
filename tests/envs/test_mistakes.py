"""A mistake in a user's rules is reported at its line, and rules can run as plain Python."""

import runpy

import pytest
from breakthrough import Breakthrough
from helpers import ROOT, run_python
from pig import Pig

from bonspiel.arena import match
from bonspiel.envs import Batch, InputError, make_game
from bonspiel.envs.reversi import Reversi
from bonspiel.testing import check_game

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
CAPTURE = "is_capture = state[HEADER + target] != 0"


def with_mistake(folder, right, wrong):
    source = (ROOT / "examples" / "breakthrough.py").read_text().partition("bonspiel.register_game")[0]
    assert right in source
    file = folder / "rules.py"
    file.write_text(source.replace(right, wrong) + "def helper(state):\n    return True\nTABLE = [1, 2]\n")
    return file


def play_one_move(file):
    games = Batch(make_game(runpy.run_path(file)["Breakthrough"]()))
    games.play(games.rows, games.random_actions(games.rows))
    games.observe(games.rows, games.movers(games.rows))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        (CAPTURE, "is_capture = state[HEADER + target / 1] != 0", "an index must be a whole number"),
        (CAPTURE, "is_capture = state[HEADER + targte] != 0", "'targte' is not defined"),
        (CAPTURE, "is_capture = helper(state)", "helper is plain Python, so it needs @jit"),
        (CAPTURE, "is_capture = TABLE[target]", "TABLE must be a tuple or a numpy array"),
        (CAPTURE, "is_capture = self.has_pieces(state)", "the arguments do not fit: has_pieces("),
        (CAPTURE, "is_capture = self.count = 3", "whatever changes belongs in the state"),
        (CAPTURE, "is_capture = np.zeros(3)[0]", "`allocates = False`"),
        ("return action // 3 + sign_of(player) * self.size", "return action // 3 + self.sise", "sise is neither"),
        ("end_turn(state, action)", "end_turn(action, state)", "the arguments do not fit: end_turn("),
    ],
)
def test_a_typing_mistake_is_reported_at_its_line(right, wrong, cause, tmp_path):
    file = with_mistake(tmp_path, right, wrong)
    line = next(number for number, text in enumerate(file.read_text().splitlines(), 1) if wrong in text)
    with pytest.raises(InputError) as raised:
        play_one_move(file)
    first, source, _ = str(raised.value).splitlines()
    assert first.startswith(f"{file}, line {line},")
    assert cause in first
    assert wrong in source


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("return in_the_way == 0 or", "in_the_way == 0 or", r"line \d+, in is_legal: it must return True or False"),
        (", chance: np.ndarray", "", r"line \d+: the method must be play\(self, state, action, chance\)"),
        ("def observe", "def observes", r"needs the method observe\("),
        ("return 3 * self.size * self.size", "return 6 * self.size**2 / 2", "action_count must give a whole number"),
        ("def is_legal", "def legal", r"Breakthrough needs the method is_legal\("),
    ],
)
def test_a_rule_that_breaks_the_contract_is_named(right, wrong, message, tmp_path):
    with pytest.raises(InputError, match=message):
        play_one_move(with_mistake(tmp_path, right, wrong))


@pytest.mark.slow
def test_the_command_line_reports_a_mistake_in_a_few_lines(tmp_path):
    file = with_mistake(tmp_path, CAPTURE, "is_capture = helper(state)")
    file.write_text(file.read_text() + "bonspiel.register_game('mine', Breakthrough)\n")
    done = run_python("-m", "bonspiel", "match", "mine", "random", "random", "--import", file, check=False)
    assert done.returncode == 2
    assert "helper is plain Python" in done.stderr
    assert len(done.stderr.splitlines()) <= 4


def test_turning_numba_off_points_to_the_way_that_works():
    done = run_python("-m", "bonspiel", "match", "tictactoe", "random", "random", check=False, NUMBA_DISABLE_JIT="1")
    assert done.returncode == 2
    assert "compiled = False" in done.stderr


class PlainBreakthrough(Breakthrough):
    compiled = False


class PlainPig(Pig):
    compiled = False


class Talkative(Breakthrough):
    compiled = False

    def play(self, state, action, chance):
        print(f"playing {self.format_move(action)}")
        if action == self.parse_move("a2f"):
            raise LookupError("the user's own")
        super().play(state, action, chance)


@pytest.mark.slow
@pytest.mark.parametrize(("compiled", "plain"), [(Breakthrough(5), PlainBreakthrough(5)), (Pig(10), PlainPig(10))])
def test_uncompiled_rules_play_the_same_games(compiled, plain):
    check_game(plain, games=3)
    results = [match(game, "alphabeta:depth=2", "mcts:playouts=10", games=4) for game in (compiled, plain)]
    fast, slow = ([record.moves for record in result.records] for result in results)
    assert fast == slow


def test_uncompiled_rules_can_print_and_raise(capsys):
    games = Batch(Talkative())
    games.play_listed(0, "b2f b5f")
    assert capsys.readouterr().out == "playing b2f\nplaying b5f\n"
    with pytest.raises(LookupError, match="the user's own") as raised:
        games.play_listed(0, "a2f")
    assert raised.traceback[-1].name == "play"


class PlainReversi(Reversi):
    compiled = False


def test_rules_that_python_cannot_run_say_so():
    with pytest.raises(InputError, match="run only compiled"):
        make_game(PlainReversi())
