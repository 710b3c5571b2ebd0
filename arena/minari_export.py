"""A data set in Minari's format, in which each player's side of a game is an episode of the Gymnasium env."""

import importlib.util
import warnings
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from bonspiel.envs.core import Array, InputError, game_name, make_game


def check_minari_id(dataset_id: str) -> None:
    if not (importlib.util.find_spec("minari") and importlib.util.find_spec("h5py")):
        raise InputError("a Minari data set needs the minari extra: pip install '.[minari]' in a clone of Bonspiel")
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.storage.datasets_root_dir import get_dataset_path

    try:
        parse_dataset_id(dataset_id)
    except (ValueError, TypeError):
        raise InputError(
            f"the id of a Minari data set has the form name-v0 or group/name-v0, not {dataset_id!r:.80}"
        ) from None
    path = get_dataset_path(dataset_id)
    if path.exists():
        raise InputError(f"the Minari data set {dataset_id} already exists, in {path}; raise its version")


def write_minari(dataset: Any, dataset_id: str) -> Any:
    check_minari_id(dataset_id)
    import minari

    name = game_name(make_game(dataset.game))
    specs = [spec for spec in gymnasium.registry.values() if spec.namespace == "bonspiel"]
    spec = [spec for spec in specs if spec.kwargs == {"game": name}][-1]  # the one that was registered last
    with gymnasium.make(spec.id, game=dataset.game, seat="random") as env, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*is set to None")  # it asks for an author, an address and a link
        about = f"{len(dataset.players):,} games of {dataset.game}, each from both sides."
        algorithm = ", ".join(np.unique(dataset.players)[:10])
        return minari.create_dataset_from_buffers(
            dataset_id, list(_episodes(dataset)), env, algorithm_name=algorithm, description=about
        )


def _episodes(dataset: Any) -> Iterator[Any]:
    later_games_first_rows = np.flatnonzero(np.diff(dataset.games)) + 1
    rows_by_game = np.split(np.arange(len(dataset)), later_games_first_rows)
    for rows, final_observations in zip(rows_by_game, dataset.final_observations, strict=True):
        for seat in (0, 1):
            own_rows = rows[dataset.movers[rows] == seat]
            if len(own_rows):
                yield _episode(dataset, own_rows, seat, final_observations[seat])


def _episode(dataset: Any, rows: Array, seat: int, final_observation: Array) -> Any:
    """One player's moves of one game. A step's reward includes those of the opponent's replies."""
    from minari.data_collector import EpisodeBuffer

    infos = {"seat": np.full(len(rows) + 1, seat)}
    masks = dataset.action_masks[rows]
    if masks.size:
        infos["action_mask"] = np.pad(masks, ((0, 1), (0, 0)))  # nothing is legal after the last step
    values = dataset.values[rows]
    is_last = np.arange(len(rows)) == len(rows) - 1
    return EpisodeBuffer(
        observations=np.concatenate([dataset.observations[rows], final_observation[None]]),
        actions=dataset.actions[rows],
        rewards=values - np.append(values[1:], 0),
        terminations=is_last,
        truncations=np.zeros_like(is_last),
        infos=infos,
    )
