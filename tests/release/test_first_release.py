"""A program written against commit 5238517: every public name, argument, id, spec, flag and route. Never edit it.

It imports nothing but public names, so it holds however the code behind them moves.
"""

import io
import json
import shlex
import socket
import subprocess
import sys
import urllib.request
from typing import Annotated, NamedTuple

import gymnasium
import numpy as np
import pettingzoo
import pytest
import torch

import bonspiel
from bonspiel import agents, arena, envs, recipes, testing, wrappers
from bonspiel.cli import main
from bonspiel.envs import curling, duel, gomoku, reversi, tictactoe

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TITLES = {"tictactoe": "TicTacToe", "reversi": "Reversi", "gomoku": "Gomoku", "duel": "Duel", "curling": "Curling"}
SPACES = {
    "tictactoe": ((3, 3, 2), 9),
    "reversi": ((8, 8, 2), 65),
    "gomoku": ((10, 10, 2), 100),
    "duel": ((4, 4, 11), 144),
    "curling": ((52,), None),
}
OPTIONS = {
    "tictactoe": {},
    "reversi": {"size": 6},
    "gomoku": {"size": 7, "connect": 4, "exact": True},
    "duel": {"max_plies": 9},
    "curling": dict(physics="fcv1", ends=2, noise=0.5, reward="points", extra_ends="false", engine="compiled"),
}


def some_action(mask):
    return np.zeros(3, np.float32) if mask is None else int(np.argmax(mask))


def some_actions(masks, count):
    return np.zeros((count, 3), np.float32) if masks is None or not masks.size else masks.argmax(axis=1)


def command(capsys, line):
    main(shlex.split(line))
    return capsys.readouterr().out


@pytest.mark.parametrize("name", TITLES)
def test_ids_and_spaces(name):
    shape, count = SPACES[name]
    aec = pettingzoo.make("aec", f"bonspiel/{name}-v0")
    single = gymnasium.make(f"bonspiel:bonspiel/{TITLES[name]}-v0")
    many = gymnasium.make_vec(f"bonspiel/{TITLES[name]}-v0", num_envs=2)
    assert isinstance(aec, envs.GameEnv) and isinstance(single.unwrapped, wrappers.OpponentEnv)
    assert isinstance(many, wrappers.OpponentVectorEnv)
    assert single.observation_space.shape == many.single_observation_space.shape == shape
    assert getattr(single.action_space, "n", None) == getattr(aec.action_space("player_1"), "n", None) == count


@pytest.mark.parametrize("name", TITLES)
def test_every_form_of_env(name):
    options, common = OPTIONS[name], {"strict": True, "opening_plies": 1}
    against = {"opponent": "random", "seat": "random", "render_mode": "ansi", **common, **options}

    aec = getattr(envs, name).env(render_mode="rgb_array", **common, **options)
    aec.reset(seed=0, options={"position": None, "moves": None, "opening_plies": 2})
    observation = aec.observe(agent=aec.agent_selection)
    aec.step(action=some_action(None if name == "curling" else observation["action_mask"]))
    assert aec.render().shape[2] == 3 and aec.state() in aec.state_space
    assert aec.position == aec.game.format_position(aec.game_state)
    assert aec.observation_space(agent="player_0") == aec.observation_space("player_1")
    assert aec.possible_agents == ["player_0", "player_1"] and "ending" in aec.infos["player_0"]
    aec.close()
    assert envs.GameEnv(game=name, **options).game == aec.game

    single = wrappers.OpponentEnv(game=name, **against)
    single.set_opponent(opponent="random")
    _, info = single.reset(seed=0, options={"opening_plies": 0})
    assert single.action_masks().dtype == bool
    _, _, _, truncated, info = single.step(action=some_action(info.get("action_mask")))
    assert truncated is False and {"seat", "ending"} <= set(info) and isinstance(single.render(), str)
    assert single.position == single.game.format_position(single.game_state)
    single.close()

    for mode in ("NextStep", "SameStep", "Disabled"):
        many = wrappers.OpponentVectorEnv(game=name, num_envs=2, autoreset_mode=mode, **against)
        many.set_opponent(opponent="random")
        many.reset(seed=[0, 1])
        many.reset(options={"reset_mask": np.array([True, False])})
        assert many.step(actions=some_actions(many.action_masks(), 2))[1].shape == (2,)
        assert len(many.render()) == 2
        many.close()

    venv = wrappers.sb3_vec_env(game=name, num_envs=2, seed=0, **against)
    venv.reset()
    venv.env_method("set_opponent", "random")
    venv.set_attr("opponent", "random")
    assert len(venv.step(some_actions(venv.env_method("action_masks"), 2))[3]) == len(venv.get_attr("position")) == 2
    venv.close()

    batch = wrappers.TwoSidedBatch(game=name, num_envs=2, **common, **options)
    batch.reset(seed=0, options={"opening_plies": 0})
    step = batch.step(actions=batch.random_actions())
    assert isinstance(step, wrappers.Step) and len(batch.positions()) == batch.num_envs == 2
    assert step._fields == ("observation", "action_mask", "mover", "reward", "terminated", "ending")
    assert step.observation[0] in batch.single_observation_space and batch.single_action_space == single.action_space


