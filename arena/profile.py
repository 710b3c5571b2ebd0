"""What a game may supply to analysis, records and engine serving."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from bonspiel.agents import Agent, AgentSpec
from bonspiel.envs.core import Array, InputError, Profile, game_name, game_spec


class ArenaProfile(Profile):
    """By default a game has only Bonspiel's own records, and no protocol."""

    layer = "arena"
    analyst = "alphabeta:depth=4"
    """The agent that `analyse` uses where none is named and the solver does not reach."""
    readers: Mapping[str, Callable[..., Iterator[Any]]] = {}
    """By a file's suffix, or its first character: a function from a `Source` to its games, each a `Replay`."""

    def summary(self, state: Array) -> dict[str, Any]:
        """What `replay` reports of a last position, beside the winner."""
        return {}

    def play_logged(self, state: Array, outcome: dict[str, Any]) -> None:
        """Make a move by taking another simulator's word for its outcome."""
        raise InputError(f"a record of {game_name(self.game)} has no outcomes")

    def answers(self, agent: AgentSpec, seed: int | None, commands: Iterable[str]) -> Iterator[str]:
        """An agent's replies to the commands of the game's tournament protocol."""
        raise InputError(f"{game_spec(self.game)} has no tournament protocol")

    def connect(self, agent: AgentSpec, seed: int | None, address: str) -> None:
        """Play one game on a server."""
        raise InputError(f"{game_spec(self.game)} has no server to connect to")

    def heat_map(self, agent: Agent, state: Array, best: Any) -> Any:
        """A matplotlib figure of what each move is worth."""
        raise InputError(f"{game_spec(self.game)} has no heat map")
