"""The routes. The server keeps no game: each request carries its record, and is checked against the rules."""

import inspect
import json
import mimetypes
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Body, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field, ValidationError

from bonspiel.arena import Record, Replay, Source
from bonspiel.arena.records.files import games_named_in, replays_in, summary_of
from bonspiel.envs.core import GAMES, Batch, BoardGame, Choice, Game, InputError, Option, game_name, game_spec, unknown
from bonspiel.envs.core.header import ENDING, MOVER, sign_of, winner_of
from bonspiel.envs.core.specs import options_of, shown_options
from bonspiel.envs.kernels import new_streams
from bonspiel.envs.kernels.activity import is_compiling
from bonspiel.web.guard import MAX_BODY_BYTES, refusal
from bonspiel.web.profile import PageProfile
from bonspiel.web.reviews import last_move_review, whole_review
from bonspiel.web.roster import Roster
from bonspiel.web.work import Traffic, while_wanted

MAX_MOVES = 2000
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml"}
"""On Windows, Python takes these from the registry, where a wrong one would make browsers refuse the file."""


class _Json(JSONResponse):
    """In ASCII, since a name from a record may hold half of a surrogate pair, which UTF-8 cannot."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()


class Moment(BaseModel):
    """A game after `ply` of its moves."""

    record: dict[str, Any]
    ply: Annotated[int, Field(ge=0)] = MAX_MOVES

    def replay(self, roster: Roster) -> Replay:
        record = Record.from_json(self.record)
        roster.check_is_on_offer(str(record.game))
        if not isinstance(record.moves, list) or len(record.moves) > MAX_MOVES:
            raise InputError(f"the page shows games that have a list of at most {MAX_MOVES} moves")
        if self.ply < len(record.moves):
            record = replace(record, moves=record.moves[: self.ply], ending=None, result=None)
        return record.shareable().replay()

    def unfinished(self, roster: Roster) -> Batch:
        games = self.replay(roster).games
        if games.over(games.rows)[0]:
            raise InputError("that game is over")
        return games


class Question(Moment):
    agent: str
    in_full: bool = True


class Aim(Moment, extra="allow"):
    """The game's profile reads the other fields."""


def make_app(roster: Roster, host: str = "127.0.0.1", traffic: Traffic | None = None) -> FastAPI:
    """All work on games runs in threads, so a slow search holds up no other."""
    app = FastAPI(openapi_url=None, default_response_class=_Json)
    requests = traffic or Traffic()

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        refused = refusal(request.headers, host)
        with requests.request():
            response = _error(*refused) if refused else await answer(request)
        response.headers.update(_HEADERS)
        return response

    @app.exception_handler(InputError)
    def bad_input(_: Request, error: InputError) -> Response:
        return _error(400, str(error))

    @app.exception_handler(ValidationError)
    @app.exception_handler(RequestValidationError)
    def bad_request(_: Request, error: RequestValidationError) -> Response:
        return _error(400, "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors()[:3]))

    @app.exception_handler(Exception)
    def fault(_: Request, error: Exception) -> Response:
        """Most likely in a user's own agent or game. The server's log has the rest."""
        return _error(500, f"The server failed with {type(error).__name__}. Its terminal has the details.")

    @app.get("/api/compiling")
    async def compiling() -> Any:
        return is_compiling()

    @app.get("/api/games")
    def games() -> Any:
        listed = {name: _describe(game, roster) for name, game in roster.first_games().items()}
        return {"games": listed, "default": GAMES.default, "max_upload_bytes": MAX_BODY_BYTES}

    @app.post("/api/scene")
    def scene(moment: Moment) -> Any:
        replayed = moment.replay(roster)
        roster.on_show = game_name(replayed.game)
        return _scene(roster, replayed)

    @app.post("/api/move")
    async def move(question: Question, request: Request) -> Any:
        return await while_wanted(request, lambda: _move(roster, question))

    @app.post("/api/analysis")
    async def analysis(question: Question, request: Request) -> Any:
        return await while_wanted(request, lambda: _analysis(roster, question))

    @app.post("/api/review")
    async def review(moment: Moment, request: Request) -> Any:
        return await while_wanted(request, lambda: whole_review(moment.replay(roster)))

    @app.post("/api/attempt")
    async def attempt(moment: Moment, request: Request) -> Any:
        return await while_wanted(request, lambda: last_move_review(moment.replay(roster)))

    @app.post("/api/aim")
    def aim(aim: Aim) -> Any:
        games = aim.unfinished(roster)
        return PageProfile.of(games.game).aim(games.states[0], aim.model_extra or {})

    @app.get("/games/{name}.js")
    def script(name: str) -> Response:
        games = roster.first_games()
        if name not in games:
            raise unknown("game", name[:80], games)
        file = PageProfile.of(games[name]).script
        return FileResponse(file) if file else Response(media_type=_MEDIA_TYPES[".js"])

    @app.post("/api/records")
    def records(name: str, game: str | None = None, content: Annotated[bytes, Body()] = b"") -> Any:
        """`name` only tells the format and labels errors. A header names the games that were left out."""
        source = Source(name[-100:], content)
        for spec in {game or "", *games_named_in(source)}:
            roster.check_is_on_offer(spec)
        bad: list[InputError] = []
        replays = replays_in(source, game, bad.append)
        good = [each.record.shareable().to_json() for each in replays]
        if not good:
            raise InputError(summary_of(bad))
        return _Json(good, headers={"Bad-Games": quote(summary_of(bad), errors="replace")} if bad else {})

    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True, follow_symlink=True))
    return app


