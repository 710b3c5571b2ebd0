"""How positions show themselves in a notebook."""

import io
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # `import bonspiel` loads this module, and must not load numba
    from bonspiel.envs.kernels import Array
    from bonspiel.envs.render.renderer import Drawable


def png_of(game: "Drawable", *states: "Array") -> bytes:
    """Several positions stand side by side, at half size."""
    from PIL import Image

    shrinking = 2 if len(states) > 1 else 1
    pictures = [game.draw(state).reduce(shrinking) for state in states]
    width, height = pictures[0].size
    strip = Image.new("RGB", (width * len(pictures), height))
    for place, picture in enumerate(pictures):
        strip.paste(picture, (place * width, 0))
    file = io.BytesIO()
    strip.save(file, "PNG")
    return file.getvalue()


def show_through_wrappers() -> None:
    """Gymnasium's and PettingZoo's wrappers hide the methods that a notebook looks for."""

    def inner_png(wrapper: Any) -> bytes | None:
        env = wrapper.unwrapped
        return env._repr_png_() if type(env).__module__.startswith("bonspiel.") else None

    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not shell:
        return
    import gymnasium
    from pettingzoo.utils import BaseWrapper

    png_formatter = shell.display_formatter.formatters["image/png"]
    for wrapper_class in (gymnasium.Wrapper, gymnasium.vector.VectorWrapper, BaseWrapper):
        png_formatter.for_type(wrapper_class, inner_png)
