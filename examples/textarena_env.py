"""Our games in TextArena, each against a rated opponent. It needs the `textarena` extra."""

import random

import textarena as ta

from bonspiel.wrappers import TextEnv


class BonspielEnv(ta.Env):
    def __init__(self, game: str, opponent: str) -> None:
        self.text_env = TextEnv(game, opponent=opponent, seat="random")

    def reset(self, num_players: int, seed: int | None = None) -> None:
        prompt, _ = self.text_env.reset(seed=seed)
        self.state = ta.SinglePlayerState(num_players, seed)
        self.state.reset(player_prompt_function=lambda **_: prompt)

    def step(self, action: str) -> tuple[bool, ta.Info]:
        prompt, reward, is_over, _, info = self.text_env.step(action)
        self.state.add_observation(action, ta.ObservationType.PLAYER_ACTION, from_id=0)
        self.state.add_observation(prompt, ta.ObservationType.GAME_BOARD)
        self.state.game_info[0]["invalid_move"] = info["illegal_replies"] > 0
        if is_over:
            self.state.set_outcome(reward, reason=prompt)
        return self.state.step()


class LatestPrompt(ta.ObservationWrapper):
    """Each prompt holds the rules and the whole position, so a player needs none of the earlier ones."""

    def observation(self, player_id: int, observation: list[tuple[int, str, ta.ObservationType]]) -> str:
        _, prompt, _ = observation[-1]
        return prompt


for title, game in {"TicTacToe": "tictactoe", "Reversi": "reversi", "Gomoku": "gomoku", "Duel": "duel"}.items():
    for level in ("easy", "medium", "hard"):
        ta.envs.registration.register(
            f"Bonspiel{title}-v0-{level}", BonspielEnv, [LatestPrompt], game=game, opponent=level
        )


def scripted_player(prompt: str) -> str:
    """It stands in for one of TextArena's agents, which call a language model."""
    (line,) = (line for line in prompt.splitlines() if line.startswith("Legal moves: "))
    return f"I have no plan. [{random.choice(line.removeprefix('Legal moves: ').split(', '))}]"


if __name__ == "__main__":
    env = ta.make("BonspielTicTacToe-v0-hard")
    env.reset(num_players=1, seed=0)
    is_over = False
    while not is_over:
        _, prompt = env.get_observation()
        is_over, _ = env.step(scripted_player(prompt))
    rewards, facts = env.close()
    print(facts[0]["reason"])
    print(f"Reward: {rewards[0]}")