def test_games_and_their_specs():
    assert envs.game_names()[:5] == list(TITLES)
    assert envs.make_game("gomoku:size=15", exact=True) == gomoku.Gomoku(size=15, connect=5, exact=True)
    assert envs.game_spec(game=gomoku.Gomoku(15, 5, True)) == "gomoku:size=15,exact=true"
    assert envs.make_game("reversi:size=6") == reversi.Reversi(size=6)
    assert envs.make_game("duel:max_plies=9") == duel.Duel(max_plies=9)
    assert envs.make_game(tictactoe.TicTacToe()) == envs.make_game("tictactoe")
    spec = "curling:physics=fcv1,ends=2,noise=0.5,reward=points,extra_ends=true,engine=pymunk"
    assert envs.make_game(spec) == curling.Curling(physics=1, ends=2, noise=0.5, reward=1, extra_ends=2, engine=1)
    assert (envs.MOVER, envs.ENDING, envs.RESULT, envs.LAST_MOVE, envs.HEADER) == (0, 1, 2, 3, 4)
    endings = ["NONE", "FORFEIT", "LINE", "FULL_BOARD", "NO_MOVES", "HIT", "OWN_HIT", "PLY_LIMIT", "LAST_END"]
    assert [envs.Ending[name] for name in endings] == list(range(9))
    assert issubclass(envs.InputError, ValueError)
    with pytest.raises(envs.InputError):
        envs.make_game("reversi:size=9")


@pytest.mark.parametrize("name", TITLES)
def test_a_games_plain_methods(name):
    game = envs.make_game(name)
    state = game.start()
    assert isinstance(game, envs.Game) and game.version == 0 and game.check_options() is None
    assert game.match_opening_plies == {"reversi": 4, "gomoku": 2}.get(name, 0) and len(game.side_names) == 2
    assert np.array_equal(game.parse_position(position=game.format_position(state=state)), state, equal_nan=True)
    assert game.describe(state=state) and game.draw(state=state).size
    assert len(game.symmetries()) == (2 if name == "curling" else 8)
    assert game.pass_action() == (64 if name == "reversi" else None)
    assert game.observation_space().shape == SPACES[name][0] and game.action_space() is not None
    if isinstance(game, envs.BoardGame):
        assert game.action_count() == SPACES[name][1] and game.board_shape() == SPACES[name][0][:2]
        assert game.parse_move(move=game.format_move(action=4)) == 4 and game.cell_of(action=4) is not None
        assert game.parse_cell(name=game.cell_name(cell=4)) == 4 and len(game.split_moves(text="a1 b2")) == 2
        assert np.array_equal(game.state_from(cells=game.cells(state=state), mover=0), state)
        assert "to move" in game.status(state=state)


