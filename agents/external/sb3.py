"""A Stable-Baselines3 model as an agent."""

import zipfile
from functools import partial
from pathlib import Path
from typing import Any

from gymnasium import spaces

from bonspiel.agents.agent import Agent, AgentFactory, Sims
from bonspiel.agents.external.normalising import Normaliser, normaliser_for
from bonspiel.agents.external.outside import BatchedAgent, refuse_search, scoring_agent
from bonspiel.agents.external.wrapped import Wrappers, stack_for, wrappers_named
from bonspiel.agents.search.timed import NO_SEARCH, Milliseconds, on_the_clock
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
    policy = getattr(model, "policy", model)
    if not hasattr(policy, "obs_to_tensor"):
        raise InputError(f"from_sb3() takes a Stable-Baselines3 model, not {model!r:.80}; for a file, use sb3:path=")
    own_normaliser = None if policy is model else model.get_vec_normalize_env()
    normaliser = normaliser_for(own_normaliser if vec_normalize is None else vec_normalize, vars(model))
    return AgentFactory(
        name or type(model).__name__, partial(_agent, _Policy(policy, normaliser), wrappers, sims, sample)
    )


def saved_model(
    game: Game,
    *,
    sims: Sims = NO_SEARCH,
    ms: Milliseconds = 0,
    sample: bool = False,
    wrappers: str = "",
    vec_normalize: str = "",
    path: str,
) -> Agent:
    """The agent `sb3`. SB3's files hold pickles, so loading one runs code from it."""
    policy, attributes = _load_policy(Path(path).expanduser())
    model = _Policy(policy, normaliser_for(vec_normalize or None, attributes))
    named_wrappers = wrappers_named(wrappers)
    return on_the_clock(lambda count: _agent(model, named_wrappers, count, sample, game), sims, ms)


saved_model.code_options = ("path",)  # type: ignore[attr-defined]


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


def _agent(model: "_Policy", wrappers: Wrappers, sims: int, sample: bool, game: Game) -> Agent:
    stack, theirs = stack_for(game, wrappers, model.policy.observation_space), model.policy.action_space
    ours = stack.layout.action_space
    if (mask_size(theirs), theirs.shape) != (mask_size(ours), ours.shape):
        raise WrongGameError(f"the model's actions are {theirs}, and those of {game_spec(game)} are {ours}")
    if isinstance(theirs, spaces.Discrete):
        return scoring_agent(stack, model.score, sims, sample)
    refuse_search(sims)
    return BatchedAgent(stack, partial(model.choose, deterministic=not sample), deterministic=not sample)


class _Policy:
    def __init__(self, policy: Any, normaliser: Normaliser | None) -> None:
        if hasattr(policy, "lstm_actor"):
            raise InputError("a recurrent policy cannot be an agent, as agents are asked about positions in any order")
        self.policy = policy
        self.normaliser = normaliser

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
            if hasattr(policy, "predict_values"):
                return policy.get_distribution(inputs).distribution.logits, policy.predict_values(inputs)
            if not hasattr(policy, "q_net") and not hasattr(policy, "quantile_net"):
                raise InputError(f"{type(policy).__name__} gives no logits or Q-values; play it through batched()")
            values = policy.q_net(inputs) if hasattr(policy, "q_net") else policy.quantile_net(inputs).mean(dim=1)
            return values, values.where(torch.as_tensor(masks != 0, device=values.device), -torch.inf).amax(dim=1)
