"""A board game as one of OpenSpiel's, and an agent as its policy."""

import re
from typing import Any, ClassVar

import numpy as np
import pyspiel
from open_spiel.python.observation import IIGObserverForPublicInfoGame
from open_spiel.python.policy import Policy

from bonspiel.agents import AgentSpec, make_agent
from bonspiel.envs.core import RESULT, Batch, BoardGame, InputError, Start, State, game_spec, initial_state
from bonspiel.envs.core.words import legal_action


def registered(rules: BoardGame, seed: int | None) -> "OpenSpielGame":
    """The options are part of the name, since Shimmy loads a game again by its name alone."""
    spec = game_spec(rules)
    kinds = pyspiel.GameType
    game_type = kinds(
        short_name=re.sub(r"\W", "_", f"bonspiel {spec}"),
        long_name=f"Bonspiel's {spec}",
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.SAMPLED_STOCHASTIC if rules.has_chance else kinds.ChanceMode.DETERMINISTIC,
        information=kinds.Information.PERFECT_INFORMATION,
        utility=kinds.Utility.ZERO_SUM,
        reward_model=kinds.RewardModel.TERMINAL,
        max_num_players=2,
        min_num_players=2,
        provides_information_state_string=not rules.has_chance,  # it is the list of moves, which lacks the luck
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification={},
    )
    members = {"rules": rules, "game_type": game_type, "luck": np.random.default_rng(seed)}
    pyspiel.register_game(game_type, type(OpenSpielGame.__name__, (OpenSpielGame,), members))
    return pyspiel.load_game(game_type.short_name)


class OpenSpielGame(pyspiel.Game):
    rules: ClassVar[BoardGame]
    game_type: ClassVar[Any]
    luck: ClassVar[np.random.Generator]

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        facts = pyspiel.GameInfo(
            num_distinct_actions=self.rules.action_count(),
            max_chance_outcomes=int(self.rules.has_chance),
            num_players=2,
            min_utility=-1.0,
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=self.rules.longest_game(),
        )
        super().__init__(self.game_type, facts, params or {})
        self._start = initial_state(self.rules)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process has not registered it yet."""
        return registered, (self.rules, None)

    def new_initial_state(self) -> "OpenSpielState":
        return OpenSpielState(self, self._start.clone())

    def make_py_observer(self, iig_obs_type: Any = None, params: dict[str, Any] | None = None) -> Any:
        if iig_obs_type is None or (iig_obs_type.public_info and not iig_obs_type.perfect_recall):
            return _Observer(self.rules)
        return IIGObserverForPublicInfoGame(iig_obs_type, params)

    def state_from(self, state: State) -> "OpenSpielState":
        """One of our states as OpenSpiel's, to give to a bot."""
        if state.game != self.rules:
            raise InputError(f"that state is of {game_spec(state.game)}, not {game_spec(self.rules)}")
        if self.rules.has_chance or not np.array_equal(state.trail().start, self._start.game_state):
            return OpenSpielState(self, state.clone())
        # OpenSpiel keeps a history of its own, which only playing the moves fills in.
        twin = self.new_initial_state()
        for action in state.history():
            twin.apply_action(action)
        return twin

    def policy_of(self, agent: AgentSpec, seed: int = 0) -> Policy:
        """An agent as a pure policy: it is asked once in each position, and always plays that move there."""
        return _AgentPolicy(self, agent, seed)


class OpenSpielState(pyspiel.State):
    """`state` is our own `State` of this position.

    In a game with luck, each move is followed by a chance node with one outcome, which draws the luck and makes the
    move. That is OpenSpiel's form for luck whose outcomes are not listed.
    """

    def __init__(self, game: OpenSpielGame, state: State) -> None:
        super().__init__(game)
        self.state = state
        self._move_to_come: int | None = None

    def current_player(self) -> int:
        return self.state.current_player() if self._move_to_come is None else pyspiel.PlayerId.CHANCE

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return [(0, 1.0)]

    def _legal_actions(self, player: int) -> list[int]:
        return self.state.legal_actions(player)

    def _apply_action(self, action: int) -> None:
        if not self.state.game.has_chance:
            self.state.apply_action(action)
        elif self._move_to_come is None:
            self._move_to_come = legal_action(self.state, action)
        else:
            # A clone would have the same luck, and a search would then foresee it.
            self.state.reseed(int(self.get_game().luck.integers(2**53)))
            self.state.apply_action(self._move_to_come)
            self._move_to_come = None

    def _action_to_string(self, player: int, action: int) -> str:
        return "luck" if player == pyspiel.PlayerId.CHANCE else self.state.action_to_string(action)

    def is_terminal(self) -> bool:
        return self.state.is_terminal()

    def returns(self) -> list[float]:
        result = float(self.state.game_state[RESULT])
        return [result, 0.0 - result]

    def __str__(self) -> str:
        return self.state.game.describe_position(self.state.game_state)


class _Observer:
    """OpenSpiel has the channels first."""

    def __init__(self, rules: BoardGame) -> None:
        *board, channels = rules.observation_space().shape
        planes = np.zeros((channels, *board), np.float32)
        self.tensor = planes.reshape(-1)
        self.dict = {"observation": planes}

    def set_from(self, state: OpenSpielState, player: int) -> None:
        self.dict["observation"][:] = np.moveaxis(state.state.observation(player), -1, 0)

    def string_from(self, state: OpenSpielState, player: int) -> str:
        return str(state)


class _AgentPolicy(Policy):
    def __init__(self, game: OpenSpielGame, agent: AgentSpec, seed: int) -> None:
        super().__init__(game, [0, 1])
        self._agent = make_agent(agent, game.rules)
        self._games = Batch(game.rules, trails=True)
        self._games.seed(seed)
        self._moves: dict[tuple[bytes, tuple[int, ...]], int] = {}

    def action_probabilities(self, state: OpenSpielState, player_id: int | None = None) -> dict[int, float]:
        array = state.state.game_state
        history = state.state.history() if self._agent.may_read_trail() else []
        key = array.tobytes(), tuple(history)
        if key not in self._moves:
            self._games.restart(self._games.rows, Start(array, trail=state.state.trail()))
            self._moves[key] = int(self._agent.act(self._games, self._games.rows)[0])
        return dict.fromkeys(state.legal_actions(), 0.0) | {self._moves[key]: 1.0}
