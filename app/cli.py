"""The `bonspiel` command. Each subcommand is a thin layer over a public function."""

import io
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from json import dumps
from pathlib import Path
from typing import Annotated, Any, Protocol, TypeVar, runtime_checkable

import tyro
from tyro.conf import arg

from bonspiel import agents, arena, recipes, terminal, train_command, web
from bonspiel.agents.input_files import agent_files
from bonspiel.arena.matches import SPRT_ELO
from bonspiel.arena.plots import check_plot_file
from bonspiel.arena.records.journal import UnsavedResultError
from bonspiel.arena.records.writing import written_suffixes
from bonspiel.arena.reviews.report import few_enough
from bonspiel.arena.reviews.reviewing import chosen_games, reviews_of
from bonspiel.arena.tables import Tabular
from bonspiel.catalogue import catalogue
from bonspiel.envs.core import RECIPES, Game, InputError, game_names, game_spec, make_game, unknown
from bonspiel.envs.core.specs import sample_game
from bonspiel.envs.kernels.disk_cache import cache_folders, is_writable
from bonspiel.process import IMPORT_HELP, command_line
from bonspiel.storage.output_files import check_outputs, write_file

_Address = Annotated[str | None, arg(metavar="ADDRESS")]
_Text = Annotated[str | None, arg(metavar="TEXT")]
_Result = TypeVar("_Result", bound=Tabular)


@runtime_checkable
class _Summarised(Protocol):
    """A result whose JSON is not simply its fields."""

    def summary(self) -> object: ...


def list_games(*, json: bool = False) -> None:
    """Games, their options, and the agents and recipes for each."""
    if json:
        _print_json(catalogue())
    else:
        terminal.show_catalogue(catalogue())


def train(arguments: Sequence[str]) -> None:
    """Train an agent, or resume a run: train GAME RECIPE [--preset P] [--minutes M] [--seeds S ...] [--out DIR]."""
    names = list(takewhile(lambda word: not word.startswith("-"), arguments[:2]))
    if {"-h", "--help"} & set(arguments[:2]):
        print(f"{train.__doc__}\nRecipes: {', '.join(RECIPES)}. `train GAME RECIPE --help` lists the settings.")
    elif len(names) == 2:
        game, recipe, *flags = arguments
        train_command.train(recipe, [game, *flags])
    else:
        train_command.train(None, arguments)


def compare(
    runs: tuple[str, ...],
    /,
    *,
    metric: Annotated[str | None, arg(metavar="METRIC")] = None,
    plot: Path = Path("compare.png"),
    csv: Path | None = None,
    axis: Annotated[str | None, arg(metavar="minutes|frames")] = None,
    title: Annotated[str, arg(metavar="TEXT")] = "",
    xlabel: _Text = None,
    ylabel: _Text = None,
    json: bool = False,
) -> None:
    """Plot runs against time and frames, with those that differ only in their seed taken together.

    Args:
        runs: Run folders, or folders of them. LABEL=FOLDER gives a group a label of your own.
        metric: Any name in their metrics.jsonl. By default it is the score against the last yardstick.
        plot: The .png, .svg or .pdf file to draw.
        csv: Write every run's values of the metric to this file, as one table.
        axis: Draw only the panel with this axis.
    """
    style: dict[str, Any] = dict(axis=axis, title=title, xlabel=xlabel, ylabel=ylabel)
    _print(recipes.compare(runs, metric=metric, plot=plot, csv=csv, **style), json)
    if not json:
        print(f"Plot: {plot}")


@dataclass(frozen=True)
class MatchFlags:
    games: int
    """For each pair of agents."""
    seed: int = 0
    opening_plies: int | None = None
    """Random plies that start each game. Each game has its own default."""
    openings: Annotated[str | None, arg(metavar="balanced|FILE")] = None
    """The shipped even openings, a file with a list of moves or a position on each line, or a file of records."""
    workers: int | None = None
    """Threads; by default one for each usable core. Without clocks, the result does not depend on it."""
    record: Path | None = None
    """Write the games to this file: as .sgf, .pgn or .ggf by its suffix, and otherwise as JSON lines."""
    resume: bool = False
    """Go on from the games that the same command has written to --record."""