@envs.jit
def is_full(state, cells):
    return (state[envs.HEADER : envs.HEADER + cells] != 0).all()


class Size(NamedTuple):
    size: Annotated[int, envs.Range(low=2, high=3)] = 2


class Filling(envs.BoardGame):
    """Whoever fills the board wins."""

    version = 1
    match_opening_plies = 1

    def is_legal(self, state, action):
        return state[envs.HEADER + action] == 0

    def play(self, state, action, chance):
        state[envs.HEADER + action] = state[envs.MOVER] + 1
        if is_full(state, self.action_count()):
            envs.finish(state=state, result=envs.sign_of(player=state[envs.MOVER]), ending=envs.Ending.FULL_BOARD)
        envs.end_turn(state=state, action=action)

    def observe(self, state, player, observation):
        stones = state[envs.HEADER :].reshape(self.board_shape())
        observation[:, :, 0], observation[:, :, 1] = stones == player + 1, stones == 2 - player

    def start(self):
        return envs.new_state(own_entries=self.action_count(), dtype=np.int8)

    def cells(self, state):
        return "".join("-XO"[stone] for stone in state[envs.HEADER :])

    def state_from(self, cells, mover):
        state = self.start()
        state[envs.MOVER], state[envs.HEADER :] = mover, envs.parse_stones(cells=cells)
        return state

    def symmetries(self):
        return envs.square_symmetries(planes=self.observation_space(), action_count=self.action_count(), count=8)


class FirstReleaseGame(Filling, Size):
    def board_shape(self):
        return self.size, self.size


class WithoutOptions(Filling, envs.NoOptions):
    def board_shape(self):
        return 3, 3


def test_a_users_game():
    bonspiel.register_game(name="first_release", game_class=FirstReleaseGame)
    testing.check_game(game="first_release", games=2, most_plies=10, seed=1)
    assert pettingzoo.make("aec", "bonspiel/first_release-v1", size=3).action_space("player_0").n == 9
    assert gymnasium.make("bonspiel/FirstReleaseGame-v1").action_space.n == 4
    assert arena.match("first_release", "random", "random", games=2).by_seat[1].wins == 1
    assert envs.make_game(WithoutOptions()).action_count() == 9

    turns = FirstReleaseGame().symmetries()
    turns = envs.Permutations(cells=turns.cells, channels=turns.channels, actions=turns.actions)
    which, planes, masks = np.array([1]), np.arange(8).reshape(1, 2, 2, 2), np.array([[1, 0, 0, 0]])
    turned = turns.turn_observations(observations=planes, which=which)
    assert turns.canonical(observations=turned).shape == (1,) and turns.entries().shape == (8, 8)
    assert turns.restore_actions(actions=turns.turn_actions(actions=which, which=which), which=which) == which
    assert (turns.restore_masks(masks=turns.turn_masks(masks=masks, which=which), which=which) == masks).all()
    assert turns.with_channels(sources=np.arange(1)).channels.shape == (8, 3)


def test_curling_shots():
    stones = np.full((16, 2), np.nan)
    action = curling.aim_draw(x=0, y=38.405, spin=-1, physics="fcv1")
    vx, vy, spin = curling.launch_of(action=action, physics="fcv1")
    assert curling.action_of(vx=vx, vy=vy, spin=spin, physics="fcv1") == pytest.approx(action, abs=1e-4)
    shot = dict(stones=stones, shot=0, vx=vx, vy=vy, spin=spin, physics="fcv1")
    after = curling.simulate(**shot, engine="compiled")
    assert after[0] == pytest.approx([0, 38.405], abs=0.01) and curling.score(stones=after, physics="fcv1") == 1
    film = curling.trajectories(**shot, engine="pymunk", fps=10)
    assert isinstance(film, curling.Trajectories) and film.positions.shape == (len(film.times), 16, 2)
    env = curling.env()
    env.reset(options={"position": {"stones": [None] * 16, "shot": 2, "end": 3, "score": [1, 2], "hammer": 0}})
    env.step(curling.aim_hit(x=2.4, y=5, spin=1, physics="dc1", weight=0.8))
    assert curling.last_trajectories(env=env, fps=10).times[1] == pytest.approx(0.1)


