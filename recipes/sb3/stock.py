"""A trained network as a model of Stable-Baselines3's own classes, to go on with in your own code."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3 import PPO
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import GymEnv

from bonspiel.agents.registry import parse_agent_spec
from bonspiel.agents.trained import fitted_to, stored_weights
from bonspiel.envs.core import GameSpec, InputError, game_spec, located, make_game
from bonspiel.envs.core.views import TransformStack
from bonspiel.recipes.run.folder import RUN_FILE, read_description, read_rows
from bonspiel.recipes.sb3.internals import PolicyWithOwnArguments
from bonspiel.recipes.sb3.policies import OnOurNetwork
from bonspiel.recipes.sb3.task import task_class
from bonspiel.wrappers.adapters import wrap
from bonspiel.wrappers.single_agent.sb3_env import sb3_vec_env

# SB3's arguments, and the settings or the metrics of a run of `ppo` that supply them.
_LEARNING = {
    "gamma": "gamma",
    "gae_lambda": "gae_lambda",
    "vf_coef": "value_weight",
    "n_epochs": "epochs",
    "ent_coef": "final_entropy",
    "learning_rate": "learning_rate",
}
_ROLLOUT = {"n_steps": "steps", "batch_size": "batch_size"}
_DEFAULT_ENVS = 8


class _Saved(OnOurNetwork, PolicyWithOwnArguments):
    """Builds its network from plain data, which is all that a saved model then holds."""

    def __init__(self, *args: Any, game: str, model: dict[str, Any], **kwargs: Any) -> None:
        rules = make_game(game)
        task = task_class(rules)
        network = task.network_class(rules, task.network_class.architecture_class(**model))
        network.to(memory_format=torch.contiguous_format)  # as SB3's `parameters_to_vector` needs
        module, _ = task.for_stock_model(network)
        super().__init__(*args, network=module, **kwargs)
        self.own_arguments = {"game": game, "model": model}


class SavedMaskablePolicy(_Saved, MaskableActorCriticPolicy):
    __module__ = "bonspiel.recipes"


class SavedPolicy(_Saved, ActorCriticPolicy):
    __module__ = "bonspiel.recipes"


def to_sb3(
    game: GameSpec, agent: str | os.PathLike[str], env: GymEnv | None = None, **settings: Any
) -> MaskablePPO | PPO:
    """A `MaskablePPO`, or for continuous actions a `PPO`, with the network of a run or of `pretrained`.

    It can `predict`, `learn` and `save` as any other. `env` is one of ours, and by default a batch against `random`.
    A run of `ppo` passes on its settings, and other keywords change those.
    """
    game = make_game(game)
    weights = fitted_to(game, stored_weights(game, agent), agent)
    task = task_class(game)
    with located(f"{os.fspath(agent)} has no network that PPO could train"):
        network, views = task.for_stock_model(task.network_class.from_weights(weights))
    run = _ppo_run(agent)
    passed_on = _LEARNING
    if env is None:
        passed_on = _LEARNING | _ROLLOUT
        env = sb3_vec_env(game, run.get("envs", _DEFAULT_ENVS), seat="random")
    inherited = {theirs: run[ours] for theirs, ours in passed_on.items() if ours in run}

    layout = TransformStack(game, 1, views).layout
    if env.observation_space != layout.observation_space() or env.action_space != layout.action_space:
        for view in views:
            env = wrap(env, view.name, **view.options)
    if env.observation_space.shape != layout.features.shape or env.action_space != layout.action_space:
        raise InputError(f"the network takes the observations and actions of {game_spec(game)} without other wrappers")

    new_model: Callable[..., MaskablePPO | PPO]
    new_model = partial(MaskablePPO, SavedMaskablePolicy) if layout.mask_size else partial(PPO, SavedPolicy)
    options: dict[str, Any] = {"device": "cpu"} | inherited | settings
    model = new_model(env, policy_kwargs={"game": game_spec(game), "model": weights.model}, **options)
    model.policy.get_submodule("mlp_extractor.network").load_state_dict(network.state_dict())
    model.num_timesteps = run.get("frames", 0)
    return model


def _ppo_run(agent: str | os.PathLike[str]) -> dict[str, Any]:
    """The settings of a run of `ppo`, with its frames and its learning rate at its end. Other agents have none."""
    path = parse_agent_spec(agent).options.get("path")
    if path is None:
        return {}
    folder = Path(path).expanduser()
    if not (folder / RUN_FILE).exists():
        return {}
    run = read_description(folder)
    if run["recipe"] != "ppo":
        return {}
    last = read_rows(folder)[-1]
    return run["settings"] | {"frames": last["frames"], "learning_rate": last["learning_rate"]}
