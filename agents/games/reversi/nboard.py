"""A Reversi engine that speaks version 2 of NBoard's protocol."""

from typing import Annotated

from bonspiel.agents.external.engine import EngineAgent, EngineProcess, Seconds
from bonspiel.agents.games.reversi.gtp import answered_move
from bonspiel.envs.core import Batch, Range, Trail
from bonspiel.envs.reversi.ggf import format_ggf, move_in
from bonspiel.envs.reversi.rules import PLACEMENTS, Reversi


class NBoardEngine(EngineAgent):
    """It is sent the whole game for each move, with a clock that leaves it `depth` as its only limit."""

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
        if process.memory is None:
            process.send(["nboard 2", f"set depth {self.depth}"])
        process.memory = (process.memory or 0) + 1  # the pings so far
        trail = games.trails[row] if games.trails else Trail(games.states[row])
        text = format_ggf(self.game, trail.start, trail.moves, dict(PB="Black", PW="White", RE="?", TI="999:00"))
        with process.setting_up():
            process.send([f"set game {text}", f"ping {process.memory}"])
            while process.receive().split() != ["pong", str(process.memory)]:
                pass
        process.send(["go"])
        while not (answer := process.receive()).startswith("==="):
            pass
        return answered_move(self.game, move_in(answer.removeprefix("===")))
