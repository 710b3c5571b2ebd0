"""Curling as text, for a player that reads: the rules, the stones, and how to call a shot."""

import math

from bonspiel.envs.core import ENDING, MOVER, Array, result_in_words
from bonspiel.envs.curling import doubles
from bonspiel.envs.curling.calls import WEIGHTS, words_for_place
from bonspiel.envs.curling.entries import END, SCORES, SHOT, first_thrower, sheet_of
from bonspiel.envs.curling.rules import CurlingRules
from bonspiel.envs.curling.sheet import RADIUS, STONES

_DOUBLES = (
    "This is mixed doubles. Before each end, one team places a stone for each side. Each team then throws five stones. "
    "The team that was scored on places next."
)
_FOURS = "Each team throws eight stones in an end, and the team that scores throws first in the next."
_NO_EARLY_TAKE_OUT = "The first three throws of an end may not put any stone out of play."
_GUARD_RULE = (
    "None of the first {} stones of an end may remove an opposing guard, which is a stone in front of the house."
)
_NO_TICK = "Nor may the first five move an opposing guard off the centre line."
_CALLING = (
    "Call a shot by its turn, its purpose and its place. The turn is in-turn, which curls to the right, or out-turn. "
    "A draw or a guard stops at the place, and a tap, a take-out or a peel runs through it. You may add a weight: "
    f"{', '.join(WEIGHTS)}. The forms are:\n"
    "in-turn draw, 30 cm left and 50 cm short of the tee\n"
    "out-turn take-out, 1.20 m right and 10 cm back of the tee, control weight"
)
_PLACING = (
    "Place the stones. With guard, your stone lies in front of the house and you throw first. With house, yours lies "
    "behind the tee and you throw last. A power play, once a game, is house with both stones moved to one side."
)


def describe_rules(game: CurlingRules) -> str:
    ice = game.ice()
    tie = "A tied game goes to extra ends." if game.plays_extra_ends() else "A tied game is a draw."
    sentences = [
        f"The game is curling, between Red and Yellow, and its number of ends is {game.ends}.",
        f"The teams take turns to slide a stone of radius {RADIUS} m towards the tee.",
        f"The tee is the centre of the house, a circle of radius {ice.house} m.",
        "After an end, the team that is nearest the tee scores a point for each of its stones that touches the house "
        "and is nearer than all of the other team's.",
        f"The team with more points wins. {tie}",
        f"A stone is removed if it passes the back of the house, or stops {ice.hog_line} m or more short of the tee.",
        _DOUBLES if game.doubles else _FOURS,
        guard_rule_in_words(game),
    ]
    if game.noise:
        sentences.append("No throw is exact.")
    return " ".join(sentences)


def guard_rule_in_words(game: CurlingRules) -> str:
    if game.doubles:
        return _NO_EARLY_TAKE_OUT
    rule = _GUARD_RULE.format(game.ice().guarded_stones)
    return f"{rule} {_NO_TICK}" if game.no_tick else rule


def score_in_words(game: CurlingRules, state: Array) -> str:
    return ", ".join(f"{name} {int(state[SCORES + side])}" for side, name in enumerate(game.side_names))


def describe_position(game: CurlingRules, state: Array) -> str:
    names = game.side_names
    score = score_in_words(game, state)
    if state[ENDING]:
        return f"The score is {score}. {result_in_words(state, names)}."
    lines = [f"This is end {int(state[END]) + 1}, and the score is {score}."]
    if game.is_placing(state):
        return f"{lines[0]}\n{names[int(state[MOVER])]} is to place the stones."
    hammer = 1 - first_thrower(state)
    lines.append(f"Stones still to throw in this end: {STONES - int(state[SHOT])}. {names[hammer]} has the last one.")
    stones = [
        f"{names[(stone + first_thrower(state)) % 2]}: {words_for_place(x, y)}"
        for stone, (x, y) in enumerate(sheet_of(state).tolist())
        if not math.isnan(x)
    ]
    lines += ["The stones in play, as the thrower sees them:", *stones] if stones else ["No stone is in play."]
    return "\n".join(lines)


def describe_legal_moves(game: CurlingRules, state: Array) -> str:
    if not game.is_placing(state):
        return _CALLING
    names = [doubles.placement_of(state, action, game.ends) for action in doubles.open_placements(state, game.ends)]
    return f"{_PLACING}\nLegal moves: {', '.join(names)}"
