"""Users' own models as agents. The oracle is the model itself, in the env that it was trained on."""

import copy
import json
import pickle
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from fastapi.testclient import TestClient
from gymnasium.wrappers import FlattenObservation, NormalizeObservation, RescaleAction, TransformObservation
from helpers import random_games
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import A2C, DQN, PPO, SAC
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecNormalize

from bonspiel import wrappers
from bonspiel.agents import batched, export, from_sb3, make_agent, named
from bonspiel.arena import analyse, exam, match, serve, tournament
from bonspiel.cli import main
from bonspiel.envs import Batch, InputError, make_game
from bonspiel.recipes import train
from bonspiel.web.roster import Roster
from bonspiel.web.server import make_app
from bonspiel.wrappers import OpponentEnv

pytestmark = pytest.mark.usefixtures("quick_reports", "few_random_starts")


def doubled(env):
    return TransformObservation(
        env, lambda planes: planes * 5 - 2, gymnasium.spaces.Box(-2, 3, env.observation_space.shape)
    )


def assert_plays_as_predict(model, env, agent, predict=None):
    """The move that the model makes through its env is the one that the agent makes in the bare game."""
    games, moves = env.unwrapped.batch.games, 0
    agent = make_agent(agent, games.game)
    for seed in range(4):
        (observation, info), ended = env.reset(seed=seed), False
        while not ended:
            masks = {"action_masks": info["action_mask"]} if isinstance(model, MaskablePPO) else {}
            action = (
                predict(observation, info) if predict else model.predict(observation, deterministic=True, **masks)[0]
            )
            chosen, ply = agent.act(games, games.rows)[0], len(games.trails[0].moves)
            observation, _, ended, _, info = env.step(action)
            assert games.trails[0].moves[ply] == pytest.approx(chosen, abs=1e-6)
            moves += 1
    assert moves > 8


@pytest.mark.parametrize(
    ("spec", "policy", "wrap"),
    [
        ("tictactoe", "MlpPolicy", lambda env: env),
        ("tictactoe", "MlpPolicy", FlattenObservation),
        ("tictactoe", "MultiInputPolicy", wrappers.mask_in_observation),
        ("reversi:size=6", "MlpPolicy", lambda env: Monitor(wrappers.channels_first(wrappers.canonical_symmetry(env)))),
        ("reversi:size=4", "MlpPolicy", lambda env: wrappers.canonical_symmetry(wrappers.history(env, 3))),
        ("duel:max_plies=30", "MlpPolicy", lambda env: wrappers.extra_planes(wrappers.symmetry(env, 3), "last_move")),
        ("curling:ends=1", "MlpPolicy", lambda env: wrappers.curling_grid(wrappers.symmetry(env, 1))),
    ],
)
def test_a_saved_model_plays_by_its_spec_alone(spec, policy, wrap, tmp_path):
    env = wrap(OpponentEnv(spec, seat="random"))
    (model := MaskablePPO(policy, env, seed=0)).save(tmp_path / "model")
    for agent in (f"sb3:path={tmp_path / 'model.zip'}", from_sb3(model), from_sb3(model, wrappers=wrap)):
        assert_plays_as_predict(model, env, agent)


@pytest.mark.parametrize(
    "wrap",
    [
        doubled,
        [wrappers.canonical_symmetry, doubled],
        [doubled, wrappers.flatten, partial(ActionMasker, action_mask_fn="action_masks")],
    ],
)
def test_other_libraries_wrappers_can_be_given(wrap):
    env = OpponentEnv("reversi:size=4", seat="random")
    for each in wrap if isinstance(wrap, list) else [wrap]:
        env = each(env)
    model = MaskablePPO("MlpPolicy", env, seed=0)
    assert_plays_as_predict(model, env, from_sb3(model, wrappers=wrap))


def test_a_spec_names_wrappers_and_is_refused_if_it_needs_them(tmp_path):
    env = wrappers.flatten(doubled(OpponentEnv("tictactoe")))
    (model := MaskablePPO("MlpPolicy", env, seed=0)).save(file := tmp_path / "model.zip")
    assert_plays_as_predict(model, env, f"sb3:wrappers={__file__}:doubled+bonspiel.wrappers:flatten,path={file}")
    with pytest.raises(InputError, match="another library's wrapper"):
        make_agent(f"sb3:path={file}", "tictactoe")


