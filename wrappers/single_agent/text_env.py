"""One game against an opponent, played in words, for a harness that tests language models."""

import string
from typing import Any

import gymnasium
from gymnasium import spaces

from bonspiel.envs.core import GameSpec, InputError, prompt_for, read_move
from bonspiel.envs.core.words import LONGEST_REPLY, RETRIES
from bonspiel.envs.kernels import seeds_for
from bonspiel.wrappers.single_agent.gymnasium_env import OpponentEnv

_Info = dict[str, Any]
_LONGEST_SAMPLE = 80


class _AnyText(spaces.Text):
    """Gymnasium's space holds only the characters that it lists, and a reply may have any."""

    def __init__(self) -> None:
        super().__init__(_LONGEST_SAMPLE, min_length=0, charset=string.printable)

    def contains(self, text: Any) -> bool:
        return isinstance(text, str) and len(text) <= LONGEST_REPLY

    @property
    def is_np_flattenable(self) -> bool:
        return False


class TextEnv(gymnasium.Env[str, str]):
    """An observation is a prompt, and an action is a reply. Other options are those of `OpponentEnv`.

    A reply that names no legal move is refused, up to `retries` times a move. One more forfeits the game.
    """

    metadata = OpponentEnv.metadata

    def __init__(self, game: GameSpec, *, retries: int = 2, render_mode: str | None = None, **options: Any) -> None:
        self.retries = RETRIES.parse(retries)
        self.board_env = OpponentEnv(game, render_mode=render_mode, **options)
        """The same game, with arrays for words."""
        self.render_mode = render_mode
        self.observation_space = _AnyText()
        self.action_space = _AnyText()
        self._refusals: list[str] = []
        self._illegal_replies = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, _Info]:
        self.board_env.reset(seed=seed, options=options)
        super().reset(seed=None if seed is None else seeds_for(seed, 1)[0])
        self._refusals = []
        self._illegal_replies = 0
        return self._prompt(), self._info()

    def step(self, action: str) -> tuple[str, float, bool, bool, _Info]:
        if not isinstance(action, str):
            raise InputError(f"a reply is text, not {action!r:.80}")
        if self._info()["ending"]:
            raise InputError("that game is over; call reset() first")
        try:
            move = read_move(self.board_env.snapshot(), action)
        except InputError as error:
            reward = self._refuse(str(error))
        else:
            self._refusals = []
            _, reward, _, _, _ = self.board_env.step(move)
        info = self._info()
        return self._prompt(), reward, info["ending"] != 0, False, info

    def _refuse(self, reason: str) -> float:
        self._refusals.append(reason)
        self._illegal_replies += 1
        return self.board_env.batch.resign().item() if len(self._refusals) > self.retries else 0.0

    def _prompt(self) -> str:
        return prompt_for(self.board_env.snapshot(), self._refusals)

    def _info(self) -> _Info:
        return self.board_env.batch.latest.infos()[0] | {"illegal_replies": self._illegal_replies}

    def render(self) -> Any:
        return self.board_env.render()

    def close(self) -> None:
        self.board_env.close()
