"""The `bonspiel` command. Each subcommand is a thin layer over a public function."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from json import dumps
from pathlib import Path
from typing import Annotated, Any

import tyro
from tyro.conf import arg

from bonspiel import agents, arena, tables, web
from bonspiel.agents.output_files import check_writable
from bonspiel.arena.plots import check_plot_file
from bonspiel.arena.records import UnsavedResultError
from bonspiel.catalogue import catalogue
from bonspiel.envs.errors import InputError, unknown
from bonspiel.recipes import RECIPES, command, recipe_class
from bonspiel.recipes.process import command_line


def list_games(*, json: bool = False) -> None:
    """Games, their options, and the agents and recipes for each."""
    _print(catalogue(), json, tables.show_catalogue)


def train(arguments: Sequence[str]) -> None:
    """Train an agent, or resume a run: train GAME RECIPE [--preset P] [--minutes M] [--seed S] [--out DIR]."""
    if {"-h", "--help"} & set(arguments[:2]):
        print(f"{train.__doc__}\nRecipes: {', '.join(RECIPES)}. `train GAME RECIPE --help` lists the settings.")
    elif len(arguments) < 2:
        raise InputError(f"write: bonspiel train GAME RECIPE, where RECIPE is one of {', '.join(RECIPES)}")
    else:
        command.main(recipe_class(arguments[1]), [arguments[0], *arguments[2:]])


def match(
    game: str,
    first: str,
    second: str,
    /,
    *,
    games: int = 200,
    seed: int = 0,
    opening_plies: int | None = None,
    openings: Path | None = None,
    workers: int | None = None,
    record: Path | None = None,
    json: bool = False,
) -> None:
    """Two agents play each opening from both seats.

    Args:
        opening_plies: Random plies that start each game; by default 4 in Reversi, 2 in Gomoku and 0 elsewhere.
        openings: A file with a list of moves or a position on each line.
        workers: Threads; by default one for each core. The result does not depend on it.
        record: Write the games to this file as JSON lines.
    """
    with _printing_if_unsaved(json, tables.show_match), tables.progress_bar(games) as advance:
        starts: dict[str, Any] = {"seed": seed, "opening_plies": opening_plies, "openings": openings}
        result = arena.match(
            game, first, second, games=games, workers=workers, record=record, on_progress=advance, **starts
        )
    _print(result, json, tables.show_match)


def tournament(
    game: str,
    agents: tuple[str, ...],
    /,
    *,
    games: int = 100,
    seed: int = 0,
    opening_plies: int | None = None,
    openings: Path | None = None,
    workers: int | None = None,
    record: Path | None = None,
    plot: Path | None = None,
    json: bool = False,
) -> None:
    """A round robin, with Elo ratings and a cross table.

    Args:
        games: For each pair of agents.
        plot: Draw the ratings to this .png, .svg or .pdf file.
    """
    if plot:
        check_plot_file(plot)
    total = games * len(agents) * (len(agents) - 1) // 2
    with _printing_if_unsaved(json, tables.show_tournament), tables.progress_bar(total) as advance:
        starts: dict[str, Any] = {"seed": seed, "opening_plies": opening_plies, "openings": openings}
        result = arena.tournament(
            game, agents, games=games, workers=workers, record=record, on_progress=advance, **starts
        )
    _print(result, json, tables.show_tournament)
    if plot:
        result.plot(plot)


def analyse(
    game: str,
    /,
    *,
    agent: Annotated[str | None, arg(metavar="AGENT")] = None,
    moves: Annotated[str | None, arg(metavar="MOVES")] = None,
    position: Annotated[str | None, arg(metavar="POSITION")] = None,
    file: Path | None = None,
    seed: int = 0,
    heat_map: Path | None = None,
    json: bool = False,
) -> None:
    """The best move, and the value for the mover.

    Args:
        agent: By default perfect play where that is quick, and otherwise a short search.
        file: A position or a list of moves on each line, as in .obf files.
        heat_map: Curling: draw what each shot is worth to this .png, .svg or .pdf file.
    """
    for verdict in arena.analyse(game, agent, moves=moves, position=position, file=file, seed=seed, heat_map=heat_map):
        _print(verdict, json, tables.show_verdict)


def exam(game: str, agent: str, /, *, positions: int = 1000, seed: int = 0, json: bool = False) -> None:
    """How often an agent throws away a win or a draw, and whether it can be beaten."""
    _print(arena.exam(game, agent, positions=positions, seed=seed), json, tables.show_exam)


def replay(
    files: tuple[Path, ...],
    /,
    *,
    game: Annotated[str, arg(metavar="GAME")] = "reversi",
    gif: Path | None = None,
    number: int = 1,
    json: bool = False,
) -> None:
    """Check records against the rules and print their results, or draw one game.

    Args:
        files: Our own .jsonl, Reversi transcripts, .pgn, WTHOR .wtb, Gomocup .psq, or Digital Curling .dcl and .dcl2.
        game: That of bare lists of moves, which do not name theirs.
        gif: Draw one game to this file.
        number: Which game to draw, counting from 1 through all the files.
    """
    if not files:
        raise InputError("name at least one file of games")
    if gif:
        check_writable(gif)
    replays = (each for file in files for each in arena.replay(file, game))
    if gif:
        chosen = [each for count, each in enumerate(islice(replays, max(number, 0)), 1) if count == number]
        if not chosen:
            raise InputError(f"there is no game number {number}")
        chosen[0].save_gif(gif)
    for each in chosen if gif else replays:
        _print(each, json, tables.show_replay)


def play(
    runs: tuple[Path, ...] = (),
    /,
    *,
    host: Annotated[str, arg(metavar="ADDRESS")] = "127.0.0.1",
    port: int = 8150,
    no_browser: bool = False,
) -> None:
    """Play and study the games in a browser.

    Args:
        runs: Run folders to offer as opponents.
        host: Anyone who can reach this address can use the page.
        port: 0 is any free one.
    """
    web.play(runs, host=host, port=port, browser=not no_browser)


def engine(
    game: str,
    agent: str,
    /,
    *,
    seed: int | None = None,
    connect: Annotated[str | None, arg(metavar="HOST:PORT")] = None,
) -> None:
    """Serve an agent on standard input and output: GTP for Reversi, the Gomocup protocol, or DCP for curling.

    Args:
        connect: Curling: play on the Digital Curling 3 server at this HOST:PORT instead.
    """
    arena.serve(game, agent, seed=seed, connect=connect)


def export(game: str, agent: str, file: Path, /) -> None:
    """Write a trained agent's network as ONNX."""
    print(f"Wrote {file}: {agents.export(game, agent, file)}")