@pytest.mark.parametrize("algorithm", [PPO, A2C, DQN, QRDQN])
def test_a_model_that_knows_no_masks_plays_its_best_legal_move(algorithm, tmp_path):
    options = {"buffer_size": 10} if algorithm in (DQN, QRDQN) else {}
    (model := algorithm("MlpPolicy", "bonspiel/TicTacToe-v0", seed=0, **options)).save(tmp_path / "model")
    games = random_games("tictactoe", 200, 3)
    observations, masks = games.observe(games.rows, games.movers(games.rows))
    own, generator = model.predict(observations, deterministic=True)[0], torch.get_rng_state()
    chosen, was_legal = (
        make_agent(f"sb3:path={tmp_path / 'model'}", "tictactoe").act(games, games.rows),
        masks[games.rows, own] == 1,
    )
    assert games.legal(games.rows, chosen).all()
    assert np.array_equal(chosen == own, was_legal) and 0 < was_legal.mean() < 1
    assert torch.equal(generator, torch.get_rng_state())


@pytest.mark.parametrize(("algorithm", "options"), [(SAC, {"buffer_size": 10}), (PPO, {"use_sde": True})])
def test_continuous_models_play_curling(algorithm, options, tmp_path):
    (model := algorithm("MlpPolicy", env := OpponentEnv("curling:ends=1"), seed=0, **options)).save(tmp_path / "model")
    assert_plays_as_predict(model, env, f"sb3:path={tmp_path / 'model'}")
    rescale = partial(RescaleAction, min_action=np.float32(0), max_action=np.float32(1))
    model = algorithm("MlpPolicy", env := rescale(env), seed=0, **options)
    assert_plays_as_predict(model, env, from_sb3(model, wrappers=rescale))


@pytest.mark.parametrize(
    ("policy", "wrap", "keys"),
    [("MlpPolicy", lambda env: env, None), ("MultiInputPolicy", wrappers.mask_in_observation, ["observation"])],
)
def test_a_live_model_keeps_its_normaliser(policy, wrap, keys):
    normaliser = VecNormalize(wrap(wrappers.sb3_vec_env("tictactoe", 8, seed=0)), clip_obs=2, norm_obs_keys=keys)
    model = MaskablePPO(policy, normaliser, n_steps=8, seed=0).learn(64)

    def predict(observation, info):
        return model.predict(
            normaliser.normalize_obs(observation), action_masks=info["action_mask"], deterministic=True
        )[0]

    assert_plays_as_predict(model, wrap(OpponentEnv("tictactoe")), from_sb3(model), predict)


def trained_behind_a_normaliser(algorithm, spec, **normalising):
    normaliser = VecNormalize(wrappers.sb3_vec_env(spec, 4, seed=0), **normalising)
    options = {"n_steps": 16} if algorithm in (MaskablePPO, PPO) else {"buffer_size": 100, "learning_starts": 100}
    return algorithm("MlpPolicy", normaliser, seed=0, **options).learn(64), normaliser


NORMALISED = [(MaskablePPO, "tictactoe"), (DQN, "tictactoe"), (PPO, "curling:ends=1"), (SAC, "curling:ends=1")]


@pytest.mark.parametrize(("algorithm", "spec"), NORMALISED)
def test_a_saved_model_plays_behind_its_normaliser_or_not_at_all(algorithm, spec, tmp_path):
    model, normaliser = trained_behind_a_normaliser(algorithm, spec)
    model.save(file := tmp_path / "model.zip")
    normaliser.save(statistics := tmp_path / "statistics.pkl")
    with pytest.raises(InputError, match="VecNormalize"):
        make_agent(f"sb3:path={file}", spec)
    with pytest.raises(InputError, match="VecNormalize"):
        from_sb3(algorithm.load(file))

    games = random_games(spec, 100, 3)
    expected = make_agent(from_sb3(model), spec).act(games, games.rows)
    assert not np.allclose(make_agent(from_sb3(model.policy), spec).act(games, games.rows), expected)
    loaded = from_sb3(algorithm.load(file), vec_normalize=statistics)
    for agent in (f"sb3:vec_normalize={statistics},path={file}", loaded):
        for each in (made := make_agent(agent, spec), copy.deepcopy(made)):
            assert each.act(games, games.rows) == pytest.approx(expected)


