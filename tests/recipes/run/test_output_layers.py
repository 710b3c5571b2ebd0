"""Which weights Muon leaves to AdamW. Checkpoints hold the two groups by position, so these must never change."""

import pytest
import torch
from torch import nn

import bonspiel
from bonspiel.agents import Architecture, Network
from bonspiel.agents.games.curling.networks import ShotArchitecture, ShotNetwork
from bonspiel.agents.games.curling.policy import PolicyArchitecture, ShotPolicy
from bonspiel.envs import InputError, make_game
from bonspiel.recipes import train
from bonspiel.recipes.run.muon import Muon
from bonspiel.recipes.run.output_layers import output_weights

pytestmark = pytest.mark.usefixtures("passing_registrations")


def names_of(network, chosen):
    return {name for name, weights in network.named_parameters() if weights in chosen}


def weights_under(network, *layers):
    return {name for name, _ in network.named_parameters() if name.startswith(layers)}


@pytest.mark.parametrize(
    ("kind", "layers"),
    [
        ("mlp", ("body.policy", "body.value")),
        ("symmetric", ("body.layers.heads",)),
        ("resnet", ()),
        ("convnet", ("body.policy", "body.value")),
        ("lines", ("body.policy", "body.value")),
        ("study", ("body.policy", "body.value")),
    ],
)
def test_the_output_layers_of_a_board_network(kind, layers):
    network = Network(make_game("gomoku:size=5"), Architecture(kind, width=32, depth=2))
    assert names_of(network, output_weights(network)) == weights_under(network, *layers)


@pytest.mark.parametrize(
    ("network_class", "architecture"),
    [
        (ShotNetwork, ShotArchitecture("stones", width=16, depth=1)),
        (ShotNetwork, ShotArchitecture("planes", width=16, depth=1)),
        (ShotPolicy, PolicyArchitecture(width=16, depth=1, grid=True)),
        (ShotPolicy, PolicyArchitecture(width=16, depth=1, grid=False)),
    ],
)
def test_the_output_layers_of_a_curling_network(network_class, architecture):
    network = network_class(make_game("curling"), architecture)
    assert names_of(network, output_weights(network)) == weights_under(network, "policy", "value")


class Misnamed(nn.Module):
    """A hidden layer is called `value`, as in attention, and each output has a tower of its own."""

    def __init__(self, spec):
        super().__init__()
        self.value = nn.Sequential(nn.Flatten(), nn.Linear(18, 16), nn.BatchNorm1d(16), nn.Dropout())
        self.left_tower = nn.Linear(16, 16)
        self.right_tower = nn.Linear(16, 16)
        self.moves = nn.Sequential(nn.Linear(16, 16), nn.ReLU(), nn.Linear(16, spec.actions))
        self.worth = nn.Linear(16, 1)

    def forward(self, planes):
        features = self.value(planes)
        return self.moves(self.left_tower(features)), self.worth(self.right_tower(features))


class Declaring(Misnamed):
    def output_weights(self):
        return self.left_tower.parameters()


@pytest.mark.parametrize(
    ("body", "for_muon"),
    [(Misnamed, ["value.1", "left_tower", "right_tower"]), (Declaring, ["value.1", "right_tower", "moves.0"])],
)
def test_the_structure_or_a_declaration_decides_and_never_a_name(body, for_muon):
    bonspiel.register_network("mine", body)
    network = Network(make_game("tictactoe"), Architecture("mine"))
    _, group = Muon(network, weight_decay=0).param_groups
    assert names_of(network, set(group["params"])) == {f"body.{layer}.weight" for layer in for_muon}


def test_finding_the_output_layers_changes_nothing():
    bonspiel.register_network("mine", Misnamed)
    network = Network(make_game("tictactoe"), Architecture("mine"))
    network.body.moves.eval()
    modes = [module.training for module in network.modules()]
    generator = torch.get_rng_state()
    output_weights(network)
    assert [module.training for module in network.modules()] == modes
    assert torch.equal(torch.get_rng_state(), generator)
    assert network.body.value[2].num_batches_tracked == 0


def test_a_run_resumes_only_with_its_own_output_layers(tmp_path, monkeypatch):
    bonspiel.register_network("mine", Misnamed)
    train("tictactoe", "alphazero", preset="smoke", network={"kind": "mine"}, yardsticks=(), out=tmp_path, quiet=True)
    monkeypatch.setattr(Misnamed, "output_weights", lambda _: [], raising=False)
    with pytest.raises(InputError, match="other output layers"):
        train(out=tmp_path, iterations=3, quiet=True)
