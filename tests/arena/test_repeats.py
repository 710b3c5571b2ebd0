"""A game that is played again is no new evidence."""

import json
import zlib

import numpy as np
import pytest

from bonspiel.arena import match, tournament
from bonspiel.cli import main

EXPERTS = "expert:nodes=60", "expert:nodes=50"


def hashing(salt):
    """A deterministic agent that does not say so. Any two are equally strong."""

    def choose(observation, mask):
        choose.calls += 1
        legal = np.flatnonzero(mask)
        return legal[zlib.crc32(observation.tobytes() + bytes([salt])) % 1009 % len(legal)]

    choose.calls = 0
    return choose


@pytest.fixture
def openings(tmp_path):
    (tmp_path / "openings.txt").write_text("f5 d6\nf5 f6\nf5 f4\nf5 d6 c3\nf5 d6 c5\n")
    return tmp_path / "openings.txt"


@pytest.mark.parametrize("workers", [1, 3])
def test_deterministic_agents_play_each_opening_once(openings, workers):
    once = match("reversi", *EXPERTS, games=10, openings=openings)
    asked_for_more = match("reversi", *EXPERTS, games=14, openings=openings, workers=workers)
    assert (once.unplayed_repeats, once.notes()) == (0, [])
    assert (asked_for_more.games, asked_for_more.unplayed_repeats) == (10, 4)
    assert asked_for_more.interval == pytest.approx(once.interval)


def test_the_command_says_why_it_stopped(openings, capsys):
    command = ["match", "reversi", *EXPERTS, "--openings", str(openings), "--games", "20000", "--sprt"]
    main(command)
    assert "stopped after 10 games, since the other 19,990 would repeat" in " ".join(capsys.readouterr().out.split())
    main([*command, "--json"])
    printed = json.loads(capsys.readouterr().out)
    assert (printed["games"], printed["mostly_repeats"], printed["sprt"]["verdict"]) == (10, True, "undecided")


@pytest.mark.parametrize(("opening_plies", "distinct"), [(0, 2), (1, 18)])
def test_agents_that_do_not_say_so_are_found_to_be_deterministic(opening_plies, distinct):
    first = hashing(0)
    result = match("tictactoe", first, hashing(1), games=20_000, opening_plies=opening_plies)
    assert result.distinct_games == distinct <= result.games < 200
    assert result.games + result.unplayed_repeats == 20_000
    assert result.effective_games <= distinct
    assert first.calls < 20_000


def test_a_few_replays_do_not_narrow_the_interval():
    once, often = (match("reversi", hashing(0), hashing(1), games=games, opening_plies=0) for games in (2, 20))
    assert (often.games, often.mostly_repeats) == (20, True)
    assert often.interval == pytest.approx(once.interval)
    assert "2 of the 20 games differ" in often.notes()[0]
    assert not match("reversi", hashing(0), hashing(1), games=20).mostly_repeats


def test_luck_makes_every_game_new():
    noisy = match("curling:ends=1", "rules", "rules", games=40)
    assert (noisy.games, noisy.effective_games) == (40, 40)
    assert match("curling:ends=1,noise=0", "rules", "rules", games=40).games == 2


def test_agents_that_vary_play_on_from_one_opening():
    result = match("tictactoe", "random", hashing(0), games=1000)
    assert (result.games, result.effective_games) == (1000, 1000)


def test_replays_do_not_narrow_ratings(openings):
    agents = {f"agent {salt}": hashing(salt) for salt in range(3)}
    once, thrice = (tournament("reversi", agents, games=games, openings=openings) for games in (10, 30))
    assert [each.games for each in thrice.matches] == [30] * 3
    for one, other in zip(once.ratings, thrice.ratings, strict=True):
        assert other.interval == pytest.approx(one.interval, abs=0.1)


def test_a_tournament_rates_matches_of_different_lengths(openings):
    result = tournament("reversi", [*EXPERTS, "random"], games=20, openings=openings)
    assert [each.games for each in result.matches] == [10, 20, 20]
    assert result.ratings[-1].agent == "random"
    assert any("stopped after 10 games" in note for note in result.table().notes)
