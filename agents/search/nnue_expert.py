"""The expert that any board game can have, once `td` or `alphazero` has trained its network."""

from collections.abc import Mapping
from typing import Any

from bonspiel.agents.limits import Limits
from bonspiel.agents.networks.architecture import NNUE
from bonspiel.agents.search.evaluators.nnue import NnueEvaluator, layers_of
from bonspiel.agents.search.expert import Expert
from bonspiel.agents.search.puct.batched import SearchSettings
from bonspiel.agents.search.puct.compiled import CompiledPuct
from bonspiel.agents.search.puct.steps import Selection
from bonspiel.agents.search.pvs.root import Pvs, table_bits_for
from bonspiel.agents.weights import Weights
from bonspiel.envs.core import BoardGame, Game

_EXPLORATION = 1.5
_UNTRIED_PENALTY = 0.15


class NnueExpert(Expert):
    """It searches by PVS if its weights say so, and otherwise by PUCT, which alone can average over luck."""

    game: BoardGame
    usual_nodes = 20_000

    def __init__(self, weights: Weights, limits: Limits) -> None:
        super().__init__(weights, limits)
        self._layers = layers_of(weights)
        self._uses_pvs = weights.pvs and not self.game.has_chance
        self.takes_depth = self._uses_pvs

    @classmethod
    def reads(cls, game: Game, model: Mapping[str, Any]) -> bool:
        """It cannot follow planes that the game's own `observe` does not write."""
        if model.get("kind") != NNUE or not isinstance(game, BoardGame):
            return False
        is_plain = not model.get("threats") and not model.get("canonical") and bool(model.get("bounded_value"))
        return is_plain and model.get("planes") in (["first_player"], ("first_player",))

    def new_search(self, limits: Limits, for_analysis: bool = False) -> Pvs | CompiledPuct:
        if self._uses_pvs:
            return Pvs(self._new_evaluators(), table_bits_for(limits))
        return self._new_tree_search(limits, _EXPLORATION)

    def new_self_play_search(self, settings: SearchSettings) -> CompiledPuct:
        return self._new_tree_search(Limits(nodes=settings.simulations), settings.exploration)

    def _new_tree_search(self, limits: Limits, exploration: float) -> CompiledPuct:
        selection = Selection(float(exploration), float(exploration), _UNTRIED_PENALTY)
        return CompiledPuct(self._new_evaluators(), limits, selection, edges_a_leaf=self.game.action_count())

    def _new_evaluators(self) -> list[NnueEvaluator]:
        return [NnueEvaluator.new(self.game, self._layers) for _ in range(self.threads)]
