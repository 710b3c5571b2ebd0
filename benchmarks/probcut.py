"""Fit ProbCut's deviation in Reversi to the shipped evaluator, or to the run that is named.

It searches positions from the expert's own games to many depths, and prints the numbers for `probcut_deviation`.
"""

import sys

import numpy as np
from scipy.optimize import minimize

from bonspiel.agents import Limits, make_agent
from bonspiel.agents.games.reversi.endgame import empty_cells
from bonspiel.agents.networks.tuples import TupleModel
from bonspiel.agents.search.pvs.node import probcut_depth
from bonspiel.agents.trained import stored_weights
from bonspiel.arena import match
from bonspiel.envs.reversi.rules import PLACEMENTS

GAMES = 60
DEPTHS = range(3, 11)


def main() -> None:
    spec = f"expert:nodes=2000,path={sys.argv[1]}" if sys.argv[1:] else "expert:nodes=2000"
    expert = make_agent(spec, "reversi")
    records = match("reversi", expert, expert, games=2 * GAMES, opening_plies=12).records[::2]
    states = np.concatenate([record.replay().states[10:-14:2] for record in records])
    states = states[states[:, PLACEMENTS] != 0]
    empties = np.array([empty_cells(expert.game, state) for state in states])

    scores = {0: expert.value_scale * TupleModel(stored_weights(expert.game, spec)).values(states)}
    for depth in range(1, DEPTHS.stop):
        limits = Limits(depth=depth)
        scores[depth] = expert.new_search(limits).run(states, limits, in_full=True).values

    # A search that comes within reach of the end goes on to it, and so is not of the depth that was asked.
    rows = []
    for depth in DEPTHS:
        is_midgame = empties > depth + 8
        errors = scores[depth] - scores[probcut_depth(depth)]
        rows.append(np.stack([errors, empties, np.full(len(errors), depth - probcut_depth(depth))])[:, is_midgame])
    errors, empties, gaps = np.hstack(rows)

    def misfit(numbers: list[float]) -> float:
        """The negative log-likelihood of normal errors."""
        base, by_empties, by_gap = numbers
        deviations = abs((base - by_empties * empties) * (1 + by_gap * gaps))
        return float(np.mean(np.log(deviations) + (errors / deviations) ** 2 / 2))

    base, by_empties, by_gap = minimize(misfit, [4, 0, 0], method="Nelder-Mead").x
    print(f"({base:.2f} - {by_empties:.4f} * empties) * (1 + {by_gap:.3f} * gap), from {len(errors):,} pairs of scores")


if __name__ == "__main__":
    main()
