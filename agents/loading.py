"""The one way from weights to an agent: the kind of weights decides the model, and a style decides how it plays."""

from collections.abc import Mapping

from bonspiel.agents.agent import Agent
from bonspiel.agents.limits import NO_LIMITS, Limits
from bonspiel.agents.models import Model
from bonspiel.agents.networks import tuples
from bonspiel.agents.networks.compiled_symmetric import CompiledSymmetric
from bonspiel.agents.networks.exported import ExportedNetwork
from bonspiel.agents.profile import AgentProfile
from bonspiel.agents.proving import ProvingAgent
from bonspiel.agents.search.expert import Expert
from bonspiel.agents.search.nnue_expert import NnueExpert
from bonspiel.agents.searching import agent_for
from bonspiel.agents.style import PlayStyle
from bonspiel.agents.weights import Weights, refusing_misfits
from bonspiel.envs.core import Game, InputError, game_spec, has_rules_of


def agent_from(weights: Weights, sims: int | None = None, *, ms: float = 0, sample: bool = False) -> Agent:
    """The agent that plays some weights in their usual style, but for the options that are given."""
    style = weights.style().with_options(sims, ms)._replace(sample=sample)
    return _load_agent(weights, style)


def _load_agent(weights: Weights, style: PlayStyle) -> Agent:
    if style.expert and expert_reads(weights.game, weights.model):
        return expert_for(weights, style.limits())
    games_own = AgentProfile.of(weights.game).load_agent(weights, style.sims, style.sample)
    if games_own is not None:
        return games_own.with_limits(style.limits()) if style.ms else games_own
    model = load_model(weights)
    return ProvingAgent(model, style.traps) if style.prove else agent_for(model, style)


def load_model(weights: Weights) -> Model:
    """The model of a board game. It needs torch only if there is no compiled form of its kind."""
    if weights.exported is not None:
        return ExportedNetwork(weights)
    if weights.kind == tuples.KIND:
        return tuples.TupleModel(weights)
    if CompiledSymmetric.reads(weights):
        return CompiledSymmetric(weights)
    from bonspiel.agents.networks.board import Network

    return Network.from_weights(weights)


def _expert_class(game: Game, model: Mapping[str, object]) -> type[Expert] | None:
    """The game's own expert if that can search this kind of evaluator, or else the one that any game has."""
    kinds = AgentProfile.of(game, has_rules_of).expert(), NnueExpert
    return next((kind for kind in kinds if kind is not None and kind.reads(game, model)), None)


def expert_reads(game: Game, model: Mapping[str, object]) -> bool:
    return _expert_class(game, model) is not None


def expert_for(weights: Weights, limits: Limits = NO_LIMITS) -> Expert:
    kind = _expert_class(weights.game, weights.model)
    if kind is None:
        raise InputError(f"{game_spec(weights.game)} has no expert search for weights of the kind {weights.kind}")
    weights.check_finite()
    with refusing_misfits("evaluator"):
        return kind(weights, limits)
