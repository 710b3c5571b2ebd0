import numpy as np
import pytest
from helpers import read_json_lines
from hypothesis import given
from hypothesis import strategies as st
from references import plain_draw

from bonspiel.agents import make_agent
from bonspiel.envs import InputError, curling, make_game
from bonspiel.envs.core import Batch
from bonspiel.envs.curling import motion, pymunk_contacts
from bonspiel.envs.curling.entries import LAST_SPIN, LAST_VELOCITY
from bonspiel.envs.curling.sheet import PHYSICS, to_official
from bonspiel.envs.kernels import kernel

EMPTY = np.full((16, 2), np.nan)
LIMITS_CM = {"dc1": (0.05, 1.5), "fcv1": (0.4, 12)}
each_physics = pytest.mark.parametrize("physics", PHYSICS)
each_engine = pytest.mark.parametrize("engine", ["pymunk", "compiled"])


def as_array(points):
    return np.array([point or (np.nan, np.nan) for point in points], float)


def worst_error_cm(ours, theirs):
    if (np.isnan(ours) != np.isnan(theirs)).any():
        return np.inf
    return 100 * np.nan_to_num(np.linalg.norm(ours - theirs, axis=1)).max()


def sheet(physics, points):
    """Stones 0, 1, ... at points relative to the tee, with play towards +y."""
    stones = EMPTY.copy()
    points = np.array(points, float).reshape(-1, 2)
    stones[: len(points)] = to_official(PHYSICS[physics], points)
    return stones


def throw(stones, action, physics, engine, shot=15):
    return curling.simulate(stones, shot, *curling.launch_of(action, physics), physics, engine)


def assert_within_limits(errors, physics):
    assert (np.percentile(errors, [50, 95], method="higher") < LIMITS_CM[physics]).all()


@each_physics
@each_engine
def test_against_the_official_simulators(physics, engine):
    errors, guard_calls, scores = [], [], []
    for row in read_json_lines(f"shots_{physics}.jsonl"):
        before = as_array(row["before"])
        after = curling.simulate(before, row["shot"], row["vx"], row["vy"], row["spin"], physics, engine)
        errors.append(worst_error_cm(after, as_array(row["after"])))
        if "foul" in row:
            guard_calls.append(np.array_equal(after, before, equal_nan=True) == row["foul"])
        if "score_first_team" in row:
            scores.append(curling.score(after, physics) == row["score_first_team"])
    assert_within_limits(errors, physics)
    assert np.mean(guard_calls) >= 0.98
    assert np.mean(scores) >= 0.98