def test_wrappers():
    forms = [
        lambda name: envs.GameEnv(name),
        lambda name: wrappers.OpponentEnv(name),
        lambda name: wrappers.OpponentVectorEnv(name, 1),
        lambda name: wrappers.sb3_vec_env(name, 1),
    ]
    for form in forms:
        env = wrappers.canonical_symmetry(env=wrappers.random_symmetry(env=wrappers.symmetry(form("duel"), which=1)))
        env = wrappers.history(env=env, length=2)
        env = wrappers.extra_planes(env, "last_move", "legal_moves", "first_player", "ones")
        env = wrappers.mask_in_info(env=wrappers.mask_in_observation(env=wrappers.with_action_masks(env=env)))
        env = wrappers.flatten(env=wrappers.channels_first(env=env))
        env.reset()
        assert env.action_masks().size == 144
        env = wrappers.curling_grid(env=wrappers.curling_planes(env=form("curling")))
        env.reset()
        assert env.action_masks().size == 2048
    space = gymnasium.spaces.Box(0, 1, (2, 3, 3))
    network = wrappers.BoardCNN(observation_space=space, features_dim=5, width=4, blocks=1, channels_first=True)
    assert network(torch.zeros(1, 2, 3, 3)).shape == (1, 5)


@pytest.mark.parametrize(
    ("game", "specs"),
    [
        ("tictactoe", "random minimax minimax:depth=2 alphabeta:depth=2 mcts:playouts=9 perfect easy medium hard"),
        ("reversi", "pretrained:sims=2,solve=4"),
        ("reversi:size=4", "perfect:empties=12"),
        ("curling:ends=1", "rules kr-uct:sims=2,kernel=false pretrained:sims=0"),
    ],
)
def test_agent_specs(game, specs):
    for spec in specs.split():
        with agents.make_agent(spec=spec, game=game) as agent:
            assert arena.match(game, agent, "random", games=1).forfeits == 0 and agent.name == spec


@pytest.mark.parametrize(("protocol", "game"), [("gtp", "reversi"), ("gomocup", "gomoku"), ("dcp", "curling:ends=1")])
def test_engine_specs(protocol, game):
    silent = shlex.join([sys.executable, "-c", ""])
    assert arena.match(game, f"{protocol}:timeout=30,command={silent}", "random", games=1).forfeits == 1


class FirstLegal(agents.Agent):
    name, deterministic, needs_trail, threadsafe, least_batch = "first legal", True, True, False, 2

    def act(self, games, rows):
        assert len(games.trails) == len(games.states) == len(games.choice) == len(games.rows) == len(games)
        assert games.legal(rows, games.random_actions(rows)).all() and not games.over(rows).any()
        actions = games.new_actions(len(rows))
        actions[:] = games.observe(rows, games.movers(rows))[1].argmax(axis=1)
        return actions

    def analyse(self, games, row):
        best = super().analyse(games=games, row=row).best
        return agents.Analysis(best=best, value=0.5, plies=None, policy=None, move_values=None, scores=None)


def test_a_users_agent():
    agent = FirstLegal(game=envs.make_game("tictactoe"))
    assert FirstLegal.plays(game=agent.game) and agent.core() is agent and agent.resignation() == -1
    agent.limit_time(seconds=1)
    result = arena.match("tictactoe", agent, lambda observation, action_mask: action_mask.argmax(), games=2)
    assert (result.wins, result.losses) == (1, 1)
    assert next(arena.analyse("tictactoe", agent)).value == 0.5
    agent.close()