def _error(status: int, message: str) -> Response:
    return _Json({"error": message}, status)


def _scene(roster: Roster, replayed: Replay) -> dict[str, Any]:
    game = replayed.game
    state = replayed.states[-1]
    profile = PageProfile.of(game)
    position = game.format_position(state)
    facts = {
        "mover": int(state[MOVER]),
        "over": bool(state[ENDING]),
        "winner": winner_of(state),
        "points": profile.points(state),
        "position": position if isinstance(position, str) else json.dumps(position),
        "sides": game.side_names,
        "game": game_name(game),
        "options": shown_options(game),
        "rules": profile.rules_in_words(),
        "record": replayed.record.to_json(),
        "movers": replayed.states[:, MOVER].astype(int).tolist(),
        "opponents": roster.opponents(game),
        "analysts": roster.analysts(game),
    }
    return profile.scene(replayed.games) | profile.history(replayed.states) | facts


def _move(roster: Roster, question: Question) -> dict[str, Any]:
    games = question.unfinished(roster)
    games.choice = new_streams(1)  # an agent may answer a position differently each time, though an analysis does not
    with roster.agent(games.game, question.agent) as agent:
        actions = agent.act(games, games.rows)
    if not games.legal(games.rows, actions)[0]:
        raise InputError(f"{question.agent} found no legal move")
    return {"move": games.game.format_move(actions[0])}


def _analysis(roster: Roster, question: Question) -> dict[str, Any]:
    """`value` is player 0's, from -1 to 1. All else is for the mover."""
    games = question.unfinished(roster)
    games.seed(0)  # as in `analyse`, so that the game's own seed makes no difference
    game = games.game
    state = games.states[0]
    with roster.agent(game, question.agent) as agent:
        found = agent.analyse(games, 0)
        details = PageProfile.of(game).analysis(agent, found, state, question.in_full)
        outlook = agent.outlook(found)
    value = None if outlook is None else outlook * int(sign_of(state[MOVER])) + 0.0
    return {"move": game.format_move(found.best), "value": value} | details


def _describe(game: Game, roster: Roster) -> dict[str, Any]:
    def values(option: Option) -> dict[str, Any]:
        if game in roster.unlisted:
            return {"choices": [getattr(each, option.name) for each in roster.unlisted if type(each) is kind]}
        if isinstance(option.limit, Choice) or option.kind is bool:
            return {"choices": option.limit.names if isinstance(option.limit, Choice) else ("false", "true")}
        return (vars(option.limit) if option.limit else {}) | {"step": 1 if option.kind is int else "any"}

    kind: Any = type(game)
    options = {key: values(option) for key, option in options_of(kind).items()}
    about = inspect.cleandoc(kind.__doc__ or "")
    shape = game.board_shape() if isinstance(game, BoardGame) else None
    first_options = game_spec(game).partition(":")[2]
    return {"version": kind.version, "options": options, "about": about, "first_options": first_options, "shape": shape}