COMMANDS: dict[str, Callable[..., None]] = {
    "list": list_games,
    "train": train,
    "match": match,
    "tournament": tournament,
    "analyse": analyse,
    "exam": exam,
    "replay": replay,
    "play": play,
    "engine": engine,
    "export": export,
}


def _print(result: Any, as_json: bool, show: Callable[[Any], None]) -> None:
    if as_json:
        print(dumps(result.summary() if hasattr(result, "summary") else result, default=vars), flush=True)
    else:
        show(result)


@contextlib.contextmanager
def _printing_if_unsaved(as_json: bool, show: Callable[[Any], None]) -> Iterator[None]:
    try:
        yield
    except UnsavedResultError as error:
        _print(error.result, as_json, show)
        raise


def main(arguments: Sequence[str] | None = None) -> None:
    with command_line(arguments) as words:
        name, *rest = words or ["--help"]
        if name in ("-h", "--help"):
            print("usage: bonspiel COMMAND ...   (bonspiel COMMAND --help tells more)\n")
            for title, function in COMMANDS.items():
                print(f"  {title:12}{str(function.__doc__).splitlines()[0]}")
        elif name not in COMMANDS:
            raise unknown("command", name, COMMANDS)
        elif name == "train":
            train(rest)
        else:
            if "--position" in rest[:-1]:  # a position often starts with dashes, like a flag
                at = rest.index("--position")
                rest[at : at + 2] = [f"--position={rest[at + 1]}"]
            style = tyro.conf.FlagCreatePairsOff, tyro.conf.PositionalMetavarFromFieldName
            tyro.cli(COMMANDS[name], args=rest, prog=f"bonspiel {name}", config=style)
