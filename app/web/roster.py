"""The games and the agents that the page may ask for. A request only ever names one of these."""

import contextlib
import functools
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from bonspiel.agents import Agent, AgentFactory, AgentSpec, Weights, make_agent
from bonspiel.agents.agent import function_name
from bonspiel.agents.profile import quick_solver
from bonspiel.agents.registry import agent_names, needs_options, parse_agent_spec
from bonspiel.arena.matches import opened_agents
from bonspiel.arena.records.names import shareable_name
from bonspiel.envs.core import (
    AGENTS,
    GAMES,
    Batch,
    Game,
    InputError,
    WrongGameError,
    game_name,
    game_names,
    game_spec,
    replayed,
    unknown,
)
from bonspiel.envs.core.specs import sample_game, split_spec
from bonspiel.web.profile import PageProfile

_LEVELS = ("easy", "medium", "hard")
_FIRST_OPPONENT = "medium"


def _title(spec: AgentSpec) -> str:
    """A menu shows a file's name, and not where it is."""
    label = parse_agent_spec(spec).label
    if isinstance(spec, Agent | AgentFactory):
        label = spec.name
    elif callable(spec):
        label = function_name(spec)
    return shareable_name(label)


def _plays(spec: AgentSpec, game: Game) -> bool:
    """Any fault but that of the game raises."""
    try:
        with opened_agents(game, [spec]):
            return True
    except WrongGameError:
        return False


class Roster:
    def __init__(self, agents: Sequence[AgentSpec]) -> None:
        self._given: dict[str, AgentSpec] = {}
        self.unlisted: list[Game] = []
        """The games of given runs that have no name of their own, as OpenSpiel's have none."""
        for given in agents:
            # Here a folder wins over a built-in name, since the built-in agents are on offer anyway.
            spec = Path(given) if isinstance(given, str) and os.path.exists(given) else given  # noqa: PTH110
            self._admit(spec)
            name = _title(spec)
            while name in (*self._given, *AGENTS, "person"):
                name += "'"
            self._given[name] = spec
        self.on_show = GAMES.default
        """The name of the game that a page asked for last."""
        self._specs = functools.lru_cache(64)(self._find_specs)
        self._agent = functools.lru_cache(32)(self._make_agent)
        self._lock = threading.Lock()

    def _admit(self, spec: AgentSpec) -> None:
        _, name, options = parse_agent_spec(spec)
        if name == "run" and "path" in options:
            game = Weights.load(Path(options["path"]).expanduser()).game
            make_agent(spec, game)  # so that a wrong option is refused before the page opens
            if game_name(game) in GAMES.families and game not in self.unlisted:
                self.unlisted.append(game)
        elif not isinstance(spec, Agent) and not any(_plays(spec, sample_game(each)) for each in game_names()):
            warnings.warn(
                f"{_title(spec)} plays no game's default options; it is offered where they fit it", stacklevel=3
            )

    def check_is_on_offer(self, spec: str) -> None:
        """Merely to set up a game of another library can take any amount of work."""
        if spec.partition(":")[0].strip().lower() in GAMES.families and spec not in map(game_spec, self.unlisted):
            raise InputError(f"to see {spec!r:.80} on the page, name a run of it after `bonspiel play`")

    def first_games(self) -> dict[str, Game]:
        """The game that each tab starts with."""
        listed = {name: sample_game(name) for name in game_names()}
        return listed | {game_name(game): game for game in reversed(self.unlisted)}

    def _find_specs(self, game: Game) -> dict[str, AgentSpec]:
        names = agent_names(game)
        specs = {name: name for name in (*_LEVELS, "expert", "pretrained")}
        if "perfect" in names and quick_solver(game).reaches(game.start()):
            specs["perfect"] = "perfect"
        specs |= PageProfile.of(game).analysts
        specs |= {name: name for name in names if name not in AGENTS.built_in and not needs_options(name)}
        offered: dict[str, AgentSpec] = {name: spec for name, spec in specs.items() if split_spec(spec)[0] in names}
        for name, spec in self._given.items():
            with contextlib.suppress(InputError):
                if _plays(spec, game):
                    offered[name] = spec
        return offered

    @contextlib.contextmanager
    def agent(self, game: Game, name: str) -> Iterator[Agent]:
        """Requests take turns with the agents that cannot be shared."""
        agent = self._agent(game, name)
        with contextlib.nullcontext() if agent.threadsafe else self._lock:
            yield agent

    def opponents(self, game: Game) -> list[str]:
        analysts = PageProfile.of(game).analysts
        return [name for name in self._specs(game) if name not in analysts]

    def analysts(self, game: Game) -> list[str]:
        """The agents that have values, and not just moves."""
        return [name for name in self._specs(game) if name not in _LEVELS]

    def _make_agent(self, game: Game, name: str) -> Agent:
        if name not in self._specs(game):
            raise unknown("agent", name[:80], self._specs(game))
        agent = make_agent(self._specs(game)[name], game)
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)  # so that one search leaves the other cores to other tabs
        return agent

    def warm_up(self, wait: Callable[[], None]) -> None:
        """Compile and load ahead of need, with the game on show first. It calls `wait` before each step."""
        steps = {name: self._preparing(game) for name, game in self.first_games().items()}
        while steps:
            wait()
            name = self.on_show if self.on_show in steps else next(iter(steps))
            if not next(steps[name], False):
                del steps[name]

    def _preparing(self, game: Game) -> Iterator[bool]:
        games = Batch(game)
        PageProfile.of(game).scene(games)
        yield True
        # A person's first move should not have to wait for an agent to compile.
        first_move = game.format_move(games.random_actions(games.rows)[0])
        PageProfile.of(game).scene(replayed(game, moves=[first_move]))
        # The given ones may be offered for games that they were not written for.
        for offered in sorted(self._specs(game).keys() - self._given, key=lambda each: (each != _FIRST_OPPONENT, each)):
            yield True
            with self.agent(game, offered) as agent:
                agent.act(games, games.rows)