def noisy_shots(physics, count):
    """Shots from games of `rules` and `random`, with the noise that they were thrown with."""
    games = Batch(make_game("curling", physics=physics), count // 16)
    games.seed(0)
    agents = [make_agent(name, games.game) for name in ("rules", "random")]
    for shot in range(16):
        before = [as_array(games.game.format_position(state)["stones"]) for state in games.states]
        by_rules = (games.rows >> shot % 2) % 2 == 0
        games.play(games.rows, np.where(by_rules[:, None], *(agent.act(games, games.rows) for agent in agents)))
        for stones, state in zip(before, games.states, strict=True):
            vx, vy = state[LAST_VELOCITY : LAST_VELOCITY + 2] * PHYSICS[physics].forward
            yield stones, shot, vx, vy, state[LAST_SPIN], physics


@pytest.mark.slow
@each_physics
def test_the_engines_agree_on_ten_thousand_shots(physics):
    shots = noisy_shots(physics, 10_000)
    errors = [worst_error_cm(curling.simulate(*shot, "pymunk"), curling.simulate(*shot, "compiled")) for shot in shots]
    assert len(errors) == 10_000
    assert_within_limits(errors, physics)
    assert np.mean(np.array(errors) > 0.1) < 0.005


@each_physics
@given(across=st.floats(-1, 1), along=st.floats(-1, 0.4), turn=st.sampled_from([-1, 1]))
def test_jumps_equal_plain_steps(physics, across, along, turn):
    launch = curling.launch_of([across, along, turn], physics)
    expected = as_array([None] * 15 + [plain_draw(physics, *launch)])
    assert worst_error_cm(curling.simulate(EMPTY, 15, *launch, physics, "compiled"), expected) < 0.02


@pytest.mark.parametrize(("physics", "spread"), [("dc1", (0.073, 0.296)), ("fcv1", (0.068, 0.264))])
@pytest.mark.parametrize("noise", [1, 0.5, 0])
def test_a_draw_to_the_tee_spreads_as_officially(physics, spread, noise):
    games = Batch(make_game("curling", physics=physics, noise=noise), 10_000)
    games.seed(0)
    games.play(games.rows, np.zeros((10_000, 3)))
    stops = np.array([games.game.format_position(state)["stones"][0] for state in games.states])
    assert stops.std(axis=0) == pytest.approx(np.multiply(spread, noise), rel=0.05, abs=1e-9)
    assert stops.mean(axis=0) == pytest.approx(sheet(physics, [0, 0])[0], abs=0.01)


@each_physics
@each_engine
@given(x=st.floats(-2.1, 2.1), y=st.floats(-6.2, 1.9), off_centre=st.floats(-0.27, 0.27))
def test_no_stone_passes_through_another_at_top_speed(physics, engine, x, y, off_centre):
    stones = sheet(physics, [x, y])
    aim = to_official(PHYSICS[physics], np.array([np.clip(x + off_centre, -2.1, 2.1), y]))
    after = throw(stones, curling.aim_hit(*aim, spin=-1 if x > 0 else 1, physics=physics), physics, engine)
    assert not np.allclose(after[0], stones[0], atol=1e-3)


@kernel
def _resolve(game, bodies):
    motion.resolve_contacts(game.ice(), bodies)


@each_physics
@each_engine
@given(motions=st.lists(st.floats(-4, 4), min_size=6, max_size=6), gap=st.floats(0.26, 0.2899), way=st.floats(0, 7))
def test_a_collision_of_two_stones_keeps_momentum_and_adds_no_energy(physics, engine, motions, gap, way):
    def energy():
        return (bodies[:2, 2:4] ** 2).sum() + 0.145**2 / 2 * (bodies[:2, 4] ** 2).sum()

    bodies = np.hstack([EMPTY, np.zeros((16, 3))])
    bodies[:2] = (0, 0, *motions[:3]), (gap * np.cos(way), gap * np.sin(way), *motions[3:])
    before, momentum = energy(), bodies[:2, 2:4].sum(axis=0)
    if engine == "pymunk":
        pymunk_contacts.resolve_contacts(PHYSICS[physics], bodies, [0, 1])
    else:
        _resolve(make_game("curling", physics=physics), bodies)
    assert energy() <= before * (1 + 1e-9) + 1e-12
    assert bodies[:2, 2:4].sum(axis=0) == pytest.approx(momentum, abs=1e-9)


def packed(gap):
    return [((column - row / 2) * gap, row * gap * 3**0.5 / 2 - 1) for row in range(5) for column in range(row + 1)]


@pytest.mark.slow
@each_physics
@each_engine
@pytest.mark.parametrize("gap", [0.2801, 0.289, 0.29, 0.2901])
def test_shots_into_touching_stones_end_and_repeat_bit_for_bit(physics, engine, gap):
    stones = sheet(physics, packed(gap))
    actions = [curling.aim_hit(*stones[0] + (0.03, 0), physics=physics, weight=weight) for weight in (0.5, 1)]
    actions += [curling.aim_draw(*stones[0], physics=physics)]
    results = [throw(stones, action, physics, engine) for action in actions]
    for action, result in zip(actions[::-1], results[::-1], strict=True):
        assert result.tobytes() == throw(stones, action, physics, engine).tobytes() != stones.tobytes()
        curling.score(result, physics)  # it is a valid position


@each_physics
@each_engine
@pytest.mark.parametrize("velocity", [(0, 0), (0, 1e-9), (0, 3), (0, -3), (5, 0), (0, 80), (0, -80), (1e9, -1e12)])
def test_any_throw_ends(physics, engine, velocity):
    stones = sheet(physics, [1.5, 0])
    assert curling.simulate(stones, 1, *velocity, 1, physics, engine)[0].tolist() == stones[0].tolist()


@each_physics
@each_engine
def test_a_mirrored_shot_gives_the_mirrored_result(physics, engine):
    def mirrored(stones):
        return np.column_stack([2 * PHYSICS[physics].tee_x - stones[:, 0], stones[:, 1]])

    for row in read_json_lines(f"shots_{physics}.jsonl"):
        before = as_array(row["before"])
        after = curling.simulate(before, row["shot"], row["vx"], row["vy"], row["spin"], physics, engine)
        other = curling.simulate(mirrored(before), row["shot"], -row["vx"], row["vy"], -row["spin"], physics, engine)
        assert worst_error_cm(mirrored(other), after) < 1e-4


@each_physics
@each_engine
def test_trajectories_are_smooth_and_end_on_the_result(physics, engine):
    for row in read_json_lines(f"shots_{physics}.jsonl")[::10]:
        shot = as_array(row["before"]), row["shot"], row["vx"], row["vy"], row["spin"], physics, engine
        times, positions = curling.trajectories(*shot, fps=100)
        assert np.allclose(positions[-1], curling.simulate(*shot), equal_nan=True, atol=1e-12)
        assert np.allclose(np.diff(times), 0.01)
        speeds = np.nan_to_num(np.linalg.norm(np.diff(positions[:-1], axis=0), axis=2)) / 0.01
        assert speeds[0].max() == pytest.approx(np.hypot(row["vx"], row["vy"]), rel=0.01) == speeds.max()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"stones": np.zeros((15, 2))}, "shape"),
        ({"stones": "none"}, "16 points"),
        ({"stones": sheet("dc1", [0, 0, 0.27, 0])}, "stones 0 and 1 are 0.270 m apart"),
        ({"stones": sheet("dc1", [2.3, 0])}, "off the sheet"),
        ({"stones": sheet("dc1", [0, np.nan])}, "off the sheet"),
        ({"stones": sheet("dc1", [np.nan, 0])}, "off the sheet"),
        ({"stones": sheet("dc1", [0, -np.inf])}, "off the sheet"),
        ({"stones": sheet("dc1", [0, 0]), "shot": 0}, "already on the sheet"),
        ({"shot": 16}, "from 0 to 15"),
        ({"vx": np.nan}, "vx must be a finite"),
        ({"vy": "fast"}, "vy must be a finite"),
        ({"spin": 0}, "spin"),
        ({"physics": "ice"}, "dc1, fcv1"),
        ({"engine": "box2d"}, "pymunk, compiled"),
    ],
)
def test_a_bad_shot_names_its_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        curling.simulate(**{"stones": EMPTY, "shot": 5, "vx": 0, "vy": -30, "spin": 1} | change)
