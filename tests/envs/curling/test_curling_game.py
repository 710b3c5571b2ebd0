import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from bonspiel import wrappers
from bonspiel.arena import analyse, match
from bonspiel.envs import Ending, InputError, curling

TEE = 2.375, 4.88
AWAY = [1, -1, 1]  # stops on the hog line, so it is removed
each_physics = pytest.mark.parametrize(("physics", "tee"), [("dc1", TEE), ("fcv1", (0, 38.405))])


def at(position, **options):
    """A noise-free env. `position` maps stone numbers to points, and names to its other parts."""
    env = curling.env(noise=0, **options)
    parts = {key: value for key, value in position.items() if isinstance(key, str)}
    env.reset(seed=0, options={"position": {"stones": [position.get(stone) for stone in range(16)], **parts}})
    return env


def near(across, along=0.0):
    return TEE[0] + across, TEE[1] + along


@pytest.mark.parametrize(
    ("stones", "score", "next_to_throw"),
    [
        ({0: near(0), 2: near(0.5), 1: near(-1), 4: near(1.5)}, [2, 0], "player_0"),
        ({1: near(1.979)}, [0, 1], "player_1"),
        ({1: near(1.981)}, [0, 0], "player_0"),
        ({0: near(0.3), 1: near(-0.3)}, [0, 0], "player_0"),
        ({1: near(0), 3: near(0.7), 0: near(-0.7), 5: near(1.2)}, [0, 1], "player_1"),
    ],
)
def test_scoring_and_the_hammer(stones, score, next_to_throw):
    env = at(stones | {"shot": 15}, reward="points")
    assert env.agent_selection == "player_1"
    env.step(AWAY)
    assert env.position == {
        "stones": [None] * 16,
        "shot": 0,
        "end": 1,
        "score": score,
        "hammer": int(next_to_throw == "player_0"),
    }
    assert env.agent_selection == next_to_throw
    assert env.rewards == {"player_0": score[0] - score[1], "player_1": score[1] - score[0]}


@pytest.mark.parametrize(
    ("options", "score", "result"),
    [
        ({}, [3, 3], 0),
        ({}, [2, 3], -1),
        ({"extra_ends": True}, [3, 3], None),
        ({"physics": "fcv1"}, [3, 3], None),
        ({"physics": "fcv1", "extra_ends": False}, [3, 3], 0),
        ({"physics": "fcv1"}, [4, 3], 1),
    ],
)
def test_the_last_end(options, score, result):
    env = at({"shot": 15, "end": 7, "score": score}, **options)
    env.step(AWAY)
    assert env.infos["player_0"]["ending"] == (Ending.NONE if result is None else Ending.LAST_END)
    assert env.rewards["player_0"] == (result or 0)


def test_endless_extra_ends_are_drawn():
    env = at({"shot": 15, "end": 254}, physics="fcv1")
    env.step(AWAY)
    assert all(env.terminations.values())


@each_physics
def test_the_free_guard_zone(physics, tee):
    guard = [tee[0], tee[1] + (3 if physics == "dc1" else -3)]
    for shot in (3, 4, 5):
        env = at({(shot + 1) % 2: guard, "shot": shot}, physics=physics)
        env.step(curling.aim_hit(*guard, physics=physics))
        assert (guard in env.position["stones"]) == (shot < (4 if physics == "dc1" else 5))
    env = at({0: guard, "shot": 2}, physics=physics)
    env.step(curling.aim_hit(*guard, physics=physics))
    assert env.position["stones"][0] is None  # a team may remove its own


@each_physics
@pytest.mark.parametrize("spin", [1, -1])
def test_aiming(physics, tee, spin):
    target = [tee[0] + 0.8, tee[1] - 1.1]
    env = at({}, physics=physics)
    env.step(curling.aim_draw(*target, spin, physics))
    assert env.position["stones"][0] == pytest.approx(target, abs=0.001)
    env.step(curling.aim_hit(*target, spin, physics, weight=0.8))
    assert env.position["stones"][0] is None
    assert env.position["stones"][1] == pytest.approx(target, abs=0.5)


def test_the_action_map():
    assert curling.launch_of([0, 0, 0]) == pytest.approx((-0.9858, -29.5599, 1), abs=0.001)
    assert curling.launch_of([0, 0, 1], "fcv1") == pytest.approx((0.13173, 2.39975, 1), abs=0.0003)
    for physics, top_speed in (("dc1", 33.7149), ("fcv1", 4.0)):
        assert np.hypot(*curling.launch_of([0.3, 7, -1], physics)[:2]) == pytest.approx(top_speed)
    assert curling.trajectories([None] * 16, 0, *curling.launch_of([0, -1, 1])).positions[-2, 0] == pytest.approx(
        (2.375, 11.28), abs=0.005
    )


