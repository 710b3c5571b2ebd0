"""Players that are slow, that fail, or that answer wrongly. All are scripted."""

import itertools
import json
import threading

import gymnasium
import numpy as np
import pytest
from any_player import listed_moves, pick
from helpers import BOARD_GAMES

from bonspiel.agents import Agent, Delegate, PlayerFailedError, from_state, from_text, make_agent
from bonspiel.arena import exam, exam_questions, match, read_records, tournament
from bonspiel.cli import main
from bonspiel.envs import GameEnv, InputError, State, initial_state
from bonspiel.envs.core import replayed

pytestmark = pytest.mark.filterwarnings("ignore:.*(were forfeited|were left)")


def first_listed(prompt):
    return f"I think [{listed_moves(prompt)[0]}]"


def first_legal(state):
    return state.legal_actions()[0]


def by_mask(_, mask):
    return mask.argmax()


def moves_of(result):
    return [record.moves for record in result.records]


@pytest.mark.parametrize("game", BOARD_GAMES)
def test_a_text_player_plays_the_games_of_the_aec_env(game):
    player = from_text(lambda prompt: f"Not [a1]. I play [{pick(listed_moves(prompt)).upper()}]", concurrency=4)
    result = match(game, player, player, games=10, opening_plies=3)
    env = GameEnv(game)
    for record in result.records:
        moves = record.moves[: record.opening]
        env.reset(options={"moves": moves})
        while not env.last()[2]:
            moves.append(pick([env.game.format_move(action) for action in env.last()[0]["action_mask"].nonzero()[0]]))
            env.step(env.game.parse_move(moves[-1]))
        assert moves == record.moves
    assert result.illegal_replies == (0, 0)


def test_a_state_player_may_give_an_action_or_notation_and_may_change_its_state():
    def careless(state):
        action = first_legal(state)
        state.apply_action(action)
        return state.action_to_string(action)

    expected = moves_of(match("reversi:size=4", by_mask, "random", games=6))
    for choose in (first_legal, careless, lambda state: np.int8(first_legal(state))):
        assert moves_of(match("reversi:size=4", from_state(choose), "random", games=6)) == expected
    for shot in ([0, 0, -1], "in-turn draw"):
        assert match("curling:ends=1", from_state(lambda _, shot=shot: shot), "random", games=4).score > 0.7


def test_calls_run_at_once_up_to_each_players_own_limit():
    class Counted:
        def __init__(self, together):
            self.barrier = threading.Barrier(together)
            self.lock = threading.Lock()
            self.running = self.most = self.calls = 0

        def __call__(self, first, mask=None):
            with self.lock:
                self.calls += 1
                self.running += 1
                self.most = max(self.most, self.running)
                is_early = self.calls <= self.barrier.parties
            if is_early:
                self.barrier.wait(60)
            threading.Event().wait(0.001)
            with self.lock:
                self.running -= 1
            return first_legal(first) if mask is None else mask.argmax()

    for make_opponent in (from_state, lambda function: function):
        player, opponent = Counted(8), Counted(1)
        match("tictactoe", from_state(player, concurrency=8), make_opponent(opponent), games=24, opening_plies=2)
        assert (player.most, opponent.most) == (8, 1)

    player = Counted(4)
    gymnasium.make_vec("bonspiel/TicTacToe-v0", 9, opponent=from_state(player, concurrency=4), seat=1).reset(seed=0)
    assert (player.most, player.calls) == (4, 9)


def test_an_illegal_reply_is_counted_kept_and_retried(tmp_path):
    raw = "Hm\u2026 \ud83d =1+1 [z9]\n"

    def second_time_lucky(prompt):
        return first_listed(prompt) if "'z9' is not one move" in prompt else raw

    result = match("tictactoe", "random", from_text(second_time_lucky), games=10, record=tmp_path / "games.jsonl")
    assert moves_of(result) == moves_of(match("tictactoe", "random", by_mask, games=10))
    assert read_records(tmp_path / "games.jsonl") == result.records
    for number, record in enumerate(result.records):
        own_plies = range(1 - number % 2, len(record.moves), 2)
        assert [(each.ply, each.player, each.reply) for each in record.illegal_replies] == [
            (ply, ply % 2, raw) for ply in own_plies
        ]
    assert result.illegal_replies == (0, sum(len(record.illegal_replies) for record in result.records))
    assert "illegal replies, 0 against" in result.notes()[-1]


