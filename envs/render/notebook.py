"""How positions show themselves in a notebook."""

import io
import sys
from typing import Any


def png_of(game: Any, *states: Any) -> bytes:
    """Several positions stand side by side, at half size."""
    from PIL import Image

    pictures = [game.draw(state).reduce(min(len(states), 2)) for state in states]
    width, height = pictures[0].size
    strip = Image.new("RGB", (width * len(pictures), height))
    for place, picture in enumerate(pictures):
        strip.paste(picture, (place * width, 0))
    strip.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def show_through_wrappers() -> None:
    """Gymnasium's and PettingZoo's wrappers hide the methods that a notebook looks for."""

    def inner_png(wrapper: Any) -> bytes | None:
        env = wrapper.unwrapped
        return env._repr_png_() if type(env).__module__.startswith("bonspiel.") else None

    if shell := "IPython" in sys.modules and sys.modules["IPython"].get_ipython():
        import gymnasium
        from pettingzoo.utils import BaseWrapper

        for wrapper_class in (gymnasium.Wrapper, gymnasium.vector.VectorWrapper, BaseWrapper):
            shell.display_formatter.formatters["image/png"].for_type(wrapper_class, inner_png)