_Flags = Annotated[MatchFlags, arg(name="")]
_MATCH = MatchFlags(games=200)
_TOURNAMENT = MatchFlags(games=100)


def match(
    game: str,
    first: str,
    second: str,
    /,
    *,
    flags: _Flags = _MATCH,
    sprt: bool = False,
    sprt_elo: float = SPRT_ELO.default,
    json: bool = False,
) -> None:
    """Two agents play each opening from both seats.

    Args:
        sprt: Stop before --games once it is clear whether the first agent is stronger.
        sprt_elo: The gain that the test looks for. A smaller one needs more games.
    """
    check_outputs([flags.record], [flags.openings, *agent_files([first, second])])
    run = partial(arena.match, game, first, second, sprt=sprt, sprt_elo=sprt_elo, **vars(flags))
    _play(run, flags.games, json)


def tournament(
    game: str, agents: tuple[str, ...], /, *, flags: _Flags = _TOURNAMENT, plot: Path | None = None, json: bool = False
) -> None:
    """A round robin, with Elo ratings and a cross table. --plot draws the ratings to a .png, .svg or .pdf file."""
    check_outputs([flags.record, plot], [flags.openings, *agent_files(agents)])
    if plot:
        check_plot_file(plot)
    games = flags.games * math.comb(len(agents), 2)
    result = _play(partial(arena.tournament, game, agents, **vars(flags)), games, json)
    if plot:
        result.plot(plot)


def collect(
    game: str,
    agents: tuple[str, ...] = (),
    /,
    *,
    records: tuple[Path, ...] = (),
    out: Path | None = None,
    minari: Annotated[str | None, arg(metavar="ID")] = None,
    flags: _Flags = _MATCH,
    json: bool = False,
) -> None:
    """Turn a match, or files of games, into arrays for supervised learning.

    Args:
        agents: Two agents to play a match, or one to play itself.
        records: Files of games, in any format that replay reads.
        out: The .npz file to write.
        minari: Write a Minari data set with this id, such as name-v0.
    """
    if len(agents) > 2 or (out is None and minari is None):
        raise InputError(
            "write: bonspiel collect GAME [AGENT [AGENT]] [--records FILE ...] --out FILE.npz, or --minari ID"
        )
    run = partial(arena.collect, game, *agents, records=records, out=out, minari=minari, **vars(flags))
    _play(run, flags.games, json)


def analyse(
    game: str,
    /,
    *,
    agent: Annotated[str | None, arg(metavar="AGENT")] = None,
    moves: Annotated[str | None, arg(metavar="MOVES")] = None,
    position: Annotated[str | None, arg(metavar="POSITION")] = None,
    file: Path | None = None,
    record: Path | None = None,
    number: int = 1,
    shot: int | None = None,
    rate: Annotated[str | None, arg(metavar="SHOT")] = None,
    seed: int = 0,
    heat_map: Path | None = None,
    json: bool = False,
) -> None:
    """The best move, and the value for the mover.

    Args:
        agent: By default perfect play where that is quick, and otherwise a short search.
        file: A position or a list of moves on each line, as in .obf files.
        record: A saved game, in any format that replay reads.
        number: Which game of that file, counting from 1.
        shot: Analyse the position before this move of that game, counting from 1.
        rate: A curling shot to rate beside the best, such as "in-turn draw, 30 cm left of the tee" or "[0, 0, 1]".
        heat_map: Draw what each move is worth to this .png, .svg or .pdf file, if the game has such maps.
    """
    check_outputs([heat_map], [file, record, *agent_files([agent])])
    where: dict[str, Any] = dict(moves=moves, position=position, file=file, record=record, number=number, shot=shot)
    for verdict in arena.analyse(game, agent, rate=rate, seed=seed, heat_map=heat_map, **where):
        if json:
            _print_json(verdict)
        else:
            terminal.show_verdict(verdict)