def test_the_arena(tmp_path):
    (tmp_path / "openings").write_text("a1\nb2\n")
    finished = []
    common = dict(games=4, seed=1, opening_plies=1, openings=tmp_path / "openings", workers=1)
    common["on_progress"] = finished.append
    result = arena.match(game="tictactoe", first="perfect", second="random", record=tmp_path / "a.jsonl", **common)
    assert isinstance(result, arena.MatchResult) and result.wins + result.draws + result.losses == sum(finished) == 4
    assert (result.game, result.agents, result.games) == ("tictactoe", ("perfect", "random"), 4)
    assert result.interval[0] <= result.score <= result.interval[1] and result.by_seat[0].games == 2
    assert result.forfeits == result.opponent_forfeits == 0 < result.distinct_games and not result.mostly_repeats
    assert result.summary()["score"] == result.score and arena.read_records(path=tmp_path / "a.jsonl") == result.records

    ladder = arena.tournament(game="tictactoe", agents=["perfect", "random"], **common)
    best = ladder.ratings[0]
    assert isinstance(ladder, arena.TournamentResult) and best.interval[0] < best.elo and best.scores[0] is None
    assert (ladder.game, best.agent, len(ladder.matches)) == ("tictactoe", "perfect", 1)
    assert ladder.summary()["first_move_elo"] == ladder.first_move_elo
    ladder.plot(path=tmp_path / "elo.png")

    (verdict,) = arena.analyse(game="tictactoe", agent="perfect", position="X--O----- X", moves="b1 b2", seed=1)
    assert verdict == arena.Verdict("XX-OO---- X", agent="perfect", best="c1", value=1, plies=1, scores=None)
    assert len(list(arena.analyse("tictactoe", file=tmp_path / "openings"))) == 2
    assert len(next(arena.analyse("curling", "kr-uct:sims=2", heat_map=tmp_path / "heat.png")).scores) == 17

    exam = arena.exam(game="tictactoe", agent="random", positions=20, seed=1)
    assert isinstance(exam, arena.ExamResult) and exam.mistake_rate == exam.mistakes / exam.positions
    assert (exam.game, exam.agent, exam.depth_unit, exam.beatable) == ("tictactoe", "random", "plies", True)
    assert exam.line[0] in exam.verdict() and exam.summary()["by_depth"][0]["depth"] == exam.by_depth[0].depth

    fields = dict(game="tictactoe", game_version=0, players=("a", "b"), position="XX-OO---- X", moves=["c1"], seed=0)
    record = arena.Record(**fields, winner=0, ending="line", outcomes=None)
    replay = arena.Record.from_json(fields=record.to_json()).replay()
    assert isinstance(replay, arena.Replay) and replay._fields == ("record", "games", "states", "actions")
    assert arena.Record.of(games=replay.games, row=0, players=("a", "b"), seed=0) == replay.record == record
    assert (replay.summary()["winner"], replay.game) == (0, tictactoe.TicTacToe())
    replay.save_gif(path=tmp_path / "game.gif", seconds=0.1)
    assert [each.record.moves for each in arena.replay(path=tmp_path / "openings", game="tictactoe")] == [
        ["a1"],
        ["b2"],
    ]
    assert all((tmp_path / name).stat().st_size for name in ("elo.png", "heat.png", "game.gif"))

    replies = io.StringIO()
    arena.serve(game="reversi", agent="random", seed=0, commands=["name"], replies=replies, connect=None)
    assert replies.getvalue() == "= Bonspiel\n\n"


def test_training_and_export(tmp_path):
    small = {"iterations": 1, "envs": 8, "yardsticks": ("random",)}
    run = recipes.train(game="tictactoe", recipe="ppo", preset="smoke", out=tmp_path / "run", quiet=True, **small)
    assert isinstance(run, recipes.TrainingResult) and run.report.is_file() and "score/random" in run.metrics
    for spec in (run.folder, str(run.folder / "agent.safetensors"), f"run:sims=2,solve=0,path={run.folder}"):
        assert arena.match("tictactoe", spec, "random", games=1).forfeits == 0
    assert agents.network_inputs(game="tictactoe", agent=run.folder, positions=["--------- X"]).shape == (1, 3, 3, 2)
    assert "policy" in agents.export(game="tictactoe", agent=run.folder, file=tmp_path / "a.onnx")
    main(["export", "tictactoe", str(run.folder), str(tmp_path / "b.onnx")])
    assert (tmp_path / "a.onnx").stat().st_size and (tmp_path / "b.onnx").stat().st_size