@pytest.mark.parametrize(("options", "replies"), [({}, 3), ({"retries": 0}, 1), ({"on_illegal": "forfeit"}, 1)])
@pytest.mark.parametrize(("make", "reply"), [(from_text, "pass"), (from_state, 99), (from_state, -1)])
def test_illegal_replies_forfeit_once_the_retries_are_used(make, reply, options, replies):
    result = match("tictactoe", make(lambda _: reply, **options), "random", games=4)
    assert (result.forfeits, result.illegal_replies) == (4, (4 * replies, 0))
    assert result.records[0].illegal_replies[0].reply == str(reply)


def raise_an_error(_):
    raise ConnectionError("the server is down")


@pytest.mark.parametrize("fault", [raise_an_error, lambda _: None, "hang"])
def test_a_failure_changes_no_game(fault):
    released = threading.Event()
    calls = itertools.count()

    def flaky(prompt):
        if next(calls) not in (3, 8, 9):  # the last two use up a move's retries, so that its game is played again
            return first_listed(prompt)
        return released.wait() if fault == "hang" else fault(prompt)

    try:
        result = match("tictactoe", from_text(flaky, timeout=0.3, retries=1), "random", games=6)
    finally:
        released.set()
    assert moves_of(result) == moves_of(match("tictactoe", by_mask, "random", games=6))
    assert (result.unplayed, result.failure, result.illegal_replies) == (0, None, (0, 0))


def test_failures_do_not_use_up_the_retries_of_illegal_replies():
    script = itertools.cycle([None, None, ""])

    def player(prompt):
        return first_listed(prompt) if prompt.count("was refused") == 2 else next(script)

    assert match("tictactoe", from_text(player), "random", games=2).forfeits == 0


def fails_after_the_centre(state):
    if state.history() == [4]:
        raise_an_error(state)
    return first_legal(state)


def test_a_game_that_always_fails_is_unplayed_and_not_scored():
    whole = match("tictactoe", by_mask, "random", games=60)
    kept = [number for number, record in enumerate(whole.records) if number % 2 == 0 or record.moves[0] != "b2"]
    with pytest.warns(UserWarning, match="left unplayed.*the server is down"):
        result = match("tictactoe", from_state(fails_after_the_centre), "random", games=60)
    assert (result.numbers, result.games, result.unplayed) == (kept, len(kept), 60 - len(kept))
    assert result.unplayed > 0
    assert moves_of(result) == [whole.records[number].moves for number in kept]
    assert result.wins == sum(whole.records[number].winner == number % 2 for number in kept)
    assert (result.by_seat[0], result.forfeits) == (whole.by_seat[0], 0)
    assert "ConnectionError" in json.loads(json.dumps(result.summary()))["failure"]


def test_a_game_whose_twin_is_unplayed_still_counts_as_a_repeat():
    calls = itertools.count()
    player = from_state(lambda state: None if next(calls) < 3 else first_legal(state), retries=0)
    result = match("tictactoe", player, by_mask, games=6)
    assert (result.numbers, result.distinct_games) == ([1, 2, 3, 4, 5], 2)


def test_a_tournament_rates_the_games_that_were_played():
    result = tournament("tictactoe", [from_state(fails_after_the_centre), "random"], games=200)
    (played,) = result.matches
    assert played.unplayed > 0
    first, second = (played.by_seat[seat] for seat in (0, 1))
    logits = [np.log(score / (1 - score)) for score in ((t.wins + t.draws / 2) / t.games for t in (first, second))]
    own = next(rating for rating in result.ratings if rating.agent != "random")
    assert 2 * own.elo == pytest.approx(400 / np.log(10) * np.mean(logits), abs=3)


def test_a_player_that_is_down_is_not_asked_for_ever():
    calls = []

    def down(prompt):
        calls.append(prompt)
        raise_an_error(prompt)

    for run in (match, lambda game, agent, _: exam(game, agent)):
        calls.clear()
        with pytest.raises(PlayerFailedError, match="down failed: ConnectionError") as failure:
            run("tictactoe", from_text(down), "random")
        assert isinstance(failure.value.__cause__, ConnectionError)
        assert len(calls) <= 90
    with pytest.raises(PlayerFailedError):
        gymnasium.make("bonspiel/TicTacToe-v0", opponent=from_text(down), seat=1).reset()