def review(
    file: Path,
    /,
    *,
    game: Annotated[str | None, arg(metavar="GAME")] = None,
    number: int | None = None,
    agent: Annotated[str | None, arg(metavar="AGENT")] = None,
    html: Path | None = None,
    json: bool = False,
) -> None:
    """What each move of a game lost, the better move, and a summary for each player.

    Args:
        file: Games, in any format that replay reads.
        game: That of a file which does not name its own, such as a bare list of moves.
        number: Review only this game of the file, counting from 1.
        agent: By default the game's strongest analyst, and perfect play where that is quick.
        html: Write the reviews to this file, with boards and a graph.
    """
    check_outputs([html], [file, *agent_files([agent])])
    bad_games = _BadGames()
    games = chosen_games(file, game, number, bad_games.report)
    if html:
        games = few_enough(games)
    reviews = []
    for each in reviews_of(games, agent):
        if json:
            _print_json(each.summary())
        else:
            terminal.show_review(each, in_full=not html)
        if html:
            reviews.append(each)
    if html and reviews:
        arena.write_reviews(html, reviews)
        if not json:
            print(f"Review: {html}")
    bad_games.exit_if_any()


class _BadGames:
    """Each is named as it is found. They stop nothing, but the command then exits as for any bad input."""

    count = 0

    def report(self, error: InputError) -> None:
        self.count += 1
        print(f"error: {error}", file=sys.stderr)

    def exit_if_any(self) -> None:
        if self.count:
            raise SystemExit(2)


def exam(
    game: str,
    agent: Annotated[str | None, arg(metavar="AGENT")] = None,
    /,
    *,
    positions: int = 1000,
    seed: int = 0,
    out: Path | None = None,
    json: bool = False,
) -> None:
    """How often an agent throws away a win or a draw, and whether it can be beaten.

    Args:
        agent: Leave it out to write only the questions.
        out: Write each position to this file as a line of JSON, with its prompt, its right moves and any answer.
    """
    if agent is None and out is None:
        raise InputError("name an agent to examine, or give --out FILE for the questions alone")
    if agent is not None:
        _print(arena.exam(game, agent, positions=positions, seed=seed, out=out), json)
        return
    count = len(arena.exam_questions(game, positions=positions, seed=seed, out=out))
    print(dumps({"positions": count, "out": str(out)}) if json else f"Wrote {count:,} positions to {out}")


def replay(
    files: tuple[Path, ...],
    /,
    *,
    game: Annotated[str | None, arg(metavar="GAME")] = None,
    gif: Path | None = None,
    number: int = 1,
    out: Path | None = None,
    json: bool = False,
) -> None:
    """Check records against the rules and print their results, convert them, or draw one game.

    Args:
        files: Our own .jsonl, lists or tables of moves, .sgf, or a game's own formats, such as .pgn and .psq.
        game: That of files which do not name theirs, such as bare lists of moves.
        gif: Draw one game to this file.
        number: Which game to draw, counting from 1 through all the files.
        out: Write the good games to this .jsonl, .sgf, .pgn or .ggf file.
    """
    if not files:
        raise InputError("name at least one file of games")
    check_outputs([gif, out], files)
    suffixes = [".jsonl", *sorted(written_suffixes())]
    if out and out.suffix.lower() not in suffixes:
        raise unknown("format to write", out.suffix, suffixes)
    rules = make_game(game) if game else None
    bad_games = _BadGames()
    kept: list[arena.Record] = []
    for count, each in enumerate(_replays(files, rules, bad_games.report), 1):
        if gif and count + bad_games.count != number:
            continue
        if json:
            _print_json(each.summary())
        else:
            terminal.show_replay(each)
        if out or gif:
            kept.append(each.record)
        if gif:
            each.save_gif(gif)
            break
    if out and kept:
        arena.write_records(out, kept)
    if gif and not kept:
        wanted = "good game" if bad_games.count else "game"
        raise InputError(f"there is no {wanted} number {number}")
    bad_games.exit_if_any()


def _replays(files: Sequence[Path], game: Game | None, report: Callable[[InputError], None]) -> Iterator[arena.Replay]:
    """A file that cannot be read at all does not stop the others either."""
    for file in files:
        try:
            yield from arena.replay(file, game, report)
        except InputError as error:
            report(error)


