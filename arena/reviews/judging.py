"""One position of a game: what its best move is worth, and what the move that was played is worth."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bonspiel.agents import Agent, Analysis
from bonspiel.agents.search.solver import Solver
from bonspiel.arena.analysis import cannot_rate, check_best_is_legal
from bonspiel.arena.profile import ArenaProfile
from bonspiel.arena.records.record import Replay
from bonspiel.envs.core import ENDING, MOVER, RESULT, Array, Batch, InputError, sign_of

_LINE_PLIES = 6


class Worth(NamedTuple):
    """For one player, in the unit of the game's reviews."""

    amount: float
    is_exact: bool


class Judgement(NamedTuple):
    best: Any
    of_best: Worth
    of_played: Worth
    line: list[Any]
    """Empty where no move is better than the played one."""


class Judge:
    """Every position is searched afresh and with the same luck, so neither threads nor the game's seed matter."""

    def __init__(self, agent: Agent, solver: Solver | None) -> None:
        """The solver takes over in the positions that it reaches."""
        self.agent = agent
        self.game = agent.game
        self._solver = solver
        self._profile = ArenaProfile.of(self.game)

    def name_for(self, played: Replay) -> str:
        """That of the agent which judges the first move. A solver may take over later."""
        is_solved = self._solver and self._solver.reaches(played.states[0])
        return "perfect" if is_solved else self.agent.name

    def judge(self, played: Replay, ply: int) -> Judgement:
        """The position after so many moves. Where actions are continuous, that may be the last of the record."""
        games = Batch(self.game, trails=True)
        games.seed(0)
        games.restart(games.rows, played.start_at(ply))
        if games.mask_size:
            return self._judge_move(games, int(played.actions[ply]))
        return self._judge_shot(games, {"played": played.actions[ply]} if ply < len(played.actions) else {})

    def result_for(self, player: int, state: Array) -> Worth:
        """Of a game that is over."""
        margins = self._profile.margins(state) if self._profile.margin_unit else []
        lead = margins[0] if margins else state[RESULT]
        return self._worth(float(lead * sign_of(player)), is_margin=bool(margins), is_exact=True)

    def _judge_shot(self, games: Batch, asked: dict[str, Array]) -> Judgement:
        """Both shots are thrown many times, with the same errors."""
        found = replace(self.agent.analyse(games, 0), runners_up=())
        shots = self._profile.rated_moves(self.agent, games, found, asked)
        if not shots:
            raise cannot_rate(self.agent)
        best = max(reversed(shots), key=lambda shot: shot.win_probability)
        line = [] if best is shots[-1] else [best.move]
        return Judgement(best.move, Worth(best.win_probability, False), Worth(shots[-1].win_probability, False), line)

    def _judge_move(self, games: Batch, action: int) -> Judgement:
        analyst = self._analyst(games)
        found = analyst.analyse_move(games, 0, action)
        of_best = self._worth_of(analyst, found)
        if found.best == action:
            return Judgement(action, of_best, of_best, [])
        check_best_is_legal(analyst, games, found)
        if found.move_values is not None and np.isfinite(found.move_values[action]):
            value = float(found.move_values[action])
            # A search that has proved its best move to win may not have proved anything about the others.
            is_proved = abs(value) == 1 or found.is_exact
            of_played = self._worth_of(analyst, replace(found, value=value, plies=found.plies if is_proved else None))
        else:
            of_played = self._worth_after(games, action)
        if of_played.amount >= of_best.amount:
            return Judgement(action, of_played, of_played, [])
        return Judgement(found.best, of_best, of_played, self._line(games, found.best))

    def _analyst(self, games: Batch) -> Agent:
        return self._solver if self._solver and self._solver.reaches(games.states[0]) else self.agent

    def _worth_after(self, games: Batch, action: int) -> Worth:
        """For a move that the search has not rated, as when it stopped at a forced win."""
        mover = int(games.states[0, MOVER])
        later = games.copy()
        later.play(later.rows, np.array([action]))
        state = later.states[0]
        if state[ENDING]:
            worth = self.result_for(mover, state)
        else:
            analyst = self._analyst(later)
            worth = self._worth_of(analyst, analyst.analyse(later, 0), 1 if state[MOVER] == mover else -1)
        return worth._replace(is_exact=worth.is_exact and not self.game.has_chance)

    def _worth_of(self, analyst: Agent, found: Analysis, sign: int = 1) -> Worth:
        is_margin = found.is_margin and bool(self._profile.margin_unit)
        value = found.value if is_margin else analyst.outlook(found)
        if value is None:
            raise InputError(f"{analyst.name} gives moves but no values, so it cannot review; expert and mcts can")
        return self._worth(sign * value, is_margin, analyst.is_exact or found.is_exact or bool(found.plies))

    def _worth(self, value: float, is_margin: bool, is_exact: bool) -> Worth:
        """`value` is a margin, or else an expected result from -1 to 1."""
        if is_margin:
            return Worth(value, is_exact)
        if self._profile.margin_unit:
            return Worth(self._profile.likely_margin(value), False)
        return Worth((value + 1) / 2, is_exact)

    def _line(self, games: Batch, best: int) -> list[Any]:
        """With luck, nothing is known of what follows the first move."""
        later = games.copy()
        later.play(later.rows, np.array([best]))
        for _ in range(0 if self.game.has_chance else _LINE_PLIES - 1):
            if len(later.unfinished()):
                later.play(later.rows, self._analyst(later).act(later, later.rows), by_caller=False)
        return later.trails[0].moves[len(games.trails[0].moves) :]