@pytest.mark.parametrize(
    "options", [{"timeout": 0}, {"retries": -1}, {"concurrency": 0}, {"concurrency": 10**6}, {"on_illegal": "skip"}]
)
def test_bad_options(options):
    with pytest.raises(InputError, match=f"{next(iter(options))} must be"):
        from_text(first_listed, **options)
    with pytest.raises(InputError, match="is a function"):
        from_state("perfect")


@pytest.mark.parametrize("kind", ["from_state", "subclass", "delegate"])
def test_an_agent_is_shown_the_history_everywhere(kind):
    seen = []

    def choose(state):
        seen.append(str(initial_state("tictactoe", moves=state.history())) == str(state))
        return first_legal(state)

    class Historian(Agent):
        def act(self, games, rows):
            assert games.trails
            return np.array([choose(State.of(games, row)) for row in rows])

    agent = from_state(choose) if kind == "from_state" else Historian(initial_state("tictactoe").game)
    if kind == "delegate":
        agent = Delegate(make_agent(agent, "tictactoe"))

    def in_a_vector_env():
        envs = gymnasium.make_vec("bonspiel/TicTacToe-v0", 4, opponent=agent, seat="random", opening_plies=2)
        _, info = envs.reset(seed=0)
        for _ in range(12):
            *_, info = envs.step(info["action_mask"].argmax(axis=1))

    for use in (
        lambda: match("tictactoe", agent, "random", games=4, opening_plies=2),
        lambda: exam("tictactoe", agent, positions=10),
        in_a_vector_env,
    ):
        seen.clear()
        use()
        assert seen and all(seen)


def test_an_exam_grades_a_text_player_as_it_does_a_function():
    expected = exam("tictactoe", by_mask, positions=200).summary() | {"agent": "first_listed"}
    assert exam("tictactoe", from_text(first_listed, concurrency=4), positions=200).summary() == expected


def test_only_a_player_that_repeats_its_moves_is_called_unbeatable():
    search = make_agent("minimax", "tictactoe")

    def best(state):
        return search.analyse(replayed(state.game, moves=state.history()), 0).best

    first_moves = itertools.cycle(range(9))
    assert exam("tictactoe", from_state(best), positions=1).beatable is False
    varying = from_state(lambda state: best(state) if state.history() else next(first_moves))
    assert exam("tictactoe", varying, positions=1).beatable is None


def test_an_exam_counts_an_illegal_answer_as_a_mistake_and_a_failure_as_nothing(tmp_path):
    questions = exam_questions("tictactoe", positions=30)
    scripts = {each["prompt"]: (number % 3, each) for number, each in enumerate(questions)}

    def player(prompt):
        kind, question = scripts.get(prompt, (2, None))
        return [question["right_moves"][0], "[z9]"][kind] if kind < 2 else raise_an_error(prompt)

    with pytest.warns(UserWarning, match="stays open"):
        result = exam("tictactoe", from_text(player, retries=0), positions=30, out=tmp_path / "exam.jsonl")
    assert (result.positions, result.mistakes, result.illegal_replies, result.unanswered) == (20, 10, 10, 10)
    lines = list(map(json.loads, (tmp_path / "exam.jsonl").read_text().splitlines()))
    assert [line["is_right"] for line in lines] == [True, False, None] * 10
    assert [line["illegal_replies"] for line in lines] == [[], ["[z9]"], []] * 10
    assert [line["prompt"] for line in lines] == list(scripts)


def test_the_right_moves_of_the_data_set_are_those_of_plain_minimax(tmp_path, capsys):
    def value(state, player):
        if state.is_terminal():
            return state.returns()[player]
        best = max if state.current_player() == player else min
        return best(value(state.child(action), player) for action in state.legal_actions())

    main(["exam", "tictactoe", "--positions", "20", "--out", str(tmp_path / "questions.jsonl"), "--json"])
    assert json.loads(capsys.readouterr().out)["positions"] == 20
    for line in map(json.loads, (tmp_path / "questions.jsonl").read_text().splitlines()):
        state = initial_state(line["game"], moves=line["moves"])
        values = {
            move: value(state.child(state.string_to_action(move)), state.current_player())
            for move in listed_moves(line["prompt"])
        }
        best = max(values.values())
        assert line["right_moves"] == [move for move in values if values[move] == best] != line["legal_moves"]
        assert (line["position"], line["result"]) == (str(state), {1: "win", 0: "draw"}[best])
    with pytest.raises(SystemExit, match="2"):
        main(["exam", "tictactoe"])