def play(
    agents: tuple[str, ...] = (),
    /,
    *,
    host: Annotated[str, arg(metavar="ADDRESS")] = "127.0.0.1",
    port: int = 8150,
    no_browser: bool = False,
) -> None:
    """Play and study the games in a browser.

    Args:
        agents: Run folders or specs, such as sb3:path=model.zip, to offer as opponents.
        host: Anyone who can reach this address can use the page.
        port: 0 is any free one.
    """
    web.play(agents, host=host, port=port, browser=not no_browser)


def engine(game: str, agent: str, /, *, seed: int | None = None, connect: _Address = None) -> None:
    """Serve an agent on standard input and output, in the game's tournament protocol.

    Args:
        connect: Play one game on the server at this address instead. It is HOST:PORT for Digital Curling 3, and
            http://HOST:PORT/matches/ID for Digital Curling 4.
    """
    arena.serve(game, agent, seed=seed, connect=connect)


def export(game: str, agent: str, file: Path, /) -> None:
    """Write a trained agent's network as ONNX, or to a .zip file as a Stable-Baselines3 model."""
    check_outputs([file], agent_files([agent]))
    if file.suffix.lower() != ".zip":
        print(f"Wrote {file}: {agents.export(game, agent, file)}")
        return
    model = recipes.to_sb3(game, agent)
    saved = io.BytesIO()
    model.save(saved)
    write_file(file, saved.getvalue())
    print(f"Wrote {file}: open it with {type(model).__name__}.load")


def compile_games(games: tuple[str, ...] = (), /) -> None:
    """Fill the compile cache now, for an image or a job script, so that later commands start at once.

    Args:
        games: Names or specs. By default it takes every game.
    """
    from bonspiel.precompiling import steps_to_compile

    chosen = [make_game(spec) for spec in games] or [sample_game(name) for name in game_names()]
    folder = cache_folders(Path(__file__).parent)[-1]
    if not is_writable(folder):
        raise InputError(f"cannot write to {folder}; set NUMBA_CACHE_DIR to a folder that can be written")
    for game in chosen:
        for title, work in steps_to_compile(game):
            print(f"{game_spec(game)}: {title}", flush=True)
            work()


COMMANDS: dict[str, Callable[..., None]] = {
    "list": list_games,
    "train": train,
    "compare": compare,
    "match": match,
    "tournament": tournament,
    "analyse": analyse,
    "review": review,
    "exam": exam,
    "replay": replay,
    "collect": collect,
    "play": play,
    "engine": engine,
    "export": export,
    "compile": compile_games,
}


def _print_json(facts: object) -> None:
    print(dumps(facts, default=vars), flush=True)


def _print(result: Tabular, as_json: bool) -> None:
    if not as_json:
        terminal.show_table(result.table())
    elif isinstance(result, _Summarised):
        _print_json(result.summary())
    else:
        _print_json(result)


def _play(run: Callable[..., _Result], games: int, as_json: bool) -> _Result:
    try:
        with terminal.progress_bar(games) as advance:
            result = run(on_progress=advance)
    except UnsavedResultError as error:
        _print(error.result, as_json)
        raise
    _print(result, as_json)
    return result


def _headline(name: str) -> str:
    return str(COMMANDS[name].__doc__).splitlines()[0]


def _print_help() -> None:
    print("usage: bonspiel COMMAND ...   (bonspiel COMMAND --help tells more)")
    print(f"{IMPORT_HELP}\n")
    for name in COMMANDS:
        print(f"  {name:12}{_headline(name)}")


def _run(name: str, words: list[str]) -> None:
    """The command's flags are its function's parameters."""
    if "--position" in words[:-1]:  # a position often starts with dashes, like a flag
        at = words.index("--position")
        words[at : at + 2] = [f"--position={words[at + 1]}"]
    about = f"{_headline(name)}\n\n{IMPORT_HELP}"
    style = tyro.conf.FlagCreatePairsOff, tyro.conf.PositionalMetavarFromFieldName
    tyro.cli(COMMANDS[name], args=words, prog=f"bonspiel {name}", config=style, description=about)


def main(arguments: Sequence[str] | None = None) -> None:
    with command_line(arguments) as words:
        name, *rest = words or ["--help"]
        if name in ("-h", "--help"):
            _print_help()
        elif name not in COMMANDS:
            raise unknown("command", name, COMMANDS)
        elif name == "train":
            train(rest)
        else:
            _run(name, rest)
