"""An algorithm of your own: differential evolution (Storn and Price, 1997), as rand/1/bin.

    skerry run xor --algorithm examples/differential_evolution.py:DifferentialEvolution
    python examples/differential_evolution.py

skerry scores the rows on any workers, and saves the attributes in its checkpoints.
"""

import numpy as np

import skerry


class DifferentialEvolution:
    hidden = 4  # Neurons in the network whose weights it searches.

    def __init__(self, size, population):
        self.members = np.zeros((max(population, 20), size))
        self.fitness = None

    def ask(self, rng):
        """A row of weights for each network to score."""
        count, size = self.members.shape
        if self.fitness is None:
            return rng.normal(size=(count, size))
        a, b, c = (self.members[rng.permutation(count)] for _ in range(3))
        mutants = a + rng.uniform(0.4, 0.9, (count, 1)) * (b - c)
        return np.where(rng.random((count, size)) < 0.9, mutants, self.members)

    def tell(self, rows, fitness):
        """Greater fitness is better, and a failure is -inf."""
        if self.fitness is None:
            self.fitness = np.full(len(rows), -np.inf)
        better = fitness >= self.fitness
        self.members[better], self.fitness[better] = rows[better], fitness[better]


if __name__ == "__main__":
    result = skerry.evolve("xor", algorithm=DifferentialEvolution, seed=1, evaluations=50_000)
    print(f"Solved: {result.solved}, after {result.evaluations:,} evaluations.")
