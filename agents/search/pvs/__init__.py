"""Principal-variation search, for any game that has a `PvsEvaluator`. At full depth it is the solver."""
