"""A Reversi engine that speaks the Go Text Protocol, with row 1 at the top."""

from bonspiel.agents.external.engine import EngineAgent, EngineError, EngineProcess
from bonspiel.envs.core import MOVER, Batch, InputError
from bonspiel.envs.reversi.rules import PLACEMENTS, Reversi

COLOURS = ("black", "white")


class GtpEngine(EngineAgent):
    game: Reversi
    game_class = Reversi
    needs_trail = True

    def ask(self, process: EngineProcess, games: Batch, row: int) -> int:
        state = games.states[row]
        trail = games.trails[row]
        if (trail.start != games.start).any():
            raise InputError("GTP cannot set up a position; give a GTP engine the moves from the usual start")
        if not state[PLACEMENTS]:
            return self.game.pass_action()

        known: list[int] | None = process.memory
        if known is None or trail.moves[: len(known)] != known:
            greeting = [f"boardsize {self.game.size}"] if known is None else []
            with process.setting_up():
                _run(process, [*greeting, "clear_board"])
            known = []
        plies = range(len(known), len(trail.moves))
        commands = [f"play {COLOURS[ply % 2]} {self.game.format_move(trail.moves[ply])}" for ply in plies]
        action = answered_move(self.game, _run(process, [*commands, f"genmove {COLOURS[state[MOVER]]}"]))
        process.memory = [*trail.moves, action]
        return action


def answered_move(game: Reversi, answer: str) -> int:
    try:
        return game.parse_move(answer)
    except InputError:
        raise EngineError(f"it answered {answer!r:.60} when asked for a move") from None


def _run(process: EngineProcess, commands: list[str]) -> str:
    """Send commands together, and return the answer to the last."""
    process.send(commands)
    for command in commands:
        answer = process.receive()
        while not answer.startswith(("=", "?")):
            answer = process.receive()
        # Some engines must be told of a pass. GRhino refuses to be, and passes by itself.
        if answer.startswith("?") and not command.endswith(" pass"):
            raise EngineError(f"it refused {command!r}: {answer:.60}")
    return answer[1:].strip()
