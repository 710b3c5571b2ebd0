"""An ONNX file as an agent: one that `export` wrote, or any other."""

import importlib.util
import math
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from bonspiel.agents.agent import Agent, OptionalSims
from bonspiel.agents.external.outside import BatchedAgent, refuse_search, scoring_agent
from bonspiel.agents.external.wrapped import stack_for, wrappers_named
from bonspiel.agents.limits import Milliseconds
from bonspiel.agents.loading import agent_from
from bonspiel.agents.style import PlayStyle
from bonspiel.agents.trained import fitted_to
from bonspiel.agents.weights import Weights
from bonspiel.envs.core import Array, Batch, Game, InputError, WrongGameError, game_spec, parse_json
from bonspiel.envs.core.views import Observed
from bonspiel.storage.migration import migrate_arrays
from bonspiel.storage.versions import stored_game


def saved_model(
    game: Game, *, sims: OptionalSims = None, ms: Milliseconds = 0, sample: bool = False, wrappers: str = "", path: str
) -> Agent:
    """The agent `onnx`."""
    session = _Session(Path(path).expanduser())
    if not session.facts:
        return _other(game, session, wrappers, PlayStyle(sample=sample).with_options(sims, ms))
    if wrappers:
        raise InputError(f"{path} is from Bonspiel and knows its own inputs, so it takes no wrappers")
    return agent_from(_exported_weights(game, session), sims, ms=ms, sample=sample)


class _Session:
    """The first input takes observations, and a second one takes masks."""

    def __init__(self, path: Path) -> None:
        if not importlib.util.find_spec("onnxruntime"):
            raise InputError("onnx: needs the onnx extra: pip install '.[onnx]' in a clone of Bonspiel")
        import onnxruntime

        if not path.is_file():
            raise InputError(f"there is no file {path}")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a match has its own threads
        options.log_severity_level = 4  # only fatal errors, since the others come back as exceptions
        try:
            self.runtime = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # its errors share no base class
            raise InputError(f"cannot load {path} as an ONNX model: {error}") from None
        self.path = path.absolute()
        self.inputs = self.runtime.get_inputs()
        self.facts = self.runtime.get_modelmeta().custom_metadata_map.get("bonspiel")
        if not 1 <= len(self.inputs) <= 2 or not all(each.shape for each in self.inputs):
            raise InputError(f"{path} must take a batch of observations, and may take their masks as a second input")

    def __reduce__(self) -> tuple[Any, ...]:
        return _Session, (self.path,)

    def __call__(self, observations: Any, masks: Any = None) -> list[Array]:
        observations = observations["observation"] if isinstance(observations, dict) else observations
        size = self.inputs[0].shape[0]
        if not isinstance(size, int):
            return self._run(observations, masks)
        rows = np.arange(len(observations))  # its batch has a fixed size, so the last one is filled up
        shares = np.resize(rows, (math.ceil(len(rows) / size), size))
        parts = [self._run(observations[share], None if masks is None else masks[share]) for share in shares]
        return [np.concatenate([np.atleast_1d(part) for part in output])[rows] for output in zip(*parts, strict=True)]

    def _run(self, *arrays: Any) -> list[Array]:
        try:
            pairs = zip(self.inputs, arrays, strict=False)
            return self.runtime.run(None, {each.name: np.asarray(array, _dtype_of(each)) for each, array in pairs})
        except Exception as error:
            raise InputError(f"{self.path} cannot take this game's observations: {error}") from None

    def first(self, observations: Any, masks: Any) -> Array:
        return self(observations, masks)[0]

    def score(self, observations: Any, masks: Any = None) -> tuple[Array, Array | None]:
        logits, *others = self(observations, masks)
        return logits, others[0] if others else None


def _dtype_of(node: Any) -> str:
    kind = node.type.removeprefix("tensor(").removesuffix(")")
    return "float32" if kind == "float" else kind


def _exported_weights(game: Game, session: _Session) -> Weights:
    try:
        facts = parse_json(session.facts)
        buffers = {name: np.array(values, np.float32) for name, values in facts.get("buffers", {}).items()}
        weights = Weights(
            stored_game(facts), dict(facts["model"]), migrate_arrays(buffers), tactics=True, exported=session
        )
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"the description in {session.path} is damaged ({error})") from None
    if weights.game.observation_space().shape != game.observation_space().shape:  # the file has one size of board
        raise WrongGameError(f"{session.path} plays {game_spec(weights.game)}, not {game_spec(game)}")
    return fitted_to(game, weights, session.path)


def _other(game: Game, session: _Session, wrappers: str, style: PlayStyle) -> Agent:
    """Its first output is logits, or the actions themselves. A second one is values."""
    shape = session.inputs[0].shape[1:]
    space = spaces.Box(0, 1, shape) if all(isinstance(length, int) for length in shape) else None
    stack = stack_for(game, wrappers_named(wrappers), space)
    start = Batch(game)
    seen = stack.see(Observed.of(start, start.rows, start.movers(start.rows)), start.rows)
    first = session.first(seen.observations, seen.masks)
    actions = stack.layout.mask_size
    if actions and first.dtype.kind == "f":
        if first.shape != (1, actions):
            raise WrongGameError(
                f"{session.path} gives logits of shape {first.shape[1:]}, and {game_spec(game)} has {actions} actions"
            )
        return scoring_agent(stack, session.score, style)
    refuse_search(style)
    return BatchedAgent(stack, session.first)