@pytest.mark.parametrize(("algorithm", "spec"), NORMALISED)
def test_a_model_whose_rewards_alone_were_normalised_needs_no_statistics(algorithm, spec, tmp_path):
    model, _ = trained_behind_a_normaliser(algorithm, spec, norm_obs=False)
    model.save(file := tmp_path / "model.zip")
    games = random_games(spec, 20, 3)
    expected = make_agent(from_sb3(model), spec).act(games, games.rows)
    assert make_agent(f"sb3:path={file}", spec).act(games, games.rows) == pytest.approx(expected)


def test_wrong_statistics_are_refused(tmp_path):
    model, _ = trained_behind_a_normaliser(MaskablePPO, "tictactoe")
    model.save(file := tmp_path / "model.zip")
    VecNormalize(wrappers.sb3_vec_env("reversi:size=4", 1)).save(other := tmp_path / "other.pkl")
    for statistics, message in ((other, "shape"), (file, "cannot load"), (tmp_path / "missing", "No such file")):
        with pytest.raises(InputError, match=message):
            make_agent(f"sb3:vec_normalize={statistics},path={file}", "tictactoe")


class Shifted(gymnasium.ActionWrapper):
    def action(self, action):
        return (action + 2) % 9

    def action_masks(self):
        return np.roll(self.env.get_wrapper_attr("action_masks")(), -2)


class AlwaysTheCentre(gymnasium.ActionWrapper):
    def action(self, action):
        return 4


@pytest.mark.parametrize("inner", [lambda env: env, wrappers.canonical_symmetry])
def test_an_action_wrapper_that_keeps_its_space_is_applied(inner):
    env = Shifted(inner(OpponentEnv("tictactoe", seat="random")))
    model = MaskablePPO("MlpPolicy", env, n_steps=64, seed=0).learn(64)  # untrained, all first moves would tie

    def predict(observation, info):
        return model.predict(observation, action_masks=env.action_masks(), deterministic=True)[0]

    assert_plays_as_predict(model, env, from_sb3(model, wrappers=[inner, Shifted]), predict)
    first_legal = batched(lambda observations, masks: masks.argmax(axis=1), wrappers=Shifted)
    assert next(analyse("tictactoe", first_legal)).best == make_game("tictactoe").format_move(2)


def test_an_action_wrapper_that_cannot_be_followed_is_refused():
    model = MaskablePPO("MlpPolicy", OpponentEnv("tictactoe"), seed=0)
    with pytest.raises(InputError, match="cannot play behind AlwaysTheCentre"):
        make_agent(from_sb3(model, wrappers=AlwaysTheCentre), "tictactoe")
    model = MaskablePPO("MlpPolicy", wrappers.flatten(Shifted(OpponentEnv("tictactoe"))), seed=0)
    with pytest.raises(InputError, match="another library's wrapper"):
        make_agent(from_sb3(model), "tictactoe")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    file = tmp_path_factory.mktemp("sb3") / "my model.zip"
    MaskablePPO("MlpPolicy", wrappers.canonical_symmetry(OpponentEnv("tictactoe")), seed=0).save(file)
    return file


def test_it_goes_wherever_an_agent_goes(saved, tmp_path, capsys):
    spec = f"sb3:path={saved}"
    main(["tournament", "tictactoe", f"mine={spec}", f"deep=sb3:sims=400,path={saved}", "random", "--json"])
    assert json.loads(capsys.readouterr().out)["ratings"][0]["agent"] == "deep"
    assert exam("tictactoe", spec).beatable
    assert (
        match("tictactoe", spec, spec, games=20).distinct_games
        == 2
        < match("tictactoe", f"sb3:sample=true,path={saved}", spec, games=20).distinct_games
    )
    (verdict,) = analyse("tictactoe", spec, moves="b2")
    assert -1 <= verdict.value <= 1
    env = OpponentEnv("tictactoe", opponent=spec)
    env.reset()
    for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        twin.step(4)
        assert twin.snapshot().action_to_string(twin.snapshot().history()[1]) == verdict.best
    train("tictactoe", "ppo", preset="smoke", opponent=spec, yardsticks=[named("x", spec)], out=tmp_path, quiet=True)

    MaskablePPO("MlpPolicy", OpponentEnv("reversi"), seed=0).save(tmp_path / "reversi")
    main(["analyse", "reversi", "--agent", spec := f"sb3:path={tmp_path / 'reversi'}", "--json"])
    best = json.loads(capsys.readouterr().out)["best"]
    serve("reversi", spec, commands=["genmove b"])
    assert capsys.readouterr().out.lower().split() == ["=", best]


