"""A trained network as an ONNX file."""

import importlib.util
import json
import logging
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from bonspiel.agents.registry import AgentSpec, make_agent
from bonspiel.envs.core import Array, Batch, GameSpec, InputError, parse_start
from bonspiel.storage.output_files import check_writable, write_file
from bonspiel.storage.versions import game_facts


def export(game: GameSpec, agent: AgentSpec, file: str | Path) -> str:
    """Write the network of a trained agent, for any size of batch, and describe its input and outputs."""
    import torch

    check_writable(Path(file))
    if not importlib.util.find_spec("onnxscript"):
        raise InputError("export needs the onnx extra: pip install '.[onnx]' in a clone of Bonspiel")
    network = _network_of(game, agent)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            network,
            (torch.zeros(3, *network.input_shape),),
            input_names=["inputs"],
            output_names=["policy", "value"],
            dynamic_shapes=({0: "batch"},),
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    buffers = {name: buffer.tolist() for name, buffer in network.named_buffers(recurse=False)}
    facts = game_facts(network.game) | {"model": network.weights().model, "buffers": buffers}
    program.model.metadata_props["bonspiel"] = json.dumps(facts)
    write_file(Path(file), program.model_proto.SerializeToString())
    return f"inputs of shape {('batch', *network.input_shape)}; outputs policy and value"


def network_inputs(game: GameSpec, agent: AgentSpec, positions: Iterable[Any]) -> Array:
    """What an agent's exported network takes for some positions, each in the form that `reset` takes."""
    network = _network_of(game, agent)
    states = np.array([parse_start(network.game, {"position": position}).state for position in positions])
    return network.inputs(Batch.holding(network.game, states)).astype(np.float32)


def _network_of(game: GameSpec, agent: AgentSpec) -> Any:
    player = make_agent(agent, game)
    guide = player.guide()
    network = None if guide is None else guide.exportable()
    if network is None:
        raise InputError(f"{player.name} has no network; pretrained agents and those from network recipes do")
    return network
