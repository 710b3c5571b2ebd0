"""The best move and the value of positions."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bonspiel.agents import Agent, AgentSpec, Analysis
from bonspiel.agents.profile import has_solver, quick_solver
from bonspiel.agents.trained import has_expert
from bonspiel.arena.matches import SEED, opened_agents
from bonspiel.arena.plots import check_plot_file, save_figure
from bonspiel.arena.profile import ArenaProfile, RatedMove
from bonspiel.arena.records.files import numbered_game, read_starts
from bonspiel.envs.core import (
    Batch,
    Game,
    GameSpec,
    InputError,
    Option,
    Range,
    Start,
    game_name,
    make_game,
    parse_start,
)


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
    win_probability: float | None = None
    """That of the best of `shots`."""
    interval: tuple[float, float] | None = None
    shots: list[RatedMove] | None = field(default=None, hash=False)
    """In curling: the best shot, a few different ones, and any that were asked about."""


def analyse(
    game: GameSpec,
    agent: AgentSpec | None = None,
    *,
    moves: str | None = None,
    position: Any = None,
    file: str | Path | None = None,
    record: str | Path | None = None,
    number: int = 1,
    shot: int | None = None,
    rate: Any = None,
    seed: int = 0,
    heat_map: str | Path | None = None,
) -> Iterator[Verdict]:
    """A verdict on each position, as it is found. With no agent named, it is exact wherever that is quick.

    `record` is a file of games. The position is then that before move `shot` of its game `number`, both counted from
    1, under that game's own options. `rate` is a shot of your own to rate beside the best. `heat_map` names a picture
    to draw of what each move is worth, in a game that has such pictures.
    """
    game = make_game(game)
    asked = {} if rate is None else {"yours": rate}
    if sum(each is not None for each in (file, record, position if moves is None else moves)) > 1:
        raise InputError("give a file, a record, or moves and a position, but not both")
    if (record is None) != (shot is None):
        raise InputError("a record and the number of a shot go together")
    if record is not None:
        game, start, asked["played"] = _moment_of(game, record, number, shot)
        starts = [start]
    elif file is not None:
        starts = read_starts(game, file)
    else:
        starts = [parse_start(game, {"moves": moves, "position": position})]
    profile = ArenaProfile.of(game)
    if heat_map is not None:
        check_plot_file(Path(heat_map))
        if file is not None:
            raise InputError("a heat map is for one position, and not for a file")
    games = Batch(game, trails=True)
    solver = quick_solver(game) if agent is None and has_solver(game) else None
    with opened_agents(game, [usual_analyst(profile) if agent is None else agent]) as (analyst,):
        for start in starts:
            games.seed(SEED.parse(seed))
            games.restart(games.rows, start)
            chosen = solver if solver and solver.reaches(start.state) else analyst
            found = chosen.analyse(games, 0)
            check_best_is_legal(chosen, games, found)
            best = game.format_move(found.best)
            shots = profile.rated_moves(chosen, games, found, asked)
            if rate is not None and not shots:
                raise cannot_rate(chosen)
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
                win_probability=shots[0].win_probability if shots else None,
                interval=shots[0].interval if shots else None,
                shots=shots or None,
            )


def check_best_is_legal(analyst: Agent, games: Batch, found: Analysis) -> None:
    if not games.legal(games.rows, games.new_actions(1) + found.best)[0]:
        raise InputError(f"{analyst.name} found no legal move in {games.game.format_position(games.states[0])}")


def cannot_rate(agent: Agent) -> InputError:
    return InputError(f"{agent.name} cannot rate a move; in curling, pretrained, kr-uct and runs of kr-dl-uct can")


def _moment_of(given: Game, path: str | Path, number: object, shot: object) -> tuple[Game, Start, Any]:
    """The game of a record, its position before a move, and that move."""
    replayed = numbered_game(path, given, number)
    if type(replayed.game) is not type(given):
        raise InputError(f"game {number} of {path} is of {replayed.record.game}, not {game_name(given)}")
    played = Option("shot", int, 1, Range(1, len(replayed.actions))).parse(shot) - 1
    return replayed.game, replayed.start_at(played), replayed.actions[played]


def _rated_moves(games: Batch, found: Analysis) -> dict[str, float] | None:
    if found.move_values is None or not games.mask_size:
        return None
    legal = np.flatnonzero(games.masks(games.rows)[0])
    values = found.move_values[legal]
    if not np.isfinite(values).all():
        return None
    order = np.argsort(-values, kind="stable")
    return {games.game.format_move(int(legal[index])): float(values[index]) for index in order}


def usual_analyst(profile: ArenaProfile, without_an_expert: str = ArenaProfile.analyst) -> str:
    """The agent for the positions that no solver reaches."""
    if profile.analyst != ArenaProfile.analyst:
        return profile.analyst
    return "expert" if has_expert(profile.game) else without_an_expert
