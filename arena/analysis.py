"""The best move and the value of positions."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import numpy as np

from bonspiel.agents import AgentSpec, Analysis, Solver
from bonspiel.agents.profile import has_solver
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
    with opened_agents(game, _usual_analysts(profile) if agent is None else [agent]) as agents:
        for start in starts:
            games.seed(SEED.parse(seed))
            games.restart(games.rows, start)
            chosen = next((each for each in agents[:-1] if cast(Solver, each).reaches(start.state)), agents[-1])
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


def _usual_analysts(profile: ArenaProfile) -> list[str]:
    """The solver, for the positions that it reaches, and an agent for the rest."""
    has_own = profile.analyst != ArenaProfile.analyst or not has_expert(profile.game)
    return ["perfect:empties=20"] * has_solver(profile.game) + [profile.analyst if has_own else "expert"]