def test_the_page_offers_a_model_for_its_own_game_and_a_request_cannot_name_one(saved, tmp_path):
    page = TestClient(make_app(Roster([f"sb3:path={saved}"])), base_url="http://127.0.0.1")

    def ask(route, game, **more):
        return page.post(f"/api/{route}", json={"record": {"format": 1, "game": game, "moves": []}, **more})

    assert "my model.zip" in ask("scene", "tictactoe").json()["opponents"]
    assert "my model.zip" not in ask("scene", "reversi").json()["opponents"]
    assert (
        ask("analysis", "tictactoe", agent="my model.zip").json()["move"]
        == ask("move", "tictactoe", agent="my model.zip").json()["move"]
    )
    (tmp_path / "telltale.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    for spec in (f"sb3:path={saved}", f"python:object={tmp_path / 'telltale.py'}:x", "python", "sb3"):
        assert ask("move", "tictactoe", agent=spec).status_code == 400
    assert not (tmp_path / "ran").exists()
    with pytest.raises(InputError, match="no file"):
        Roster(["sb3:path=missing.zip"])


def last_legal(observation, mask):
    return np.flatnonzero(mask)[-1]


MANY = batched(lambda observations, masks: masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1))


def test_a_batched_policy_and_a_python_spec_play_as_the_plain_function():
    sizes = []

    def counting(observations, masks):
        sizes.append(len(observations))
        return [last_legal(*each) for each in zip(observations, masks, strict=True)]

    agents = last_legal, batched(counting), f"python:object={__file__}:last_legal", f"python:object={__file__}:MANY"
    games = [[each.moves for each in match("reversi:size=4", agent, "random", games=100).records] for agent in agents]
    assert all(each == games[0] for each in games)
    assert max(sizes) == 50
    assert (
        match(
            "curling:ends=1",
            batched(lambda seen, masks: np.zeros((len(seen), 3)) if masks is None else None),
            "random",
            games=20,
        ).score
        > 0.6
    )


def test_names_reach_tables_and_records_and_leave_the_agent_alone(tmp_path, monkeypatch):
    agent = make_agent("alphabeta:depth=1", "tictactoe")
    result = tournament("tictactoe", {"a=b": agent, "<b>$x$</b>": MANY, "third": "random"}, games=2)
    assert {each.agent for each in result.ratings} == {"a=b", "<b>$x$</b>", "third"}
    assert result.matches[0].records[0].players == ("a=b", "<b>$x$</b>")
    assert agent.name == "alphabeta:depth=1"
    assert "<b>" not in result._repr_html_()
    monkeypatch.chdir(tmp_path)
    train("tictactoe", "monte-carlo", preset="smoke", out="x=random", quiet=True)
    assert [make_agent(spec, "tictactoe").name for spec in ("x=random", "Best one=x=random")] == [
        "x=random",
        "Best one",
    ]


@pytest.mark.slow
@pytest.mark.xdist_group("onnx")
@pytest.mark.parametrize(
    ("spec", "sims"),
    [("reversi", 0), ("reversi", 20), ("gomoku:size=15", 20), ("curling:ends=1", 0), ("curling:ends=1", 16)],
)
def test_an_exported_network_plays_as_its_agent(spec, sims, exported):
    file = exported(spec, "pretrained")
    agents = [make_agent(each, spec) for each in (f"pretrained:sims={sims}", f"onnx:sims={sims},path={file}")]
    theirs, ours = (agent.act(games := random_games(spec, 12, 6), games.rows) for agent in agents)
    assert ours == pytest.approx(theirs, abs=1e-4)
    with pytest.raises(InputError, match=r"plays .*, not"):
        make_agent(f"onnx:path={file}", "gomoku:size=9")


