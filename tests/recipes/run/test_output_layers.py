"""Which weights Muon leaves to AdamW."""

import pytest
import torch
from torch import nn

import bonspiel
from bonspiel.agents import Architecture, Network
from bonspiel.agents.games.curling.networks import ShotArchitecture, ShotNetwork
from bonspiel.agents.games.curling.policy import PolicyArchitecture, ShotPolicy
from bonspiel.envs import make_game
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
    ("body", "hidden"),
    [(Misnamed, ["value.1", "left_tower", "right_tower"]), (Declaring, ["value.1", "right_tower", "moves.0"])],
)
def test_the_structure_or_a_declaration_decides_and_never_a_name(body, hidden):
    bonspiel.register_network("mine", body)
    network = Network(make_game("tictactoe"), Architecture("mine"))
    assert for_muon(network, Muon(network, weight_decay=0)) == {f"body.{layer}.weight" for layer in hidden}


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


def test_a_run_keeps_the_output_layers_that_it_began_with():
    bonspiel.register_network("mine", Misnamed)
    bonspiel.register_network("changed", Declaring)
    before, after = (Network(make_game("tictactoe"), Architecture(kind)) for kind in ("mine", "changed"))
    original = Muon(before, weight_decay=0)
    resumed = Muon(after, weight_decay=0)
    assert for_muon(after, resumed) != for_muon(before, original)
    resumed.load_state_dict(original.state_dict())
    assert for_muon(after, resumed) == for_muon(before, original)


def test_a_stored_run_that_lists_no_output_layers_told_them_by_name():
    bonspiel.register_network("mine", Misnamed)
    network = Network(make_game("tictactoe"), Architecture("mine"))
    optimiser = Muon(network, weight_decay=0)
    state = optimiser.state_dict()
    del state["param_groups"][0]["output_names"]
    optimiser.load_state_dict(state)
    assert for_muon(network, optimiser) == {
        f"body.{layer}.weight" for layer in ("left_tower", "right_tower", "moves.0")
    }


def for_muon(network, optimiser):
    return names_of(network, set(optimiser.param_groups[1]["params"]))
