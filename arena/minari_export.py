"""A data set in Minari's format, in which each player's side of a game is an episode of the Gymnasium env."""

import importlib.util
import warnings
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from bonspiel.envs.core import InputError, game_name, make_game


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
    if (path := get_dataset_path(dataset_id)).exists():
        raise InputError(f"the Minari data set {dataset_id} already exists, in {path}; raise its version")


def write_minari(dataset: Any, dataset_id: str) -> Any:
    check_minari_id(dataset_id)
    import minari

    name = game_name(make_game(dataset.game))
    spec = [
        each for each in gymnasium.registry.values() if each.namespace == "bonspiel" and each.kwargs == {"game": name}
    ][-1]
    with gymnasium.make(spec.id, game=dataset.game, seat="random") as env, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*is set to None")  # it asks for an author, an address and a link
        about = f"{len(dataset.players):,} games of {dataset.game}, each from both sides."
        algorithm = ", ".join(np.unique(dataset.players)[:10])
        return minari.create_dataset_from_buffers(
            dataset_id, list(_episodes(dataset)), env, algorithm_name=algorithm, description=about
        )


def _episodes(dataset: Any) -> Iterator[Any]:
    from minari.data_collector import EpisodeBuffer

    games = np.split(np.arange(len(dataset)), np.flatnonzero(np.diff(dataset.games)) + 1)
    for moves, finals in zip(games, dataset.final_observations, strict=True):
        for seat, final in enumerate(finals):
            if not len(own := moves[dataset.movers[moves] == seat]):
                continue
            masks, ended = dataset.action_masks[own], np.arange(len(own)) == len(own) - 1
            infos = {"seat": np.full(len(own) + 1, seat)}
            if masks.size:
                infos["action_mask"] = np.pad(masks, ((0, 1), (0, 0)))
            steps: dict[str, Any] = dict(
                observations=np.concatenate([dataset.observations[own], final[None]]),
                actions=dataset.actions[own],
                rewards=dataset.values[own] - np.append(dataset.values[own[1:]], 0),
                terminations=ended,
                truncations=np.zeros_like(ended),
            )
            yield EpisodeBuffer(**steps, infos=infos)
