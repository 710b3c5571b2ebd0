"""Any Gomoku agent as a Gomocup engine. The manager sets the board size and the rule."""

import itertools
from collections.abc import Iterable, Iterator
from importlib.metadata import version

from bonspiel.agents import AgentSpec, make_agent
from bonspiel.agents.games.gomoku.gomocup import format_point, parse_point
from bonspiel.envs.core import EMPTY, LAST_MOVE, SIDES, Batch, InputError, make_game, parse_start
from bonspiel.envs.gomoku.rules import Gomoku


class GomocupServer:
    def __init__(self, game: Gomoku, agent: AgentSpec, seed: int | None) -> None:
        self.spec, self.seed = agent, seed
        self.rule = str(int(game.exact))
        self.own: dict[int, bool] = {}
        """For each stone, in the order played, whether it is the engine's."""
        self._set_up(game)

    def _set_up(self, game: Gomoku) -> None:
        self.agent = make_agent(self.spec, game)
        self.game, self.games = game, Batch(game)
        self.games.seed(self.seed)

    def _change(self, **options: object) -> None:
        game, before = make_game(self.game, **options), self.agent
        assert isinstance(game, Gomoku)
        if game != self.game:
            self._set_up(game)
            if before is not self.agent:
                before.close()

    def answers(self, lines: Iterable[str]) -> Iterator[str]:
        pending = (line.strip() for line in lines if line.strip())
        try:
            for line in pending:
                command, _, rest = line.partition(" ")
                if command.upper() == "END":
                    return
                try:
                    answer = self._run(command.upper(), rest.strip(), pending)
                except InputError as error:
                    answer = f"ERROR {error}"
                if answer:
                    yield answer + "\n"
        finally:
            self.agent.close()

    def _run(self, command: str, rest: str, pending: Iterator[str]) -> str | None:
        match command:
            case "START" | "RESTART":
                self._change(size=rest if command == "START" else self.game.size)
                self.own = {}
                return "OK"
            case "RECTSTART":
                raise InputError("only square boards are supported")
            case "BEGIN":
                return self._reply({})
            case "TURN":
                return self._reply(self._with_stone(self.own, rest, False))
            case "BOARD":
                return self._reply(self._read_board(pending))
            case "TAKEBACK":
                if self.own.pop(self._cell(rest), None) is None:
                    raise InputError(f"there is no stone on {rest}")
                return "OK"
            case "INFO":
                key, _, value = rest.partition(" ")
                self.rule = value.strip() if key.lower() == "rule" else self.rule
                return None
            case "ABOUT":
                return f'name="Bonspiel", version="{version("bonspiel")}"'
        return f"UNKNOWN {command:.40}"

    def _read_board(self, pending: Iterator[str]) -> dict[int, bool]:
        lines = itertools.takewhile(lambda line: line.upper() != "DONE", pending)
        listed = list(itertools.islice(lines, self.game.size**2 + 1))  # one too many is sure to be refused
        for _ in lines:
            pass
        own: dict[int, bool] = {}
        for line in listed:
            point, _, who = line.rpartition(",")
            if who.strip() not in ("1", "2"):
                raise InputError(f"a stone is x,y,1 or x,y,2, not {line:.40}")
            own = self._with_stone(own, point, who.strip() == "1")
        return own

    def _cell(self, point: str) -> int:
        if (cell := parse_point(self.game, point)) is None:
            raise InputError(f"{point:.40} is not a point x,y on a board of size {self.game.size}")
        return cell

    def _with_stone(self, own: dict[int, bool], point: str, is_own: bool) -> dict[int, bool]:
        if (cell := self._cell(point)) in own:
            raise InputError(f"there is already a stone on {point}")
        return own | {cell: is_own}

    def _reply(self, own: dict[int, bool]) -> str:
        # INFO has no answer, so a rule that we lack is refused at the next move.
        if self.rule not in ("0", "1"):
            raise InputError(f"rule {self.rule:.40} is not supported; only 0 (five or more) and 1 (exactly five)")
        self._change(exact=self.rule == "1")
        seat = len(own) % 2
        cells = (SIDES[seat ^ (not own[cell])] if cell in own else EMPTY for cell in range(self.game.size**2))
        start = parse_start(self.game, {"position": f"{''.join(cells)} {SIDES[seat]}"})
        start.state[LAST_MOVE] = next(reversed(own), -1)
        self.games.restart(self.games.rows, start)
        actions = self.agent.act(self.games, self.games.rows)
        if not self.games.legal(self.games.rows, actions)[0]:
            raise InputError("the agent found no legal move")
        self.own = own | {int(actions[0]): True}
        return format_point(self.game, int(actions[0]))
