"""What a game may supply to the agents that play any game."""

from pathlib import Path
from typing import NamedTuple

from bonspiel.agents.agent import Agent
from bonspiel.agents.registry import make_agent
from bonspiel.agents.search.expert import Expert
from bonspiel.agents.search.solver import Solver
from bonspiel.agents.search.tactics import look_two_plies
from bonspiel.agents.weights import Weights
from bonspiel.envs.core import Array, Batch, Game, InputError, Profile, game_name, game_spec, has_rules_of

_SHIPPED = Path(__file__).parent / "pretrained"


class Level(NamedTuple):
    """An opponent for people: an agent's spec, and the share of its moves that it gets wrong on purpose."""

    spec: str
    slip_rate: float = 0.0


class AgentProfile(Profile):
    """A subclass of a game inherits no levels, and the solver and tactics only if it keeps the rules."""

    layer = "agents"
    easy = Level("alphabeta:depth=1", slip_rate=0.4)
    medium = Level("mcts:playouts=200")
    hard = Level("mcts:playouts=5000")
    solver: type[Solver] = Solver
    """The agent behind `perfect` and exams. The default solves boards of up to 20 cells."""
    quick_solver = "perfect"
    """The spec of a solver that takes on only what it solves in a moment. It is the first analyst to be asked."""
    prover: type[Solver] | None = None
    """An exact search that reads no stored solution, and is quick enough for every move of a trained agent."""

    def tactics(self, games: Batch, rows: Array, masks: Array) -> Array:
        """Clear the moves not worth searching from `masks`, and return a proof for each game.

        A proof is +n for a win within n plies, -n for a loss, and 0 for neither. The default looks two plies ahead.
        """
        return look_two_plies(self.game, games, rows, masks)

    def endgame_solver(self, moves_left: int) -> Solver:
        """For a trained agent's option `solve`: a solver that reaches positions with at most so many moves left."""
        raise InputError(f"solve needs an endgame solver, and {game_spec(self.game)} has none")

    def pretrained(self) -> Path:
        """The weights file of the agent `pretrained`, which need not exist."""
        return _SHIPPED / f"{game_name(self.game)}.safetensors"

    def expert(self) -> type[Expert] | None:
        """The game's compiled search over a pattern evaluator, if it has one."""
        return None

    def expert_weights(self) -> Path:
        """The weights file of the agent `expert`, which need not exist."""
        return _SHIPPED / f"{game_name(self.game)}-expert.safetensors"

    def accepts(self, weights: Weights) -> bool:
        """Whether weights that were trained with other options of this game can play it. Their arrays may be unread."""
        return weights.game.observation_space().shape == self.game.observation_space().shape

    def load_agent(self, weights: Weights, sims: int, sample: bool) -> Agent | None:
        """The agent for weights of the game's own kind. None leaves them to the board networks."""
        return None


def solver_class(game: Game) -> type[Solver]:
    """The agent `perfect` of a game."""
    return AgentProfile.of(game, has_rules_of).solver


def quick_solver(game: Game) -> Solver:
    """A solver that reaches only the positions that it solves in a moment. The game must have a solver."""
    solver = make_agent(AgentProfile.of(game, has_rules_of).quick_solver, game)
    assert isinstance(solver, Solver)
    return solver


def has_solver(game: Game) -> bool:
    return not game.has_chance and solver_class(game).plays(game)
