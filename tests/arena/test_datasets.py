"""Collected games, checked by playing them again."""

import json

import numpy as np
import pytest
from helpers import DATA

from bonspiel.arena import collect, match
from bonspiel.cli import main
from bonspiel.envs import InputError, initial_state


@pytest.mark.parametrize("spec", ["reversi:size=4", "duel:max_plies=20", "curling:ends=2,reward=points"])
def test_each_row_is_what_a_state_shows(spec, tmp_path):
    data = collect(
        spec, "random", games=10, opening_plies=2, record=tmp_path / "games.jsonl", out=tmp_path / "data.npz"
    )
    rows = []
    for number, record in enumerate(match(spec, "random", "random", games=10, opening_plies=2).records):
        end, state = (initial_state(spec, moves=moves, seed=record.seed) for moves in (record.moves, record.moves[:2]))
        for action in end.history()[2:]:
            mover, after = state.current_player(), state.child(action)
            value = end.returns()[mover] - state.returns()[mover]
            rows.append((state.observation(), action, after.rewards()[mover], value, mover, number))
            state = after
        assert np.array_equal(data.final_observations[number], [end.observation(0), end.observation(1)])
    stored = np.load(tmp_path / "data.npz")
    for name, expected in zip(
        ("observations", "actions", "rewards", "values", "movers", "games"), zip(*rows, strict=True), strict=True
    ):
        assert stored[name] == pytest.approx(np.array(expected)), name
    assert str(stored["game"]) == spec and data.values.any()
    assert len(collect(spec, records=tmp_path / "games.jsonl")) == len(data)


def test_files_are_collected_without_their_unfinished_games(tmp_path, capsys):
    (tmp_path / "games.txt").write_text("a1 a2 b1 b2 c1\nb2 a1\n")
    main(
        [
            "collect",
            "tictactoe",
            "--records",
            str(tmp_path / "games.txt"),
            "--out",
            str(tmp_path / "data.npz"),
            "--json",
        ]
    )
    printed, stored = capsys.readouterr(), np.load(tmp_path / "data.npz")
    assert json.loads(printed.out)["moves"] == 5 and "left out 1 games" in printed.err
    assert (stored["actions"].tolist(), stored["values"].tolist()) == ([0, 3, 1, 4, 2], [1, -1, 1, -1, 1])
    assert stored["action_masks"].sum(axis=1).tolist() == [9, 8, 7, 6, 5]


def test_a_minari_data_set_replays_in_its_own_env(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    data = collect("reversi:size=4", "random", "alphabeta:depth=1", games=6, opening_plies=0, minari="small/reversi-v0")
    dataset = minari.load_dataset("small/reversi-v0")
    assert (dataset.total_episodes, dataset.total_steps) == (12, len(data))
    env, episodes = dataset.recover_environment(), list(dataset.iterate_episodes())
    assert env.observation_space == dataset.observation_space
    for own, other in zip(episodes[::2], episodes[1::2], strict=True):
        replies = iter(other.actions)
        env = dataset.recover_environment(seat=0, opponent=lambda *_, replies=replies: next(replies))
        steps = [(env.reset()[0], 0, False), *(env.step(action)[:3] for action in own.actions)]
        observations, rewards, ended = map(np.array, zip(*steps, strict=True))
        assert np.array_equal(observations, own.observations)
        assert np.array_equal((rewards[1:], ended[1:]), (own.rewards, own.terminations))
        assert own.infos["action_mask"][range(len(own)), own.actions].all()
        assert other.rewards.sum() == -own.rewards.sum()
    for name, cause in [
        ("small/reversi-v0", "already exists"),
        ("../x-v0", "has the form"),
        ("no version", "has the form"),
        ("name", "has the form"),
    ]:
        with pytest.raises(InputError, match=cause):
            collect("reversi", "nobody", minari=name)


def test_misuse_is_named(tmp_path):
    for arguments, cause in [
        (dict(), "name an agent"),
        (dict(first="random", out=tmp_path / "data.csv"), r"\.npz"),
        (dict(records=next(DATA.rglob("*.dcl2"))), "is of curling"),
    ]:
        with pytest.raises(InputError, match=cause):
            collect("reversi", **arguments)
