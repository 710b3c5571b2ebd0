"""The routes. The server keeps no game: each request carries its record, and is checked against the rules."""

import inspect
import mimetypes
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import Body, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from bonspiel.arena import Record, Replay
from bonspiel.arena.record_files import replays_in
from bonspiel.arena.text_files import Source
from bonspiel.envs import MOVER, InputError, game_names
from bonspiel.envs.checking import Choice, Option
from bonspiel.envs.curling import Curling
from bonspiel.envs.games import Games
from bonspiel.envs.registry import game_class, game_name, game_spec, sample_game, shown_options
from bonspiel.envs.specs import options_of
from bonspiel.envs.streams import new_streams
from bonspiel.web import scenes
from bonspiel.web.guard import MAX_BODY_BYTES, refusal
from bonspiel.web.roster import Roster

MAX_MOVES = 2000
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml"}
"""On Windows, Python takes these from the registry, where a wrong one would make browsers refuse the file."""


class Moment(BaseModel):
    """A game after `ply` of its moves."""

    record: dict[str, Any]
    ply: Annotated[int, Field(ge=0)] = MAX_MOVES

    def replay(self) -> Replay:
        record = Record.from_json(self.record)
        if not isinstance(record.moves, list) or len(record.moves) > MAX_MOVES:
            raise InputError(f"the page shows games that have a list of at most {MAX_MOVES} moves")
        if self.ply < len(record.moves):
            record = replace(record, moves=record.moves[: self.ply], ending=None)
        return record.replay()

    def unfinished(self) -> Games:
        games = self.replay().games
        if games.over(games.rows)[0]:
            raise InputError("that game is over")
        games.choice = new_streams(1)
        return games


class Question(Moment):
    agent: str
    in_full: bool = True


class Aim(Moment):
    x: Annotated[float, Field(ge=-3, le=3)]
    y: Annotated[float, Field(ge=-7, le=3)]
    weight: Literal["draw", "tap", "hit", "peel"]
    spin: Literal[-1, 1]


def make_app(roster: Roster, host: str = "127.0.0.1") -> FastAPI:
    """Routes that are not async run in threads, so a slow search holds up no other."""
    app = FastAPI(openapi_url=None)

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        refused = refusal(request.headers, host)
        response = _error(*refused) if refused else await answer(request)
        response.headers.update(_HEADERS)
        return response

    @app.exception_handler(InputError)
    def bad_input(_: Request, error: InputError) -> Response:
        return _error(400, str(error))

    @app.exception_handler(RequestValidationError)
    def bad_request(_: Request, error: RequestValidationError) -> Response:
        return _error(400, "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors()[:3]))

    @app.get("/api/games")
    def games() -> Any:
        listed = {name: _describe(name) for name in game_names()}
        return {"games": listed, "max_upload_bytes": MAX_BODY_BYTES}

    @app.post("/api/scene")
    def scene(moment: Moment) -> Any:
        replayed = moment.replay()
        return scenes.scene_of(replayed.games) | {
            "game": game_name(replayed.game),
            "options": shown_options(replayed.game),
            "record": replayed.record.to_json(),
            "movers": replayed.states[:, MOVER].astype(int).tolist(),
            "opponents": roster.opponents(replayed.game),
            "analysts": roster.analysts(replayed.game),
        }

    @app.post("/api/move")
    def move(question: Question) -> Any:
        games = question.unfinished()
        return {"move": games.game.format_move(roster.agent(games.game, question.agent).act(games, games.rows)[0])}

    @app.post("/api/analysis")
    def analysis(question: Question) -> Any:
        games = question.unfinished()
        return scenes.analysis_of(roster.agent(games.game, question.agent), games, question.in_full)

    @app.post("/api/aim")
    def aim(aim: Aim) -> Any:
        games = aim.unfinished()
        if not isinstance(games.game, Curling):
            raise InputError("only curling is aimed")
        return scenes.aimed(games.game, games.states[0], complex(aim.x, aim.y), aim.weight, aim.spin)

    @app.post("/api/records")
    def records(name: str, game: str = "reversi", content: Annotated[bytes, Body()] = b"") -> Any:
        """`name` only tells the format and labels errors."""
        return JSONResponse([each.record.to_json() for each in replays_in(Source(name[-100:], content), game)])

    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True, follow_symlink=True))
    return app


def _error(status: int, message: str) -> Response:
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status)


def _describe(name: str) -> dict[str, Any]:
    def values(option: Option) -> dict[str, Any]:
        if isinstance(option.limit, Choice) or option.kind is bool:
            return {"choices": option.limit.names if isinstance(option.limit, Choice) else ("false", "true")}
        return (vars(option.limit) if option.limit else {}) | {"step": 1 if option.kind is int else "any"}

    kind: Any = game_class(name)
    options = {key: values(option) for key, option in options_of(kind).items()}
    about, first_options = inspect.cleandoc(kind.__doc__ or ""), game_spec(sample_game(name)).partition(":")[2]
    return {"version": kind.version, "options": options, "about": about, "first_options": first_options}
