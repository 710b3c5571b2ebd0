"""Five two-player games as environments. Importing this fills the Gymnasium and PettingZoo registries."""

from bonspiel import builtin  # noqa: F401
from bonspiel.envs.registry import lazy_names
from bonspiel.registration import register_agent, register_game, register_network, register_recipe

__all__ = ["register_agent", "register_game", "register_network", "register_recipe"]

__getattr__ = lazy_names(__name__)  # which keeps numba and torch out of `import bonspiel`
