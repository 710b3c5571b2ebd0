"""The best move and the value of positions."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bonspiel.agents.perfect import Perfect
from bonspiel.agents.registry import AgentSpec
from bonspiel.agents.trained import Pretrained
from bonspiel.arena.matches import SEED, opened_agents
from bonspiel.arena.plots import check_plot_file, plot_heat_map
from bonspiel.arena.text_files import read_starts
from bonspiel.envs.board import BoardGame
from bonspiel.envs.contract import Game
from bonspiel.envs.curling.rules import Curling
from bonspiel.envs.errors import InputError
from bonspiel.envs.games import Games, parse_start
from bonspiel.envs.registry import GameSpec, make_game


@dataclass(frozen=True)
class Verdict:
    position: Any
    agent: str
    best: Any
    value: float | None
    """For the mover. From `perfect` it is the margin in Reversi, and +1, 0 or -1 elsewhere."""
    plies: int | None
    """To the end of the game, where a win or a loss is proved."""
    scores: list[float] | None = None
    """Curling: the chances that the thrower scores -8 to 8 in this end."""


def analyse(
    game: GameSpec,
    agent: AgentSpec | None = None,
    *,
    moves: str | None = None,
    position: Any = None,
    file: str | Path | None = None,
    seed: int = 0,
    heat_map: str | Path | None = None,
) -> Iterator[Verdict]:
    """A verdict on each position, as it is found. With no agent named, it is exact wherever that is quick.

    In curling, `heat_map` names a picture to draw of what each shot is worth.
    """
    game = make_game(game)
    if heat_map is not None:
        check_plot_file(Path(heat_map))
        if not isinstance(game, Curling) or file is not None:
            raise InputError("a heat map is for one curling position")
    if file is not None and (moves is not None or position is not None):
        raise InputError("give a file, or moves and a position, but not both")
    starts = [parse_start(game, {"moves": moves, "position": position})] if file is None else read_starts(game, file)
    games = Games(game, trails=True)
    with opened_agents(game, _default_agents(game) if agent is None else [agent]) as agents:
        for start in starts:
            games.seed(SEED.parse(seed))
            games.restart(games.rows, start)
            chosen = agents[-1] if isinstance(agents[0], Perfect) and not agents[0].reaches(start.state) else agents[0]
            found = chosen.analyse(games, 0)
            if not games.legal(games.rows, games.new_actions(1) + found.best)[0]:
                raise InputError(f"{chosen.name} found no legal move in {game.format_position(start.state)}")
            best = game.format_move(found.best)
            if heat_map is not None:
                plot_heat_map(chosen, start.state, found.best, Path(heat_map))
            scores = None if found.scores is None else found.scores.tolist()
            yield Verdict(game.format_position(start.state), chosen.name, best, found.value, found.plies, scores)


def _default_agents(game: Game) -> list[AgentSpec]:
    search = (
        "alphabeta:depth=4" if isinstance(game, BoardGame) else "pretrained" if Pretrained.plays(game) else "kr-uct"
    )
    return ["perfect:empties=20", search] if Perfect.plays(game) else [search]