def test_commands(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "openings").write_text("a1\n")
    assert "match" in command(capsys, "--help") and "tictactoe" in command(capsys, "list")
    listed = {entry["game"]: entry for entry in json.loads(command(capsys, "list --json"))}
    assert {"default", "allowed"} <= set(listed["duel"]["options"]["max_plies"]) and listed["duel"]["agents"]
    assert {"quick", "paper", "smoke"} <= set(listed["tictactoe"]["recipes"]["monte-carlo"])
    for game, recipe in (("duel", "ppo"), ("duel", "alphazero"), ("curling", "kr-dl-uct")):
        assert {"quick", "strong", "paper", "smoke"} <= set(listed[game]["recipes"][recipe])

    flags = "--games 2 --seed 1 --opening-plies 1 --openings openings --workers 1 --record games.jsonl --json"
    printed = json.loads(command(capsys, f"match tictactoe perfect random {flags}"))
    assert {"games", "wins", "draws", "losses", "forfeits", "opponent_forfeits", "score", "interval"} < set(printed)
    assert len(json.loads(command(capsys, f"tournament tictactoe perfect random {flags} --plot a.svg"))["ratings"]) == 2
    line = "analyse tictactoe --agent perfect --position 'X--O----- X' --moves 'b1 b2' --seed 1 --json"
    assert {"best": "c1", "value": 1, "plies": 1}.items() < json.loads(command(capsys, line)).items()
    assert "b2" in command(capsys, "analyse tictactoe --file openings")
    assert command(capsys, "analyse curling --agent kr-uct:sims=2 --heat-map heat.pdf")
    assert json.loads(command(capsys, "exam tictactoe perfect --positions 5 --seed 1 --json"))["mistake_rate"] == 0
    line = "replay games.jsonl openings --game tictactoe --gif a.gif --number 3 --json"
    assert {"game": "tictactoe", "moves": ["a1"], "winner": None}.items() < json.loads(command(capsys, line)).items()
    assert all((tmp_path / name).stat().st_size for name in ("a.svg", "heat.pdf", "a.gif"))

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"START 15\r\nEND\r\n")))
    assert command(capsys, "engine gomoku random --seed 1") == "OK\n"
    with socket.socket() as unused, pytest.raises(SystemExit, match="2"):
        unused.bind(("127.0.0.1", 0))
        command(capsys, f"engine curling rules --connect 127.0.0.1:{unused.getsockname()[1]}")
    assert "cannot connect" in capsys.readouterr().err


EVERY_RUN = """--minutes 9.0 --iterations 1 --seed 1 --yardsticks random --evaluation-games 1 --evaluation-seconds 9.0
    --evaluation-iterations 1 --checkpoint-seconds 9.0 --stop-at 0.9"""
SELF_PLAY = """--games 1 --value-lambda 0.5 --warm-start games.jsonl --supervised-iterations 1 --buffer 99
    --window-share 0.5 --batch-size 8 --reuse 1.0 --learning-rate 0.001 --final-learning-rate 0.001 --weight-decay 0.1
    --sims 1 --evaluation-sims 0 --workers 1 --device cpu --ray ''"""