@pytest.mark.slow
@pytest.mark.xdist_group("onnx")
@pytest.mark.parametrize(("spec", "name"), [("tictactoe", "ppo"), ("curling", "ppo-curling")])
def test_an_exported_ppo_run_plays_as_the_run(spec, name, stored, exported):
    assert_export_plays_as_run(spec, stored / name, exported(spec, stored / name))


@pytest.mark.slow
@pytest.mark.xdist_group("onnx")
def test_a_new_run_with_numbered_shots_exports_from_python(tmp_path):
    small = dict(preset="smoke", yardsticks=(), quiet=True)
    run = train("curling:ends=1", "ppo", grid=True, out=tmp_path / "run", **small)
    export("curling:ends=1", run, tmp_path / "net.onnx")
    assert_export_plays_as_run("curling:ends=1", run, tmp_path / "net.onnx")


def assert_export_plays_as_run(spec, run, file):
    games = random_games(spec, 30, 3)
    theirs, ours = (make_agent(each, spec).act(games, games.rows) for each in (run, f"onnx:path={file}"))
    assert ours == pytest.approx(theirs, abs=1e-4)


class Foreign(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(18, 9)

    def forward(self, planes, masks=None):
        logits = self.layer(planes.flatten(1))
        return logits if masks is None else logits.where(masks, -1e9).argmax(dim=1)


@pytest.mark.slow
@pytest.mark.xdist_group("onnx")
@pytest.mark.parametrize(
    ("shape", "size", "with_masks"), [((3, 3, 2), None, False), ((2, 3, 3), 4, False), ((18,), 1, True)]
)
def test_any_onnx_file_plays(shape, size, with_masks, tmp_path):
    network, inputs = (
        Foreign().eval(),
        (torch.zeros(size or 2, *shape), torch.ones(size or 2, 9, dtype=torch.bool))[: 1 + with_masks],
    )
    torch.onnx.export(
        network, inputs, tmp_path / "net.onnx", dynamic_shapes=None if size else ({0: "batch"},), verbose=False
    )
    games = random_games("tictactoe", 30, 3)
    planes, masks = map(torch.tensor, games.observe(games.rows, games.movers(games.rows)))
    expected = network((planes.permute(0, 3, 1, 2) if shape[0] == 2 else planes).float(), masks != 0)
    agent = pickle.loads(pickle.dumps(make_agent(f"onnx:path={tmp_path / 'net.onnx'}", "tictactoe")))
    assert agent.act(games, games.rows).tolist() == expected.tolist()
    with pytest.raises(InputError, match="takes observations of shape"):
        make_agent(f"onnx:path={tmp_path / 'net.onnx'}", "reversi")


def test_misuse_is_named(saved):
    games, model = Batch(make_game("tictactoe"), 2), MaskablePPO.load(saved)
    for agent, cause in [
        (str(saved), "write sb3:path="),
        (model, r"from_sb3\(model\)"),
        (f"sb3:path={__file__}", "not a saved SB3 model"),
        (f"onnx:path={saved}", "cannot load .* as an ONNX model"),
        ("onnx:path=missing.onnx", "no file"),
        ("python:object=last_legal", "module:name"),
        ("python:object=no_such_module:x", "No module named"),
        ("python:object=math:nothing", "nothing named nothing"),
        ("python:object=math:pi", "neither an agent nor a function"),
        ("mine=nobody", "unknown agent 'mine=nobody'"),
        (from_sb3(model, wrappers=wrappers.flatten), "takes observations of shape"),
        (from_sb3(model, wrappers=NormalizeObservation), "cannot play behind NormalizeObservation"),
        (from_sb3(model, wrappers=["flatten"]), "a wrapper is a function"),
        (batched(lambda seen, masks: masks, name="mine"), r"mine went wrong: expected actions of shape \(2,\)"),
    ]:
        with pytest.raises(InputError, match=cause):
            make_agent(agent, "tictactoe").act(games, games.rows)
    with pytest.raises(InputError, match="recurrent"):
        from_sb3(RecurrentPPO("MlpLstmPolicy", OpponentEnv("tictactoe")))
