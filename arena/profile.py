"""What a game may supply to analysis, records and engine serving."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bonspiel.agents import Agent, AgentSpec, Analysis
from bonspiel.envs.core import GAMES, Array, Batch, Game, InputError, Profile, game_name, game_spec, make_game
from bonspiel.envs.core.specs import sample_game


@dataclass(frozen=True)
class RatedMove:
    """One move of a game with luck, as it fares over many tries."""

    label: str
    """`best`, `other`, `yours` for the one that was given, or `played` for that of a record."""
    move: Any
    words: str
    win_probability: float
    """The mover's, with a draw as half a win."""
    interval: tuple[float, float]
    """Of 95%, for the luck of the tries."""
    scores: list[float]
    """As in `Analysis`."""
    parts: dict[str, Any] = field(hash=False)
    """What the words say, one fact at a time."""


class ArenaProfile(Profile):
    """By default a game has only Bonspiel's own records, and no protocol."""

    layer = "arena"
    analyst = "alphabeta:depth=4"
    """The agent that `analyse` uses where none is named and the solver does not reach. A game that has an `expert`
    and leaves this as it is gets that."""
    readers: Mapping[str, Callable[..., Iterator[Any]]] = {}
    """By a file's suffix, or how its text starts: a function from a `Source` to its games. It yields a `Replay` for
    each good game, and an `InputError` for each bad one."""
    writers: Mapping[str, Callable[[Any], str]] = {}
    """By a file's suffix: a function from a `Replay` to the text of that game."""
    sgf_number = 0
    """The `GM` of a board game that SGF knows."""
    margin_unit = ""
    """What `margins` counts, if reviews are to give losses in that, and not in win probability."""
    margin_of_a_mistake = 1.0
    """In that unit: the least loss that a review calls a mistake."""

    def balanced_openings(self) -> Path:
        """The file that `--openings balanced` names, which need not exist."""
        return Path(__file__).parent / "openings" / f"{game_spec(self.game).replace(':', ',')}.txt"

    def game_of_sgf(self, size: str, rules: str, is_given: bool) -> Any:
        """From `SZ` and `RU`, which may be empty. With `is_given`, the user has named this profile's game."""
        return make_game(self.game, size=size) if size else self.game

    def sgf_rules(self) -> str:
        """The game's `RU`."""
        return ""

    def is_foul(self, state: Array, action: Any) -> bool:
        """Whether an illegal move is of a kind that players write down as the one that lost the game."""
        return False

    def summary(self, state: Array) -> dict[str, Any]:
        """What `replay` reports of a last position, beside the winner."""
        return {}

    def margins(self, state: Array) -> list[int]:
        """Player 0's lead in a game that was played out, in each way that players count it. The usual way is first."""
        return []

    def likely_margin(self, outlook: float) -> float:
        """In a game with a `margin_unit`: the margin that goes with an expected result from -1 to 1."""
        return outlook

    def state_after(self, state: Array, move: Any) -> Array:
        """The position that a move is meant to lead to, for a picture of it."""
        games = Batch.holding(self.game, state[None])
        games.play_listed(0, [move])
        return games.states[0]

    def play_logged(self, state: Array, outcome: dict[str, Any]) -> None:
        """Make a move by taking another simulator's word for its outcome."""
        raise InputError(f"a record of {game_name(self.game)} has no outcomes")

    def answers(self, agent: AgentSpec, seed: int | None, commands: Iterable[str]) -> Iterator[str]:
        """An agent's replies to the commands of the game's tournament protocol."""
        raise InputError(f"{game_spec(self.game)} has no tournament protocol")

    def connect(self, agent: AgentSpec, seed: int | None, address: str) -> str | None:
        """Play one game on a server, and say how it ended."""
        raise InputError(f"{game_spec(self.game)} has no server to connect to")

    def rated_moves(self, agent: Agent, games: Batch, found: Analysis, asked: Mapping[str, Any]) -> list[RatedMove]:
        """The best move of an analysis, a few others, and those of `asked` under their labels, if it can rate moves."""
        return []

    def heat_map(self, agent: Agent, state: Array, best: Any) -> Any:
        """A matplotlib figure of what each move is worth."""
        raise InputError(f"{game_spec(self.game)} has no heat map")


def arena_profiles(first: Game | None = None) -> list[ArenaProfile]:
    """Those of all the registered games, after that of `first`."""
    return [ArenaProfile.of(game) for game in (first, *map(sample_game, GAMES)) if game is not None]
