"""Measuring agents: matches, tournaments, exams, analysis and reviews, with game records and engine servers."""

from bonspiel.arena.analysis import Verdict, analyse
from bonspiel.arena.datasets import Dataset, collect
from bonspiel.arena.exams import ExamResult, exam
from bonspiel.arena.match_result import MatchResult
from bonspiel.arena.matches import match
from bonspiel.arena.profile import ArenaProfile
from bonspiel.arena.questions import exam_questions
from bonspiel.arena.records.files import read_records, replay
from bonspiel.arena.records.record import Record, Replay
from bonspiel.arena.records.text import Source
from bonspiel.arena.records.writing import write_records
from bonspiel.arena.reviews.report import write_reviews
from bonspiel.arena.reviews.result import Review
from bonspiel.arena.reviews.reviewing import review
from bonspiel.arena.serving import serve
from bonspiel.arena.tournaments import TournamentResult, tournament

__all__ = [
    "ArenaProfile",
    "Dataset",
    "ExamResult",
    "MatchResult",
    "Record",
    "Replay",
    "Review",
    "Source",
    "TournamentResult",
    "Verdict",
    "analyse",
    "collect",
    "exam",
    "exam_questions",
    "match",
    "read_records",
    "replay",
    "review",
    "serve",
    "tournament",
    "write_records",
    "write_reviews",
]