BOARD_NETWORK = "--network.width 8 --network.depth 1 --network.planes ones --network.no-threats"
TRAINING = [
    "tictactoe monte-carlo --games 9 --discount 0.5 --block-bonus 1.0 --no-improve --memory 0.5",
    "tictactoe monte-carlo --improve",
    f"""tictactoe ppo --opponent ladder --ladder random --promote-at 0.5 --pool-size 2 --pool-every 1 --no-grid
    --network.kind mlp {BOARD_NETWORK} --network.canonical --network.bounded-value --network.no-ownership --envs 4
    --steps 2 --batch-size 8 --epochs 1 --learning-rate 0.001 --gamma 0.5 --gae-lambda 0.5 --entropy 0.1
    --final-entropy 0.1 --move-cost 0.1 --drill-share 0.5 --drill-plies 1 --drill-undecided 1 --drill-moves 1 --sims 1
    --workers 1 --device cpu""",
    "curling:ends=1 ppo --grid --opponent self",
    f"""tictactoe alphazero {SELF_PLAY} --network.kind symmetric {BOARD_NETWORK} --network.no-canonical
    --network.no-bounded-value --network.ownership --search.simulations 2 --search.root puct --search.exploration 1.0
    --search.considered 2 --search.q-scale 1.0 --search.noise 0.1 --search.temperature 0.5 --search.leaves-per-step 2
    --tactics --cache 9 --parallel-games 2 --opening-plies 1 --kl-target 0.1""",
    "gomoku:size=5 alphazero --network.kind convnet --network.threats --search.root gumbel --no-tactics",
    "tictactoe alphazero --network.kind resnet --network.width 4",
    "tictactoe alphazero --network.kind study --network.width 4",
    f"""curling:ends=1 kr-dl-uct {SELF_PLAY} --network.kind planes --network.width 2 --network.depth 1
    --search.simulations 2 --search.candidates 2 --search.replies 2 --search.temperature 1.0 --search.exploration 1.0
    --search.caution 1.0 --search.widening 1.0 --search.depth 2 --search.no-kernel --search.leaves-per-step 1
    --teacher-sims 1 --study-update""",
    "curling:ends=1 kr-dl-uct --network.kind stones --search.kernel --no-study-update",
]


@pytest.mark.parametrize("line", TRAINING, ids=lambda line: "-".join(line.split()[:2]))
def test_training_flags(line, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    game, _, *flags = shlex.split(f"{line} {EVERY_RUN}")
    arena.match(game, "random", "random", games=1, record="games.jsonl")
    printed = json.loads(command(capsys, f"train {line} {EVERY_RUN} --preset smoke --out run --json"))
    assert {"folder": "run", "iteration": 1}.items() < printed.items() and printed["report"]
    settings = json.loads((tmp_path / "run" / "run.json").read_text())["settings"]
    for flag, following in zip(flags, [*flags[1:], "--"], strict=True):
        if flag.startswith("--"):
            group, _, name = flag[2:].rpartition(".")
            stored = (settings[group] if group else settings)[name.removeprefix("no-").replace("-", "_")]
            given = str(not name.startswith("no-")) if following.startswith("--") else following
            assert str(stored[0] if isinstance(stored, list) else stored) == given, flag


@pytest.mark.parametrize(
    "start",
    [
        ["-m", "bonspiel", "play", "--host", "127.0.0.1", "--port", "0", "--no-browser"],
        ["-c", "import bonspiel; bonspiel.web.play(runs=(), host='127.0.0.1', port=0, browser=False)"],
    ],
    ids=["command", "function"],
)
def test_the_pages_routes(start):
    def ask(route, body=None, kind="application/json"):
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        request = urllib.request.Request(address + route, content, {"Content-Type": kind})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return json.load(answer)

    moment = {"record": {"format": 1, "game": "tictactoe", "moves": ["a1", "b2"]}, "ply": 1}
    with subprocess.Popen([sys.executable, *start], stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1] + "api/"
            assert "curling" in ask("games")["games"]
            assert ask("scene", moment)["cells"] == "X--------"
            assert ask("move", moment | {"agent": "hard"})["move"] == "b2"
            assert ask("analysis", moment | {"agent": "perfect", "in_full": False})["value"] == 0
            aim = {"record": {"format": 1, "game": "curling", "moves": []}, "x": 0, "y": 0, "weight": "draw", "spin": 1}
            assert ask("aim", aim)["move"] == pytest.approx([0, 0, 1])
            assert ask("records?name=a.txt&game=tictactoe", b"a1", "text/plain")[0]["moves"] == ["a1"]
        finally:
            server.kill()
