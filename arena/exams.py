"""Mistakes counted against the exact solution."""

import contextlib
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bonspiel.agents import Agent, AgentSpec
from bonspiel.agents.input_files import agent_files
from bonspiel.arena.best_response import find_winning_line
from bonspiel.arena.failures import Failures
from bonspiel.arena.matches import SEED, opened_agents
from bonspiel.arena.questions import POSITIONS, Questions, examiner_for, set_questions
from bonspiel.arena.tables import Table, Tabular
from bonspiel.envs.core import GameSpec, game_spec, make_game
from bonspiel.envs.kernels import Threads
from bonspiel.storage.output_files import as_json_lines, check_outputs, write_file


@dataclass(frozen=True)
class DepthResult:
    depth: int
    positions: int
    mistakes: int


@dataclass(frozen=True)
class ExamResult(Tabular):
    """An agent's mistakes, in all and by depth."""

    game: str
    agent: str
    positions: int
    mistakes: int
    mistake_rate: float
    depth_unit: str
    by_depth: list[DepthResult]
    beatable: bool | None
    """None where the agent's whole tree was not searched, and no way to beat it turned up."""
    line: list[str] | None
    """A game from the usual start that it loses."""
    illegal_replies: int
    unanswered: int
    """The positions in which the player's own code failed. `positions` does not include them."""

    def summary(self) -> dict[str, Any]:
        return vars(self) | {"by_depth": [vars(each) for each in self.by_depth]}

    def table(self) -> Table:
        rows = [(each.depth, each.positions, each.mistakes) for each in self.by_depth]
        notes = [self.verdict()]
        if self.illegal_replies or self.unanswered:
            notes.append(f"It gave {self.illegal_replies} illegal replies, and left {self.unanswered} unanswered.")
        return Table((self.depth_unit.capitalize(), "Positions", "Mistakes"), rows, notes=notes)

    def verdict(self) -> str:
        share = f"{self.mistakes} of {self.positions} positions ({self.mistake_rate:.1%})"
        text = f"It threw away a win or a draw in {share}."
        if self.line:
            return f"{text} It can be beaten: {' '.join(self.line)}"
        return text if self.beatable is None else f"{text} It cannot be beaten from the usual start, in either seat."


def exam(
    game: GameSpec, agent: AgentSpec, *, positions: int = 1000, seed: int = 0, out: str | Path | None = None
) -> ExamResult:
    """Ask for a move in solved positions where a mistake is possible, spread evenly over the depths of tactic.

    The file `out` gets what `exam_questions` gives, with the agent's answers.
    """
    game = make_game(game)
    positions = POSITIONS.parse(positions)
    seed = SEED.parse(seed)
    check_outputs([out], agent_files([agent]))
    solver = examiner_for(game)
    with opened_agents(game, [agent]) as (candidate,):
        questions = set_questions(solver, positions, seed, trails=out is not None or candidate.may_read_trail())
        answers = _answers(candidate, questions)
        is_right = questions.is_right()
        marks = {index: action >= 0 and bool(is_right[index, action]) for index, action in answers.items()}
        if out is not None:
            write_file(Path(out), as_json_lines(_with_answers(questions, answers, marks)))
        beatable, line = find_winning_line(candidate, solver, seed)

    depths = questions.depths[list(marks)]
    is_mistake = ~np.array(list(marks.values()), bool)
    mistakes = int(is_mistake.sum())
    by_depth = [
        DepthResult(int(depth), int((depths == depth).sum()), int(is_mistake[depths == depth].sum()))
        for depth in np.unique(depths)
    ]
    return ExamResult(
        game=game_spec(game),
        agent=candidate.name,
        positions=len(marks),
        mistakes=mistakes,
        mistake_rate=mistakes / max(len(marks), 1),
        depth_unit=solver.depth_unit,
        by_depth=by_depth,
        beatable=beatable,
        line=line,
        illegal_replies=sum(len(trail.illegal_replies) for trail in questions.games.trails),
        unanswered=len(questions.rows) - len(marks),
    )


def _answers(agent: Agent, questions: Questions) -> dict[int, int]:
    """The action for each question, by its place. Those in which the player's own code failed are left out."""
    games, rows, _, _ = questions
    if not agent.calls_at_once:
        return dict(enumerate(agent.act(games, rows).tolist())) if len(rows) else {}
    failures = Failures(tries=1, calls_at_once=agent.calls_at_once)

    def ask(row: int) -> int | None:
        return failures.attempt(lambda: int(agent.act(games, np.array([row]))[0]))

    with contextlib.closing(Threads(agent.calls_at_once)) as threads, threads.started(ask, rows.tolist()) as actions:
        answers = {index: action for index, action in enumerate(actions) if action is not None}
    if failures.last and not answers:
        raise failures.last
    if failures.last:
        warnings.warn(f"{len(rows) - len(answers)} positions were left unanswered: {failures.last}", stacklevel=3)
    return answers


def _with_answers(questions: Questions, answers: dict[int, int], marks: dict[int, bool]) -> list[dict[str, Any]]:
    games = questions.games
    lines = questions.as_dicts()
    for index, (line, row) in enumerate(zip(lines, questions.rows, strict=True)):
        action = answers.get(index, -1)
        line["answer"] = games.single.format_move(action) if action >= 0 else None
        line["is_right"] = marks.get(index)
        line["illegal_replies"] = [each.reply for each in games.trails[row].illegal_replies]
    return lines
