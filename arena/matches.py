"""Two agents play each opening from both seats."""

import contextlib
import itertools
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from bonspiel.agents import Agent, AgentSpec, make_agent
from bonspiel.arena.match_result import MatchResult, Tally
from bonspiel.arena.playing import Played, Referee
from bonspiel.arena.records.journal import Journal
from bonspiel.arena.records.names import shareable_names
from bonspiel.arena.records.record import Record
from bonspiel.arena.records.writing import check_record_file
from bonspiel.arena.repeats import RepeatWatch
from bonspiel.arena.schedule import Schedule
from bonspiel.arena.statistics import UNDECIDED, Evidence
from bonspiel.envs.core import Game, GameSpec, Option, Range, game_spec, make_game, usable_cores

MATCH_GAMES = Option("games", int, 200, Range(1, 1_000_000))
SEED = Option("seed", int, 0, Range(0, 2**63 - 1))
WORKERS = Option("workers", int, 1, Range(1, 256))
SPRT_ELO = Option("sprt_elo", float, 30.0, Range(1, 400))


def match(
    game: GameSpec,
    first: AgentSpec,
    second: AgentSpec,
    *,
    games: int = 200,
    seed: int = 0,
    opening_plies: int | None = None,
    openings: str | Path | None = None,
    workers: int | None = None,
    record: str | Path | None = None,
    resume: bool = False,
    on_progress: Callable[[int], None] | None = None,
    sprt: bool = False,
    sprt_elo: float = SPRT_ELO.default,
) -> MatchResult:
    """Play a match and score it for `first`. Without clocks, the result depends on the seed and never on `workers`.

    The file `record` gets each game as it ends, and with `resume` the match goes on from the games that are in it.
    With `sprt` it stops before `games` once it is clear whether `first` is `sprt_elo` stronger, or no stronger.
    It also stops when the games to come could only repeat those that it has played.
    """
    game = make_game(game)
    games = MATCH_GAMES.parse(games)
    sprt_elo = SPRT_ELO.parse(sprt_elo)
    workers = worker_count(workers)
    if record is not None:
        check_record_file(Path(record), game, [openings])
    journal = Journal(record, resume)
    with opened_agents(game, [first, second]) as agents:
        schedule = Schedule(game, games, SEED.parse(seed), opening_plies, openings)
        names = shareable_names(*(agent.name for agent in agents))
        referee = Referee(schedule, agents, names, journal, workers, on_progress)
        journal.check_all_are_claimed()
        result = play_match(referee, sprt_elo if sprt else None)
    journal.finish(result.records, result, is_complete=not result.unplayed)
    return result


def worker_count(workers: int | None) -> int:
    return WORKERS.parse(min(usable_cores(), 256) if workers is None else workers)


def play_match(referee: Referee, sprt_elo: float | None = None) -> MatchResult:
    played, unplayed_repeats = _play(referee, sprt_elo)
    failure = referee.failures.last
    if failure and not played:
        raise failure

    evidence = Evidence()
    _add_pairs(evidence, played)
    sprt = None if sprt_elo is None else evidence.sprt(sprt_elo)
    has_stopped_early = unplayed_repeats or (sprt and sprt.verdict != UNDECIDED)
    unplayed = (played[-1].number + 1 if has_stopped_early else referee.schedule.games) - len(played)
    scores = np.array(list(map(_score, played)))
    forfeited = np.array([each.record.ending == "forfeit" for each in played])
    is_second = np.array([each.number % 2 == 1 for each in played])
    if forfeited.any():
        causes = "an agent ignored the action mask or named no legal move, or an engine failed"
        warnings.warn(f"{forfeited.sum()} games were forfeited: {causes}.", stacklevel=3)
    if unplayed:
        warnings.warn(f"{unplayed} games were left unplayed: {failure}", stacklevel=3)
    first, second = referee.agents
    return MatchResult(
        **vars(Tally.of(scores, forfeited)),
        game=game_spec(referee.schedule.game),
        agents=(first.name, second.name),
        score=float(scores.mean()),
        interval=evidence.interval(),
        by_seat=(
            Tally.of(scores[~is_second], forfeited[~is_second]),
            Tally.of(scores[is_second], forfeited[is_second]),
        ),
        distinct_games=evidence.distinct_games,
        records=[each.record for each in played],
        numbers=[each.number for each in played],
        effective_games=len(played) / evidence.design_effect(),
        unplayed_repeats=unplayed_repeats,
        unplayed=unplayed,
        failure=str(failure) if unplayed else None,
        illegal_replies=_illegal_replies(played),
        opening_keys=[each.opening for each in played],
        seconds_per_move=referee.seconds_per_move(),
        sprt=sprt,
    )


def _play(referee: Referee, sprt_elo: float | None) -> tuple[list[Played], int]:
    """The games that count, and the number that were left out as repeats."""
    schedule = referee.schedule
    played: list[Played] = []
    evidence = Evidence()
    watch = RepeatWatch(schedule, referee.agents)
    with contextlib.closing(referee.rounds(in_stages=sprt_elo is not None)) as rounds:
        for new_games in rounds:
            played += new_games
            watch.add(new_games)
            if watch.only_repeats_remain():
                games = schedule.games_with_every_opening
                return played[:games], schedule.games - games
            if sprt_elo is not None and new_games:
                _add_pairs(evidence, new_games)
                if evidence.sprt(sprt_elo).verdict != UNDECIDED:
                    break
    return played, 0


def _add_pairs(evidence: Evidence, played: list[Played]) -> None:
    for _, games in itertools.groupby(played, lambda each: each.number // 2):
        pair = list(games)
        courses = [each.course for each in pair]
        evidence.add_pair(pair[0].opening, list(map(_score, pair)), courses, seat=pair[0].number % 2)


def _score(played: Played) -> float:
    """The first agent's. It moves first in the even games."""
    score = first_mover_score(played.record)
    return 1 - score if played.number % 2 else score


def _illegal_replies(played: list[Played]) -> tuple[int, int]:
    agents = [(reply.player + each.number) % 2 for each in played for reply in each.record.illegal_replies]
    return agents.count(0), agents.count(1)


def first_mover_score(record: Record) -> float:
    return 0.5 if record.winner is None else 1.0 - record.winner


@contextlib.contextmanager
def opened_agents(game: Game, specs: Sequence[AgentSpec]) -> Iterator[list[Agent]]:
    """Agents for the specs. Those that are made here are closed afterwards."""
    with contextlib.ExitStack() as stack:
        agents = []
        for spec in specs:
            agent = make_agent(spec, game)
            agents.append(agent if agent is spec else stack.enter_context(agent))
        yield agents