def test_each_player_observes_from_its_own_side():
    env = at({0: near(1.1875), 3: near(0, 3.2), "shot": 5, "end": 6, "score": [1, 3], "hammer": 0})
    first, hammer = env.observe("player_1"), env.observe("player_0")
    assert env.agent_selection == "player_0"
    assert first[:3].tolist() == hammer[24:27].tolist() == [-0.5, 0, 1]
    assert first[27:30].tolist() == hammer[3:6].tolist() == [0, -0.5, 1]
    assert first[48:].tolist() == pytest.approx([1 / 3, 0.25, 0.25, 0])
    assert hammer[48:].tolist() == pytest.approx([1 / 3, 0.25, -0.25, 1])


def test_the_studys_planes():
    stones = {0: (2.4, 4.9), 1: (1.0, 5.5), 2: (3.0, 9.0), "shot": 13}
    env = wrappers.curling_planes(curling.env())
    env.reset(options={"position": at(stones).position})
    planes = env.observe("player_1")
    assert planes.shape == (32, 32, 29)
    assert np.flatnonzero(planes[16, 7]).tolist() == [1, 3, 10, 12, 17, 21]
    assert np.flatnonzero(planes[6, 9]).tolist() == [0, 3, 10, 12, 13, 22]
    assert np.flatnonzero(planes[20, 23]).tolist() == [1, 3, 10, 18, 23]
    assert np.flatnonzero(planes[0, 0]).tolist() == [2, 3, 10]


def test_the_studys_grid():
    env = wrappers.curling_grid(curling.env(noise=0))
    env.reset()
    assert env.action_masks().all()
    assert not env.infos["player_1"]["action_mask"].any()
    env.step(2 * (32 * 20 + 15) + 1)
    assert env.position["stones"][0] == pytest.approx([20.5 * 0.1484375, 15.5 * 0.28125], abs=0.001)


def test_the_mirror_shows_the_same_game():
    plain, mirrored = curling.env(noise=0), wrappers.symmetry(curling.env(noise=0), 1)
    plain.reset()
    mirrored.reset()
    for action in ([0.1, 0, 0], [0.12, 0.6, 1], [-0.2, -0.3, -1]):
        plain.step(action)
        mirrored.step(action)
        assert data_equivalence(plain.last()[0], mirrored.last()[0])
    assert plain.position["stones"][2][0] == pytest.approx(4.75 - mirrored.position["stones"][2][0])


def test_the_last_shot_is_there_as_data():
    env = curling.env()
    env.reset(seed=0)
    assert curling.last_trajectories(env) is None
    env.step([0, 0, 1])
    times, positions = curling.last_trajectories(env)
    assert positions[0, 0].tolist() == pytest.approx([2.375, 41.28])
    assert positions[-1, 0].tolist() == env.position["stones"][0]
    assert times[-1] == pytest.approx(2.5, abs=0.1)


def test_the_three_rules():
    def aim(stones):
        return next(analyse("curling", "rules", position=at(stones).position)).best

    assert aim({0: near(0, 3)})[:2] == [0, 0]
    assert aim({0: near(0.5), 1: near(1.5)}) == pytest.approx(curling.aim_draw(*near(0.5, 2)), abs=1e-6)
    assert aim({0: near(0.5)}) == pytest.approx(curling.aim_hit(*near(0.5)), abs=1e-6)
    assert match("curling", "rules", "random", games=20).score > 0.9


@pytest.mark.parametrize("action", [[np.nan, 0, 0], [0, np.inf, 0], [0, 0], 3, "draw", None])
def test_a_bad_action_changes_nothing(action):
    env = at({0: TEE})
    before = env.position
    with pytest.raises(InputError, match="action"):
        env.step(action)
    assert env.position == before


@pytest.mark.parametrize(
    ("position", "cause"),
    [
        ({"stones": [TEE, near(0.2)] + [None] * 14}, "apart"),
        ({"stones": [near(0, 9)] + [None] * 15}, "off the sheet"),
        ({"stones": [None, TEE] + [None] * 14, "shot": 1}, "still to be thrown"),
        ({"end": 8}, "from 0 to 7"),
        ({"score": [30, 0]}, "30 to 0 is impossible in end 0"),
        ({"score": [40, 40]}, "impossible"),
        ({"score": [1, 1], "end": 1}, "impossible"),
        ({"score": [9, 1], "end": 2}, "impossible"),
        ({"score": 3}, "score is"),
        ({"hamer": 0}, "hammer"),
        ("X", "not JSON"),
        ("[]", "dict"),
    ],
)
def test_a_bad_position_changes_nothing(position, cause):
    env = at({0: TEE})
    before = env.position
    with pytest.raises(InputError, match=cause):
        env.reset(options={"position": position})
    assert env.position == before


@each_physics
@pytest.mark.parametrize(("five_rock_rule", "is_protected"), [(True, True), (False, False)])
def test_the_fifth_stone_may_remove_a_guard_only_without_the_five_rock_rule(physics, tee, five_rock_rule, is_protected):
    guard = tee[0], tee[1] + (3 if physics == "dc1" else -3)
    for engine in ("pymunk", "compiled"):
        env = at({3: guard, "shot": 4}, physics=physics, five_rock_rule=five_rock_rule, engine=engine)
        env.step(curling.aim_hit(*guard, physics=physics))
        assert (env.position["stones"][3] is not None) == is_protected
