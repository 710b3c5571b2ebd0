"""A Stable-Baselines3 model as an agent."""

import sys
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

from gymnasium import spaces

from bonspiel.agents.agent import Agent, AgentFactory, OptionalSims
from bonspiel.agents.external.normalising import Normaliser, normaliser_for
from bonspiel.agents.external.outside import BatchedAgent, refuse_search, scoring_agent
from bonspiel.agents.external.wrapped import Wrappers, stack_for, wrappers_named
from bonspiel.agents.limits import Milliseconds
from bonspiel.agents.style import PlayStyle
from bonspiel.envs.core import Array, Game, InputError, WrongGameError, game_spec, mask_size


def from_sb3(
    model: Any,
    *,
    wrappers: Wrappers = None,
    vec_normalize: Any = None,
    sims: int = 0,
    sample: bool = False,
    name: str | None = None,
) -> AgentFactory:
    """An agent from an SB3 model or its policy. It plays the best legal move, or with `sample` draws one.

    `wrappers` is a function that wraps a Gymnasium env as the model's was wrapped, or a list of them, innermost first.
    Bonspiel's own wrappers need not be given. `vec_normalize` is the `VecNormalize` that it was trained behind, or its
    saved file, if the model no longer has it. With `sims`, the model guides a search.
    """
    is_whole_model = is_sb3_model(model)
    policy = model.policy if is_whole_model else model
    if not _is_instance(policy, "policies", "BasePolicy"):
        raise InputError(f"from_sb3() takes a Stable-Baselines3 model, not {model!r:.80}; for a file, use sb3:path=")
    own_normaliser = model.get_vec_normalize_env() if is_whole_model else None
    normaliser = normaliser_for(own_normaliser if vec_normalize is None else vec_normalize, vars(model))
    build = partial(_agent, _Policy(policy, normaliser), wrappers, PlayStyle(sims, sample=sample))
    return AgentFactory(name or type(model).__name__, build)


def is_sb3_model(candidate: object) -> bool:
    return _is_instance(candidate, "base_class", "BaseAlgorithm")


def _is_instance(candidate: object, module: str, class_name: str) -> bool:
    """Whether it is of a class of SB3's. Importing SB3 takes seconds, and nothing can be until that is done."""
    imported = sys.modules.get(f"stable_baselines3.common.{module}")
    return imported is not None and isinstance(candidate, vars(imported)[class_name])


def saved_model(
    game: Game,
    *,
    sims: OptionalSims = None,
    ms: Milliseconds = 0,
    sample: bool = False,
    wrappers: str = "",
    vec_normalize: str = "",
    path: str,
) -> Agent:
    """The agent `sb3`. SB3's files hold pickles, so loading one runs code from it."""
    policy, attributes = _load_policy(Path(path).expanduser())
    model = _Policy(policy, normaliser_for(vec_normalize or None, attributes))
    return _agent(model, wrappers_named(wrappers), PlayStyle(sample=sample).with_options(sims, ms), game)


def _load_policy(path: Path) -> tuple[Any, dict[str, Any]]:
    """The policy, and the model's attributes. The file does not name its algorithm, and play does not need it."""
    from stable_baselines3.common.save_util import load_from_zip_file

    from bonspiel.agents.networks.stored import own_generator

    file = path if path.is_file() else Path(f"{path}.zip")  # as SB3's `save` names it
    if not file.is_file() or not zipfile.is_zipfile(file):
        raise InputError(f"{file} is not a saved SB3 model" if file.exists() else f"there is no file {path}")
    try:
        saved: tuple[Any, Any, Any] = load_from_zip_file(file, device="cpu")
        data, parameters, _ = saved
        options = ({"use_sde": True} if data.get("use_sde") else {}) | data["policy_kwargs"]
        with own_generator():
            policy = data["policy_class"](data["observation_space"], data["action_space"], _no_learning, **options)
        policy.load_state_dict(parameters["policy"])
    except Exception as error:  # unpickling can raise anything
        raise InputError(
            f"cannot load {file} as an SB3 model ({type(error).__name__}: {error}). "
            "If it uses classes of your own, --import their module"
        ) from None
    return policy, data


def _no_learning(_: float) -> float:
    return 0.0


def _agent(model: "_Policy", wrappers: Wrappers, style: PlayStyle, game: Game) -> Agent:
    stack = stack_for(game, wrappers, model.policy.observation_space)
    theirs = model.policy.action_space
    ours = stack.layout.action_space
    if (mask_size(theirs), theirs.shape) != (mask_size(ours), ours.shape):
        raise WrongGameError(f"the model's actions are {theirs}, and those of {game_spec(game)} are {ours}")
    if isinstance(theirs, spaces.Discrete):
        return scoring_agent(stack, model.score, style)
    refuse_search(style)
    deterministic = not style.sample
    return BatchedAgent(stack, partial(model.choose, deterministic=deterministic), deterministic)


class _Policy:
    def __init__(self, policy: Any, normaliser: Normaliser | None) -> None:
        layers = dict(policy.named_children())
        if "lstm_actor" in layers:
            raise InputError("a recurrent policy cannot be an agent, as agents are asked about positions in any order")
        self.policy = policy
        self.normaliser = normaliser
        # SB3's policies share no base class that says what they give, and users may write their own.
        self._has_critic = "predict_values" in dir(policy)
        self._q_network = layers.get("q_net")
        self._quantile_network = layers.get("quantile_net")

    def _normalised(self, observations: Any) -> Any:
        return observations if self.normaliser is None else self.normaliser(observations)

    def choose(self, observations: Any, _: Array | None, deterministic: bool) -> Array:
        return self.policy.predict(self._normalised(observations), deterministic=deterministic)[0]

    def score(self, observations: Any, masks: Array) -> tuple[Any, Any]:
        import torch

        policy = self.policy
        policy.set_training_mode(False)
        with torch.no_grad():
            inputs = policy.obs_to_tensor(self._normalised(observations))[0]
            if self._has_critic:
                return policy.get_distribution(inputs).distribution.logits, policy.predict_values(inputs)
            if self._q_network is not None:
                values = self._q_network(inputs)
            elif self._quantile_network is not None:
                values = self._quantile_network(inputs).mean(dim=1)
            else:
                raise InputError(f"{type(policy).__name__} gives no logits or Q-values; play it through batched()")
            is_legal = torch.as_tensor(masks != 0, device=values.device)
            return values, values.where(is_legal, -torch.inf).amax(dim=1)
