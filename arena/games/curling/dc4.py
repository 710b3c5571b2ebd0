"""The messages of the Digital Curling 4 server. `team0` is player 0."""

import math
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from bonspiel.envs.core import InputError
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.positions import numbered_stones
from bonspiel.envs.curling.sheet import FCV1

Team = Literal["team0", "team1"]
TEAMS: tuple[Team, Team] = ("team0", "team1")
SET_UPS = {
    "house": "center_house",
    "guard": "center_guard",
    "power play left": "pp_left",
    "power play right": "pp_right",
}
"""The server's name for each placement of doubles."""
_NO_TICK_RULE = 1
_Finite = Annotated[float, Field(allow_inf_nan=False)]


class _Simulator(BaseModel):
    simulator_name: str


class _Pattern(BaseModel):
    positioned_stones_pattern: int


class Match(BaseModel):
    first_team_name: str | None
    second_team_name: str | None
    standard_end_count: int
    applied_rule: Literal[0, 1, 2]
    game_mode: Literal["standard", "mixed_doubles"]
    simulator: _Simulator
    mixed_doubles_settings: _Pattern | None = None

    def spec(self) -> str:
        if self.simulator.simulator_name != "fcv1":
            raise InputError(f"the match is on the simulator {self.simulator.simulator_name!r:.40}, and not on fcv1")
        spec = f"curling:physics=fcv1,ends={self.standard_end_count}"
        if self.game_mode == "standard":
            return f"{spec},no_tick={self.applied_rule == _NO_TICK_RULE}"
        spot = self.mixed_doubles_settings.positioned_stones_pattern if self.mixed_doubles_settings else 0
        return f"{spec},doubles=true,guard_spot={spot}"

    def team_called(self, name: str) -> Team | None:
        return dict(zip((self.first_team_name, self.second_team_name), TEAMS, strict=True)).get(name)


class _Point(BaseModel):
    x: _Finite
    y: _Finite


class _Stones(BaseModel):
    team0: list[_Point]
    team1: list[_Point]


class _Sheet(BaseModel):
    data: _Stones


class _Scores(BaseModel):
    team0: list[int]
    team1: list[int]


class _PowerPlayEnds(BaseModel):
    team0: int | None
    team1: int | None


class _Doubles(BaseModel):
    end_setup_team: Team
    power_play_end: _PowerPlayEnds


class State(BaseModel):
    winner_team: Team | None
    end_number: int
    total_shot_number: int | None
    next_shot_team: Team | None
    first_team_remaining_time: _Finite
    second_team_remaining_time: _Finite
    first_team_extra_end_remaining_time: _Finite
    second_team_extra_end_remaining_time: _Finite
    mixed_doubles_settings: _Doubles | None = None
    last_move: dict[str, Any] | None
    stone_coordinate: _Sheet
    score: _Scores

    def mover(self) -> Team | None:
        """The state after an end's last stone has none. In doubles only its last move tells it from a new end."""
        if self.next_shot_team is None and self.last_move is None and self.mixed_doubles_settings:
            return self.mixed_doubles_settings.end_setup_team
        return self.next_shot_team

    def is_placing(self) -> bool:
        return self.total_shot_number is None

    def turn(self) -> tuple[int, int]:
        """It rises with each move."""
        return self.end_number, -1 if self.total_shot_number is None else self.total_shot_number

    def points(self) -> list[int]:
        return [sum(self.score.team0), sum(self.score.team1)]

    def seconds_left(self, game: Curling, team: Team) -> float:
        clocks = self.first_team_remaining_time, self.second_team_remaining_time
        if self.end_number >= game.ends:
            clocks = self.first_team_extra_end_remaining_time, self.second_team_extra_end_remaining_time
        return clocks[TEAMS.index(team)]

    def position(self, game: Curling, mover: Team) -> dict[str, Any]:
        shot = game.first_throw() + self.turn()[1]
        hammer = (TEAMS.index(mover) + shot + 1) % 2
        teams = self.stone_coordinate.data.team0, self.stone_coordinate.data.team1
        # A stone that is out of play is at (0, 0).
        in_play = [[(stone.x, stone.y) for stone in team if stone.x or stone.y] for team in teams]
        stones = numbered_stones(game, in_play, hammer)
        position = {"stones": stones, "shot": shot, "end": self.end_number, "score": self.points(), "hammer": hammer}
        if doubles := self.mixed_doubles_settings:
            position["power_plays"] = [doubles.power_play_end.team0 is None, doubles.power_play_end.team1 is None]
            position["took_guard"] = doubles.end_setup_team != TEAMS[hammer]
        return position


def shot_of(vx: float, vy: float, spin: int) -> dict[str, float]:
    """The server counts a clockwise turn as positive, which is our spin -1."""
    return {
        "translational_velocity": math.hypot(vx, vy),
        "angular_velocity": -spin * FCV1.launch_spin,
        "shot_angle": math.atan2(vy, vx),
    }
