"""Gomoku's records and protocol."""

import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from bonspiel.agents import AgentSpec
from bonspiel.arena import ArenaProfile
from bonspiel.arena.games.gomoku.gomocup import GomocupServer
from bonspiel.arena.games.gomoku.psq import read_psq, read_rec
from bonspiel.arena.games.gomoku.rule_names import NUMBERS_IN_WORDS, name_of_rule, rule_named, rule_numbered
from bonspiel.envs.core import EMPTY, Array, Game, InputError, game_spec, make_game
from bonspiel.envs.gomoku.rules import Gomoku

_SGF_SIZE = 15
"""The size of the board where neither the file nor the user gives one."""


class GomokuArena(ArenaProfile):
    sgf_number = 4

    def __init__(self, game: Gomoku) -> None:
        super().__init__(game)
        psq = partial(read_psq, given=game)
        self.readers = {".psq": psq, "Piskvorky": psq, ".rec": partial(read_rec, given=game)}

    def balanced_openings(self) -> Path:
        """Longer lines and long games are too rare to upset the balance."""
        return ArenaProfile(self.game._replace(exact=False, max_plies=0)).balanced_openings()

    def game_of_sgf(self, size: str, rules: str, is_given: bool) -> Game:
        """A line of another length than five is noted as in `freestyle 4 in a row`."""
        options = {"size": size or (self.game.size if is_given else _SGF_SIZE)}
        rule = rule_numbered(rules) or rule_named(rules)
        if rule:
            connect = rules.split()[-4] if rules.endswith(" in a row") else 5
            options |= rule | {"connect": connect}
        elif rules.isdecimal():
            raise InputError(f"its rule {rules:.40} is none of Gomocup's {NUMBERS_IN_WORDS}")
        elif rules and not is_given:
            raise InputError(f"its rule {rules!r:.40} is not freestyle, standard, renju or caro; say which with --game")
        elif rules:
            warnings.warn(f"the rule {rules!r:.40} is unknown, and is read as {self.sgf_rules()}", stacklevel=2)
        return make_game(self.game, **options)

    def sgf_rules(self) -> str:
        if self.game.swap2:
            raise InputError("SGF has no moves for the opening of swap2, so write these games as .jsonl")
        rule = name_of_rule(self.game)
        return rule if self.game.connect == 5 else f"{rule} {self.game.connect} in a row"

    def is_foul(self, state: Array, action: int) -> bool:
        """An empty cell can only be illegal by being forbidden."""
        return self.game.cells(state)[action : action + 1] == EMPTY

    def answers(self, agent: AgentSpec, seed: int | None, commands: Iterable[str]) -> Iterator[str]:
        if self.game.connect != 5:
            raise InputError(f"{game_spec(self.game)} has no tournament protocol; Gomocup's is for five in a row")
        return GomocupServer(self.game._replace(swap2=False), agent, seed).answers(commands)
