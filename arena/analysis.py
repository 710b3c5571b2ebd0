"""The best move and the value of positions."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bonspiel.agents import AgentSpec, Analysis
from bonspiel.agents.profile import has_solver, quick_solver
from bonspiel.agents.trained import has_expert
from bonspiel.arena.matches import SEED, opened_agents
from bonspiel.arena.plots import check_plot_file, save_figure
from bonspiel.arena.profile import ArenaProfile
from bonspiel.arena.records.files import read_starts
from bonspiel.envs.core import Batch, GameSpec, InputError, make_game, parse_start


@dataclass(frozen=True)
class Verdict:
    """An agent's view of one position."""

    position: Any
    agent: str
    best: Any
    value: float | None
    """For the mover. From `perfect` it is +1, 0 or -1, or the margin in a game that has one."""
    plies: int | None
    """To the end of the game, where a win or a loss is proved."""
    scores: list[float] | None = None
    """As in `Analysis`."""
    moves: dict[str, float] | None = field(default=None, hash=False)
    """Each legal move's value for the mover, highest first and in the units of `value`, if the agent rates them all."""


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

    `heat_map` names a picture to draw of what each move is worth, in a game that has such pictures.
    """
    game = make_game(game)
    profile = ArenaProfile.of(game)
    if heat_map is not None:
        check_plot_file(Path(heat_map))
        if file is not None:
            raise InputError("a heat map is for one position, and not for a file")
    if file is not None and (moves is not None or position is not None):
        raise InputError("give a file, or moves and a position, but not both")
    starts = [parse_start(game, {"moves": moves, "position": position})] if file is None else read_starts(game, file)
    games = Batch(game, trails=True)
    solver = quick_solver(game) if agent is None and has_solver(game) else None
    with opened_agents(game, [_usual_analyst(profile) if agent is None else agent]) as (analyst,):
        for start in starts:
            games.seed(SEED.parse(seed))
            games.restart(games.rows, start)
            chosen = solver if solver and solver.reaches(start.state) else analyst
            found = chosen.analyse(games, 0)
            if not games.legal(games.rows, games.new_actions(1) + found.best)[0]:
                raise InputError(f"{chosen.name} found no legal move in {game.format_position(start.state)}")
            best = game.format_move(found.best)
            if heat_map is not None:
                save_figure(profile.heat_map(chosen, start.state, found.best), Path(heat_map), dpi=100)
            scores = None if found.scores is None else found.scores.tolist()
            yield Verdict(
                position=game.format_position(start.state),
                agent=chosen.name,
                best=best,
                value=found.value,
                plies=found.plies,
                scores=scores,
                moves=_rated_moves(games, found),
            )


def _rated_moves(games: Batch, found: Analysis) -> dict[str, float] | None:
    if found.move_values is None or not games.mask_size:
        return None
    legal = np.flatnonzero(games.masks(games.rows)[0])
    values = found.move_values[legal]
    if not np.isfinite(values).all():
        return None
    order = np.argsort(-values, kind="stable")
    return {games.game.format_move(int(legal[index])): float(values[index]) for index in order}


def _usual_analyst(profile: ArenaProfile) -> str:
    """The agent for the positions that no solver reaches."""
    names_its_own = profile.analyst != ArenaProfile.analyst
    return "expert" if has_expert(profile.game) and not names_its_own else profile.analyst
