"""Brings what earlier releases stored into today's shape, so that no other code has to know of them.

Each function takes one kind of file's content, of any age. A change to what is stored adds its step here.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

Stored = dict[str, Any]

_ADDED_TO_WEIGHTS = {"traps": 0, "expert": False, "prove": False, "pvs": False}
_ADDED_TO_RUNS: Stored = {"preset": "", "losses": [], "digests": {}}
"""Each is empty, since nothing is known of it."""

# These are the values that a run had in effect before the setting existed. They never follow a default or a preset.
_ADDED_TO_EVERY_RECIPE = {"init": "", "history": 0}
_ADDED_SETTINGS: dict[str, Stored] = {
    "ppo": {"sims": 0, "both_sides": 0.0, "optimiser": "adam", "value_weight": 0.5, "bfloat16": False},
    "alphazero": {
        "overlap": False,
        "bfloat16": False,
        "expert": False,
        "traps": 0,
        "prove": False,
        "opening_undecided": 0,
        "opening_candidates": 1,
        "even_openings": False,
        "game_plies": 0,
        "surprise_share": 0.0,
        "opening_area": 0,
        "variants": [],
        "teacher": "",
        "teacher_games": 500,
    },
    "td": {"evaluator": "tuples", "width": 256, "batch_size": 512, "tree_sims": 64, "ray": "", "overlap": False},
    "kr-dl-uct": {"separate_stages": False, "bfloat16": False, "calibration_share": 0.0, "overlap": False},
}
_ADDED_TO_STATES: Stored = {"ahead": (), "device_generator": {}}
_RENAMED_SETTINGS = {
    "ppo": {
        "drill_share": "exploring_starts",
        "drill_plies": "exploring_plies",
        "drill_undecided": "exploring_undecided",
        "drill_moves": "exploring_moves",
    },
}


def migrate_weights(facts: Stored) -> Stored:
    """The metadata of a file of weights."""
    return _ADDED_TO_WEIGHTS | facts


def migrate_arrays(arrays: Stored) -> Stored:
    """A network's arrays or tensors. Curling's had no calibration, and one distribution of ends for every situation."""
    if "played_ends" not in arrays:
        return arrays
    tally = arrays["played_ends"]
    if tally.ndim == 1:
        tally = tally[np.tile(np.arange(len(tally)), (2, 6, 9, 1))]
    no_calibration = {"calibration_hidden": np.zeros((49, 64), "f4"), "calibration_output": np.zeros((64, 17), "f4")}
    return no_calibration | arrays | {"played_ends": tally}


def migrate_run(run: Stored) -> Stored:
    """A `run.json`."""
    recipe = run["recipe"]
    settings = _ADDED_TO_EVERY_RECIPE | _ADDED_SETTINGS.get(recipe, {})
    new_names = _RENAMED_SETTINGS.get(recipe, {})
    for name, value in run["settings"].items():
        settings[new_names.get(name, name)] = value
    if recipe == "kr-dl-uct" and isinstance(search := settings.get("search"), dict):
        settings["search"] = {"method": "tree"} | search
    migrated = _ADDED_TO_RUNS | run | {"settings": settings}
    migrated.pop("presets", None)
    return migrated


def migrate_rows(recipe: str, rows: list[Stored]) -> list[Stored]:
    """A run's metrics. Self-play called its own estimate `elo`, which is the name of the report's rating."""
    if recipe not in ("alphazero", "kr-dl-uct") or any("chained_elo" in row for row in rows):
        return rows
    return [{"chained_elo" if name == "elo" else name: value for name, value in row.items()} for row in rows]


def migrate_trainer_state(recipe: str, state: Any, rows: Sequence[Mapping[str, float]]) -> Any:
    """What a recipe put in its checkpoint. `rows` are the run's metrics up to there."""
    if recipe == "monte-carlo":
        return _with_frames(state)
    if recipe == "alphazero":
        return {"variants": []} | _self_play_state(state, _moves_played(rows))
    if recipe == "kr-dl-uct":
        return _curling_state(state)
    if recipe == "ppo":
        return _ADDED_TO_STATES | state | {"counters": state["counters"][:2]}  # the third was a count of frames
    if recipe == "td":
        return _ADDED_TO_STATES | state
    return state


def migrate_game_states(states: Any, entries: int) -> Any:
    """The games that PPO had under way, whose states have `entries` today. Only curling's have grown."""
    return _with_ice_and_choices(states) if (states.shape[1], entries) == (77, 82) else states


def _with_ice_and_choices(curling_states: Any) -> Any:
    """Five entries follow the stones: the ice that was drawn, and the choices of doubles. Zero means none."""
    return np.insert(curling_states, [40] * 5, 0, axis=1)


def migrate_muon(state: Stored, weight_names: Iterable[str]) -> Stored:
    """The optimiser's state. If that does not list the output layers, the run told them by their names."""
    first_group, *other_groups = state["param_groups"]
    by_name = [name for name in weight_names if {"heads", "policy", "value"} & set(name.split("."))]
    return state | {"param_groups": [{"output_names": by_name} | first_group, *other_groups]}


def _with_frames(state: Sequence[Any]) -> tuple[Any, ...]:
    """The count was missing, or -1. Nothing tells how many moves were played, so it starts from here."""
    sums, counts, streams = state[:3]
    frames = state[3] if len(state) > 3 else 0
    return sums, counts, streams, max(frames, 0)


def _curling_state(state: Stored) -> Stored:
    import torch

    samples_added, parts = state["buffer"]  # one for each shot
    if parts and parts[0].shape[1] == 40:
        parts = [_with_ice_and_choices(parts[0]), *parts[1:]]
    migrated: Stored = {"calibration_samples": (0, [])} | state
    migrated["network"] = {name: torch.as_tensor(array) for name, array in migrate_arrays(state["network"]).items()}
    migrated["last_rated"] = migrate_arrays(state["last_rated"])
    migrated["buffer"] = samples_added, parts
    return _self_play_state(migrated, samples_added)


def _self_play_state(state: Stored, frames: int) -> Stored:
    import torch

    migrated = _ADDED_TO_STATES | state | {"counters": dict(state["counters"])}
    migrated["counters"].setdefault("frames", frames)
    # The generator serves users' own networks, which a run without it could not have.
    migrated.setdefault("torch_generator", torch.Generator().get_state())
    return migrated


def _moves_played(rows: Sequence[Mapping[str, float]]) -> int:
    moves = 0
    games_before = 0.0
    for row in rows:
        if "games" in row and "game_length" in row:
            moves += round((row["games"] - games_before) * row["game_length"])
            games_before = row["games"]
    return moves
