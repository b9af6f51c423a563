"""How good a set of networks is, and a record of all that a search has scored."""

from time import process_time

import numpy as np
from moocore import hypervolume

CELLS = 50  # Along each behaviour.


def quality(problem, measures):
    """The hypervolume or the QD score, as a share of the most that could be."""
    if problem.objectives:
        points = np.stack([measures[name] / most for name, most in problem.objectives.items()], 1)
        return float(hypervolume(points, ref=np.ones(points.shape[1])))
    best = np.zeros((CELLS,) * len(problem.behaviour))
    cells = [
        ((measures[name] - low) / (high - low) * CELLS).clip(0, CELLS - 1).astype(int)
        for name, (low, high) in problem.behaviour.items()
    ]
    np.maximum.at(best, tuple(cells), measures["score"])
    return float(best.mean())


class Log:
    """Stands in for a problem's function."""

    def __init__(self, problem):
        self.problem, self.batches, self.count = problem, [], 0
        self._began, self._scoring = process_time(), 0.0

    def __call__(self, nets):
        began = process_time()
        self.batches.append(self.problem.measure(nets))
        self.count += len(nets)
        self._scoring += process_time() - began
        return self.batches[-1]

    def result(self, budget):
        """The quality of all that was scored, after each twentieth of the budget."""
        own = (process_time() - self._began - self._scoring) / self.count
        columns = {key: np.hstack([one[key] for one in self.batches]) for key in self.batches[0]}
        curve = [
            quality(self.problem, {key: each[:count] for key, each in columns.items()})
            for count in range(budget // 20, budget + 1, budget // 20)
        ]
        return {"curve": curve, "own": own}
