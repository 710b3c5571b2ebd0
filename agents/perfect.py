"""Perfect play, where a game or an endgame can be solved."""

from typing import Annotated, NamedTuple

import numpy as np

from bonspiel.agents import duel_table, reversi_endgame
from bonspiel.agents.agent import Agent, Analysis, sample_actions
from bonspiel.agents.negamax import WIN, AlphaBeta, is_decided
from bonspiel.envs.board import BoardGame
from bonspiel.envs.checking import Range
from bonspiel.envs.compiling import Array
from bonspiel.envs.contract import ENDING, MOVER, RESULT, Game, has_rules_of, sign_of
from bonspiel.envs.duel.rules import PLIES_LEFT, Duel
from bonspiel.envs.errors import InputError
from bonspiel.envs.games import Games
from bonspiel.envs.reversi.rules import Reversi
from bonspiel.envs.tictactoe.rules import TicTacToe


class MoveValues(NamedTuple):
    """A row for each position and a column for each action, for the mover."""

    legal: Array
    values: Array
    """+1, 0 or -1, and in Reversi the margin."""
    plies: Array
    """To the end of a won or lost game, this move included; 0 for a draw, and in Reversi."""

    def ranks(self) -> Array:
        """Higher is better: faster wins and slower losses first."""
        return np.where(self.legal, self.values * 1000 - np.sign(self.values) * self.plies, -np.inf)


class Perfect(Agent):
    """`empties` is the most empty cells of a Reversi position that it will take on. Each costs about 2.5 times more."""

    game: BoardGame

    def __init__(self, game: BoardGame, *, empties: Annotated[int, Range(1, 36)] = 26) -> None:
        super().__init__(game)
        self.empties, self.deterministic = empties, isinstance(game, Reversi)
        if isinstance(game, Duel):
            duel_table.duel_table()

    @classmethod
    def plays(cls, game: Game) -> bool:
        return any(has_rules_of(game, solved) for solved in (TicTacToe, Reversi, Duel))

    def reaches(self, state: Array) -> bool:
        return not isinstance(self.game, Reversi) or reversi_endgame.empty_cells(self.game, state) <= self.empties

    def act(self, games: Games, rows: Array) -> Array:
        if isinstance(self.game, Reversi):
            return np.array([solution.action for solution in self._endgames(games.states[rows])])
        ranks = self.move_values(games.states[rows]).ranks()
        return sample_actions(ranks == ranks.max(axis=1, keepdims=True), games.choice, rows)

    def analyse(self, games: Games, row: int) -> Analysis:
        if isinstance(self.game, Reversi) and self.game.size > 4:  # the other moves would take many times longer
            return Analysis(*self._endgames(games.states[[row]])[0][:2])
        moves, best = self.move_values(games.states[[row]]), int(self.act(games, np.array([row]))[0])
        equals, values = moves.ranks()[0] == moves.ranks().max(), np.where(moves.legal[0], moves.values[0], np.nan)
        return Analysis(best, int(values[best]), int(moves.plies[0, best]) or None, equals / equals.sum(), values)

    def move_values(self, states: Array) -> MoveValues:
        games = Games.holding(self.game, states)
        legal = games.observe(games.rows, games.movers(games.rows))[1].astype(bool)
        parents, actions = (np.ascontiguousarray(part) for part in np.nonzero(legal))
        children = Games.holding(self.game, states[parents], seed=None)
        children.play(children.rows, actions)
        values, plies = np.zeros((2, *legal.shape), np.int64)
        child_values, child_plies = self.solve(children.states)
        values[legal] = -child_values
        if not isinstance(self.game, Reversi):
            plies[legal] = (child_plies + 1) * (child_values != 0)
        return MoveValues(legal, values, plies)

    def solve(self, states: Array) -> tuple[Array, Array]:
        """The mover's value and the plies to the end, for positions that may be over."""
        values, plies = (states[:, RESULT] * sign_of(states[:, MOVER])).astype(np.int64), np.zeros(len(states), int)
        rows = np.flatnonzero(states[:, ENDING] == 0)
        if isinstance(self.game, Reversi):
            values = np.array([self.game.black_margin(state) or 0 for state in states]) * sign_of(states[:, MOVER])
            values[rows] = [solution.margin for solution in self._endgames(states[rows])]
        elif isinstance(self.game, Duel):
            needed = duel_table.plies_to_end(states[rows])
            plies[rows] = needed * (needed <= states[rows, PLIES_LEFT])
            values[rows] = (plies[rows] > 0) * np.where(needed % 2, 1, -1)
        else:
            _, found = AlphaBeta(self.game, depth=9).search(Games.holding(self.game, states, seed=None), rows)
            values[rows], plies[rows] = np.sign(found), is_decided(found) * (WIN - abs(found))
        return values, plies

    def _endgames(self, states: Array) -> list[reversi_endgame.Solution]:
        assert isinstance(self.game, Reversi)
        for state in states:
            if not self.reaches(state):
                raise InputError(
                    f"perfect solves Reversi positions with at most {self.empties} empty cells (its option empties), "
                    f"and this one has {reversi_endgame.empty_cells(self.game, state)}"
                )
        return [reversi_endgame.solve(self.game, state) for state in states]
