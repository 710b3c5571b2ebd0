"""The three render modes. Nothing is imported or drawn until a frame is asked for."""

import warnings
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from bonspiel.envs.errors import unknown
from bonspiel.envs.kernels import Array

if TYPE_CHECKING:
    from PIL.Image import Image
    from pygame.time import Clock

RENDER_METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 3}


class Drawable(Protocol):
    """What rendering needs of a game."""

    def describe(self, state: Array) -> str: ...

    def draw(self, state: Array) -> "Image": ...


class Renderer:
    def __init__(self, game: Drawable, mode: str | None) -> None:
        if mode is not None and mode not in RENDER_METADATA["render_modes"]:
            raise unknown("render_mode", mode, RENDER_METADATA["render_modes"])
        self.game = game
        self.mode = mode
        self._clock: Clock | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return Renderer, (self.game, self.mode)

    def render(self, state: Array) -> Any:
        if self.mode is None:
            warnings.warn("render() needs the environment to be made with a render_mode", stacklevel=3)
            return None
        if self.mode == "ansi":
            return self.game.describe(state)
        frame = np.array(self.game.draw(state))
        if self.mode == "rgb_array":
            return frame
        self._show(frame)
        return None

    def _show(self, frame: Array) -> None:
        import pygame

        picture = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
        window = pygame.display.get_surface() if pygame.display.get_init() else None
        if window is None or window.get_size() != picture.get_size():
            window = pygame.display.set_mode(picture.get_size())
            pygame.display.set_caption("Bonspiel")
        self._clock = self._clock or pygame.time.Clock()
        window.blit(picture, (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        self._clock.tick(RENDER_METADATA["render_fps"])

    def close(self) -> None:
        if self._clock is not None:
            import pygame

            pygame.display.quit()
            self._clock = None
