import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import SHORT_GAMES

from bonspiel.envs import Ending, InputError, prompt_for
from bonspiel.wrappers import OpponentEnv, TextEnv


@pytest.mark.parametrize("game", SHORT_GAMES)
def test_it_plays_the_game_of_the_env_with_arrays(game):
    rng = np.random.default_rng(0)
    text, arrays = TextEnv(game, seat="random"), OpponentEnv(game, seat="random")
    for seed in range(4):
        prompt, _ = text.reset(seed=seed)
        _, info = arrays.reset(seed=seed)
        while not info["ending"]:
            assert prompt == prompt_for(arrays.snapshot())
            action = rng.choice(info["action_mask"].nonzero()[0]) if "action_mask" in info else rng.uniform(-1, 1, 3)
            prompt, *outcome, _ = text.step(f"Voil\u00e0: [{str(arrays.game.format_move(action)).strip('[]')}]")
            _, *expected, info = arrays.step(action)
            assert outcome == expected
        assert prompt.endswith("The game is over.")


@pytest.mark.parametrize("game", ["tictactoe", "curling"])
@pytest.mark.parametrize("seat", [0, 1])
def test_a_reply_is_refused_and_then_forfeits(game, seat):
    env = TextEnv(game, retries=1, seat=seat)
    env.reset(seed=0)
    prompt, reward, is_over, _, info = env.step("[resign]")
    assert "was refused" in prompt
    assert (reward, is_over, info["illegal_replies"]) == (0, False, 1)
    _, reward, is_over, _, info = env.step("")
    assert (reward, is_over, info["illegal_replies"], info["ending"]) == (-1, True, 2, Ending.FORFEIT)
    with pytest.raises(InputError, match="over"):
        env.step("a1")
    assert "was refused" not in env.reset()[0]


def test_retries_are_for_each_move():
    env = TextEnv("gomoku", retries=1)
    with pytest.raises(InputError, match="reset"):
        env.step("a1")
    _, info = env.reset(seed=0)
    for _ in range(3):
        env.step("no idea")
        _, _, is_over, _, info = env.step(env.board_env.game.format_move(info["action_mask"].argmax()))
    assert (is_over, info["illegal_replies"]) == (False, 3)
    with pytest.raises(InputError, match="is text"):
        env.step(4)


@pytest.mark.filterwarnings("error")
def test_gymnasiums_own_check_and_its_vector_env():
    check_env(gymnasium.make("bonspiel/Text-v0", game="tictactoe", opponent="hard").unwrapped, skip_render_check=True)
    many = gymnasium.make_vec("bonspiel/Text-v0", 2, game="tictactoe")
    many.reset(seed=0)
    prompts, *_ = many.step(("[a1]", "[z9]"))
    assert ["was refused" in prompt for prompt in prompts] == [False, True]
