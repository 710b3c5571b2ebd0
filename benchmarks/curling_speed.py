"""`simulate` on the reference shots, on one core, beside plain pymunk at 1 ms steps; and how true each is."""

import json
import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pymunk
from timing import rates, show_machine, show_ratio

from bonspiel.envs.curling import score, simulate
from bonspiel.envs.curling.ice import ice_step
from bonspiel.envs.curling.sheet import PHYSICS, RADIUS, STEP, from_official, room_to_edge

DATA = Path(__file__).parent.parent / "tests" / "data"


def as_array(points: list[Any]) -> np.ndarray:
    return np.array([point or (np.nan, np.nan) for point in points], float)


def plain_pymunk(stones: np.ndarray, shot: int, vx: float, vy: float, spin: int, physics: str) -> None:
    """The obvious way: every stone in one space, with the ice applied from Python at each step."""
    ice, space, bodies = PHYSICS[physics], pymunk.Space(), []
    for x, y in [*from_official(ice, stones[~np.isnan(stones[:, 0])]), (0, -ice.release)]:
        body = pymunk.Body(1, pymunk.moment_for_circle(1, 0, RADIUS))
        body.position, shape = (x, y), pymunk.Circle(body, RADIUS)
        shape.elasticity, shape.friction = 1, math.sqrt(ice.stone_friction)
        space.add(body, shape)
        bodies.append(body)
    bodies[-1].velocity, bodies[-1].angular_velocity = (vx * ice.forward, vy * ice.forward), spin * ice.launch_spin
    while moving := [body for body in bodies if body.velocity != (0, 0)]:
        for body in moving:
            velocity, body.angular_velocity = ice_step(ice, complex(*body.velocity), body.angular_velocity, STEP)
            body.velocity = velocity.real, velocity.imag
            if room_to_edge(ice, *body.position) <= 0:
                space.remove(body, *body.shapes)
                bodies.remove(body)
        space.step(STEP)


def play_all(function: Any, shots: list[tuple[Any, ...]]) -> int:
    for shot in shots:
        function(*shot)
    return len(shots)


def show_accuracy(rows: list[dict[str, Any]], results: list[np.ndarray], physics: str, engine: str) -> None:
    errors, fouls, scores = [], [], []
    for row, ours in zip(rows, results, strict=True):
        theirs = as_array(row["after"])
        same_stones = (np.isnan(ours) == np.isnan(theirs)).all()
        errors.append(100 * np.nan_to_num(np.linalg.norm(ours - theirs, axis=1)).max() if same_stones else np.inf)
        if "foul" in row:
            fouls.append(np.array_equal(ours, as_array(row["before"]), equal_nan=True) == row["foul"])
        if "score_first_team" in row:
            scores.append(score(ours, physics) == row["score_first_team"])
    median, high = np.percentile(errors, [50, 95], method="higher")
    print(
        f"{physics}, {engine}: worst stone off by {median:.3f} cm (median) and {high:.2f} cm (95th percentile); "
        f"guard calls {sum(fouls)}/{len(fouls)}, scores {sum(scores)}/{len(scores)}"
    )


def main() -> None:
    show_machine()
    for physics in PHYSICS:
        rows = [json.loads(line) for line in (DATA / f"shots_{physics}.jsonl").read_text().splitlines()]
        shots = [(as_array(row["before"]), row["shot"], row["vx"], row["vy"], row["spin"], physics) for row in rows]
        engines = {engine: partial(simulate, engine=engine) for engine in ("pymunk", "compiled")}
        found = rates({engine: partial(play_all, function, shots * 10) for engine, function in engines.items()})
        (plain,) = rates({"plain": partial(play_all, plain_pymunk, shots[::10])}, rounds=1).values()
        for engine, function in engines.items():
            show_ratio(f"Shots, {physics}, {engine}", found[engine], "plain pymunk at 1 ms", plain)
            show_accuracy(rows, [function(*shot) for shot in shots], physics, engine)


if __name__ == "__main__":
    main()
