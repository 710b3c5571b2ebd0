"""A trained network as a model of Stable-Baselines3's own classes, to go on with in your own code."""

import os
from pathlib import Path
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3 import PPO
from stable_baselines3.common.policies import ActorCriticPolicy

from bonspiel.agents.registry import parse_agent_spec
from bonspiel.agents.trained import fitted_to, stored_weights
from bonspiel.envs.core import GameSpec, InputError, game_spec, located, make_game
from bonspiel.envs.core.views import TransformStack
from bonspiel.recipes.run.folder import RUN_FILE, read_description, read_rows
from bonspiel.recipes.sb3.policies import OnOurNetwork
from bonspiel.recipes.sb3.task import task_class
from bonspiel.wrappers.adapters import wrap
from bonspiel.wrappers.single_agent.sb3_env import sb3_vec_env

_LEARNING = {"gamma": "gamma", "gae_lambda": "gae_lambda", "n_epochs": "epochs", "ent_coef": "final_entropy"}
_ROLLOUT = {"n_steps": "steps", "batch_size": "batch_size"}


class _Saved(OnOurNetwork):
    """Builds its network from plain data, which is all that a saved model then holds."""

    def __init__(self, *args: Any, game: str, model: dict[str, Any], **kwargs: Any) -> None:
        task = task_class(rules := make_game(game))
        network = task.network_class(rules, task.network_class.architecture_class(**model))
        network.to(memory_format=torch.contiguous_format)  # as SB3's `parameters_to_vector` needs
        super().__init__(*args, network=task.for_stock_model(network)[0], **kwargs)
        self._described = {"game": game, "model": model}

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self._described  # type: ignore[misc]


class SavedMaskablePolicy(_Saved, MaskableActorCriticPolicy):
    __module__ = "bonspiel.recipes"


class SavedPolicy(_Saved, ActorCriticPolicy):
    __module__ = "bonspiel.recipes"


def to_sb3(game: GameSpec, agent: str | os.PathLike[str], env: Any = None, **settings: Any) -> Any:
    """A `MaskablePPO`, or for continuous actions a `PPO`, with the network of a run or of `pretrained`.

    It can `predict`, `learn` and `save` as any other. `env` is one of ours, and by default a batch against `random`.
    A run of `ppo` passes on its settings, and other keywords change those.
    """
    game = make_game(game)
    weights, task = fitted_to(game, stored_weights(game, agent), agent), task_class(game)
    with located(f"{os.fspath(agent)} has no network that PPO could train"):
        network, views = task.for_stock_model(task.network_class.from_weights(weights))
    run = _ppo_run(agent)
    inherited = {
        theirs: run[ours] for theirs, ours in (_LEARNING | (_ROLLOUT if env is None else {})).items() if ours in run
    }
    inherited |= {"learning_rate": run["learning_rate"]} if run else {}
    env = sb3_vec_env(game, run.get("envs", 8), seat="random") if env is None else env
    layout = TransformStack(game, 1, views).layout
    if (env.observation_space, env.action_space) != (layout.observation_space(), layout.action_space):
        for view in views:
            env = wrap(env, view.name, **view.options)
    if (env.observation_space.shape, env.action_space) != (layout.features.shape, layout.action_space):
        raise InputError(f"the network takes the observations and actions of {game_spec(game)} without other wrappers")
    algorithm: Any = MaskablePPO if layout.mask_size else PPO
    policy = SavedMaskablePolicy if layout.mask_size else SavedPolicy
    described = {"game": game_spec(game), "model": weights.model}
    model = algorithm(policy, env, policy_kwargs=described, **{"device": "cpu"} | inherited | settings)
    model.policy.mlp_extractor.network.load_state_dict(network.state_dict())
    model.num_timesteps = run.get("frames", 0)
    return model


def _ppo_run(agent: Any) -> dict[str, Any]:
    """The settings of a run of `ppo`, with its frames and its learning rate at its end."""
    path = parse_agent_spec(agent).options.get("path")
    if path is None or not ((folder := Path(path).expanduser()) / RUN_FILE).exists():
        return {}
    run = read_description(folder)
    last = read_rows(folder)[-1]
    return (
        run["settings"] | {name: last[name] for name in ("frames", "learning_rate")} if run["recipe"] == "ppo" else {}
    )
