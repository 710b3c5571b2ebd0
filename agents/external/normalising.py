"""SB3's `VecNormalize`. A model that was trained behind one needs its statistics, and is saved without them."""

import os
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from bonspiel.agents.external.wrapped import shapes_of
from bonspiel.envs.core import Array, InputError


class Normaliser:
    """What a `VecNormalize` does to observations. Unlike one that was loaded, this can be copied with its agent."""

    def __init__(self, vec_normalize: Any) -> None:
        self._statistics = vec_normalize.obs_rms
        self._clip = vec_normalize.clip_obs
        self._epsilon = vec_normalize.epsilon

    def __call__(self, observations: Any) -> Any:
        if not isinstance(self._statistics, dict):
            return self._normalised(observations, self._statistics)
        return observations | {key: self._normalised(observations[key], each) for key, each in self._statistics.items()}

    def _normalised(self, observations: Array, statistics: Any) -> Array:
        scaled = (observations - statistics.mean) / np.sqrt(statistics.var + self._epsilon)
        return scaled.clip(-self._clip, self._clip).astype(np.float32)


def normaliser_for(given: Any, model: Mapping[str, Any]) -> Normaliser | None:
    """`given` is a `VecNormalize`, its saved file, or None. `model` has the attributes of an SB3 model or policy."""
    if given is None:
        if _saw_normalised_observations(model):
            raise InputError(
                "the model was trained behind VecNormalize, and does not hold its statistics; "
                "save those with its save() method, and give that file as vec_normalize"
            )
        return None
    vec_normalize = _load(Path(given).expanduser()) if isinstance(given, str | os.PathLike) else given
    # Asking an unpickled one for an attribute that it lacks would recurse without end.
    if not hasattr(type(vec_normalize), "normalize_obs"):
        raise InputError(f"vec_normalize must be a VecNormalize or its saved file, not {given!r:.80}")
    its_shape = shapes_of(vec_normalize.observation_space)
    models_shape = shapes_of(model["observation_space"])
    if its_shape != models_shape:
        raise InputError(f"that VecNormalize is for observations of shape {its_shape}, not the model's {models_shape}")
    return Normaliser(vec_normalize) if vec_normalize.norm_obs else None


def _load(file: Path) -> Any:
    try:
        return pickle.loads(file.read_bytes())
    except Exception as error:  # unpickling can raise anything
        raise InputError(f"cannot load {file} as a VecNormalize ({type(error).__name__}: {error})") from None


def _saw_normalised_observations(model: Mapping[str, Any]) -> bool:
    """SB3 keeps the last observation that the model saw, and one as the env gave it."""
    seen = model.get("_last_obs")
    original = model.get("_last_original_obs")
    if original is None:
        return False
    # An off-policy model always keeps an original. The others keep one only behind a VecNormalize.
    had_normaliser = "buffer_size" not in model
    if seen is None:  # loading with an env forgets it
        return had_normaliser
    space = model["observation_space"]
    if isinstance(space, spaces.Dict):
        return any(_looks_normalised(space[key], seen[key], original[key], had_normaliser) for key in seen)
    return _looks_normalised(space, seen, original, had_normaliser)


def _looks_normalised(space: spaces.Space[Any], seen: Array, original: Array, had_normaliser: bool) -> bool:
    """A `VecNormalize` may also scale the rewards alone, and such a model needs nothing."""
    if not isinstance(space, spaces.Box):
        return False
    if seen.dtype != original.dtype:
        return True
    if not space.is_bounded():
        return had_normaliser
    return bool((seen < space.low).any() or (seen > space.high).any())
