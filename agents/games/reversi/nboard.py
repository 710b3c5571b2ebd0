"""A Reversi engine that speaks version 2 of NBoard's protocol."""

from typing import Annotated, NamedTuple

from bonspiel.agents.external.engine import EngineAgent, EngineProcess, Seconds
from bonspiel.agents.games.reversi.gtp import answered_move
from bonspiel.envs.core import Batch, Range, Trail
from bonspiel.envs.reversi.ggf import format_ggf, move_in, move_text
from bonspiel.envs.reversi.rules import PLACEMENTS, Reversi


class _Memory(NamedTuple):
    pings: int
    start: bytes
    moves: list[int]
    """Those that the engine has been told."""


class NBoardEngine(EngineAgent):
    """It is sent a game with a clock that leaves it `depth` as its only limit."""

    game: Reversi
    game_class = Reversi
    reads_trail = True

    def __init__(
        self, game: Reversi, *, depth: Annotated[int, Range(1, 60)] = 6, command: str, timeout: Seconds = 60.0
    ) -> None:
        super().__init__(game, command=command, timeout=timeout)
        self.depth = depth

    def ask(self, process: EngineProcess, games: Batch, row: int) -> int:
        if not games.states[row, PLACEMENTS]:
            return self.game.pass_action()
        trail = games.trails[row] if games.trails else Trail(games.states[row])
        known = process.memory
        process.memory = _Memory(known.pings + 1 if known else 1, trail.start.tobytes(), list(trail.moves))
        with process.setting_up():
            if known is None:
                process.send(["nboard 2", f"set depth {self.depth}"])
            process.send([*self._news(known, trail), f"ping {process.memory.pings}"])
            while process.receive().split() != ["pong", str(process.memory.pings)]:
                pass
        process.send(["go"])
        while not (answer := process.receive()).startswith("==="):
            pass
        return answered_move(self.game, move_in(answer.removeprefix("===")))

    def _news(self, known: _Memory | None, trail: Trail) -> list[str]:
        """An engine clears its table for a new game, so it is sent only the new moves of one that it knows."""
        if known and known.start == trail.start.tobytes() and trail.moves[: len(known.moves)] == known.moves:
            return [f"move {move_text(self.game, action)}" for action in trail.moves[len(known.moves) :]]
        tags = dict(PB="Black", PW="White", RE="?", TI="999:00")
        return [f"set game {format_ggf(self.game, trail.start, trail.moves, tags)}"]
