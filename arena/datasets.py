"""Games as arrays, for supervised and offline learning."""

import io
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bonspiel.agents import AgentSpec
from bonspiel.agents.input_files import agent_files
from bonspiel.arena.matches import match
from bonspiel.arena.minari_export import check_minari_id, write_minari
from bonspiel.arena.records.files import numbered_replays
from bonspiel.arena.records.record import Replay
from bonspiel.arena.tables import Table, Tabular
from bonspiel.envs.core import ENDING, Array, Batch, Ending, Game, GameSpec, InputError, game_spec, make_game, sign_of
from bonspiel.envs.kernels import check_interrupt
from bonspiel.storage.output_files import check_outputs, write_file


@dataclass(frozen=True)
class Dataset(Tabular):
    """A row for each move, game after game. Each row is from the side of the player who made that move."""

    game: str
    observations: Array = field(repr=False)
    action_masks: Array = field(repr=False)
    """It has no columns where actions are continuous."""
    actions: Array = field(repr=False)
    rewards: Array = field(repr=False)
    values: Array = field(repr=False)
    """The mover's rewards from this move on. In a board game that is the result: +1, 0 or -1."""
    movers: Array = field(repr=False)
    games: Array = field(repr=False)
    """The number of the move's game, which is its row in the last two arrays."""
    players: Array = field(repr=False)
    """For each game, the names of player 0 and player 1."""
    final_observations: Array = field(repr=False)
    """For each game, its end as player 0 and as player 1 see it."""

    def __len__(self) -> int:
        return len(self.actions)

    def arrays(self) -> dict[str, Array]:
        return {name: np.asarray(part) for name, part in vars(self).items()}

    def save(self, path: str | Path) -> None:
        """Write a file that `numpy.load` reads, and that holds no pickle."""
        arrays: dict[str, Any] = self.arrays()
        file = io.BytesIO()
        np.savez_compressed(file, **arrays)
        write_file(Path(path), file.getvalue())

    def to_minari(self, dataset_id: str) -> Any:
        """Write a Minari data set, with an episode for each player of each game, and return it."""
        return write_minari(self, dataset_id)

    def summary(self) -> dict[str, Any]:
        shapes = {name: array.shape for name, array in self.arrays().items() if name != "game"}
        return {"game": self.game, "games": len(self.players), "moves": len(self), "shapes": shapes}

    def table(self) -> Table:
        rows = [(name, array.shape, array.dtype) for name, array in self.arrays().items() if name != "game"]
        return Table(
            ("Array", "Shape", "Type"), rows, f"{len(self):,} moves from {len(self.players):,} games of {self.game}"
        )


def collect(
    game: GameSpec,
    first: AgentSpec | None = None,
    second: AgentSpec | None = None,
    *,
    records: str | Path | Sequence[str | Path] = (),
    out: str | Path | None = None,
    minari: str | None = None,
    on_progress: Callable[[int], None] | None = None,
    **match_options: Any,
) -> Dataset:
    """The moves of a match, of files of games, or of both. One agent alone plays itself.

    It leaves out the moves of openings, and games that were not played to their end. `out` names a `.npz` file to
    write, and `minari` the id of a Minari data set. Other keywords go to `match`.
    """
    game = make_game(game)
    files = [records] if isinstance(records, str | Path) else list(records)
    if first is None and not files:
        raise InputError("name an agent or two to play, or files of games as records")
    inputs = [*files, match_options.get("openings"), *agent_files([first, second])]
    check_outputs([match_options.get("record"), out], inputs)
    if out is not None and Path(out).suffix.lower() != ".npz":
        raise InputError(f"a data set is written to a .npz file, and not to {out}")
    if minari is not None:
        check_minari_id(minari)
    played = list(_finished(_recorded(game, files)))
    if first is not None:
        result = match(game, first, first if second is None else second, on_progress=on_progress, **match_options)
        played += _finished(each.replay() for each in result.records)
    dataset = _dataset(game, played)
    if out is not None:
        dataset.save(out)
    if minari is not None:
        dataset.to_minari(minari)
    return dataset


_Played = tuple[Array, Array, tuple[str, str]]
"""A game's states, its actions, and its players' names."""


def _recorded(game: Game, files: Iterable[str | Path]) -> Iterator[Replay]:
    for file in files:
        for number, each in numbered_replays(file, game):
            if each.game != game:
                raise InputError(f"{file}, game {number}, is of {each.record.game}, not {game_spec(game)}")
            yield each


def _finished(games: Iterable[Replay]) -> Iterator[_Played]:
    left_out = 0
    for each in map(Replay.after_opening, games):
        check_interrupt()
        if each.states[-1, ENDING] > Ending.FORFEIT and len(each.actions):
            yield each.states, each.actions, each.record.shareable().players
        else:
            left_out += 1
    if left_out:
        warnings.warn(f"left out {left_out:,} games that were unfinished or forfeited", stacklevel=3)


def _dataset(game: Game, played: list[_Played]) -> Dataset:
    if not played:
        raise InputError("none of the games was played to its end")
    states, actions, players = zip(*played, strict=True)
    # The batch has a row for each position of each game, so a game has one more row than it has moves.
    positions = Batch.holding(game, np.concatenate(states), seed=None)
    lengths = np.array([len(each) for each in actions])
    final_rows = np.cumsum(lengths + 1) - 1
    move_rows = np.delete(positions.rows, final_rows)
    game_numbers = np.arange(len(played)).repeat(lengths)
    movers = positions.movers(move_rows)
    observations, masks = positions.observe(move_rows, movers)
    payoffs = np.array([game.payoff(state) for state in positions.states], np.float32)

    def movers_gain_until(later_rows: Array) -> Array:
        gain = payoffs[later_rows] - payoffs[move_rows]
        return gain * np.float32(sign_of(movers)) + 0  # adding zero turns -0.0 into 0.0

    finals = [positions.observe(final_rows, np.full(len(played), player))[0] for player in (0, 1)]
    return Dataset(
        game=game_spec(game),
        observations=observations,
        action_masks=masks,
        actions=np.concatenate(actions).astype(positions.action_space.dtype),
        rewards=movers_gain_until(move_rows + 1),
        values=movers_gain_until(final_rows[game_numbers]),
        movers=movers,
        games=game_numbers,
        players=np.array(players),
        final_observations=np.stack(finals, axis=1),
    )
