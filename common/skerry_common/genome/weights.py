"""One genome's weights and biases as a vector, and as they are for standardised inputs."""

import numpy as np
from msgspec import Struct

from skerry_common.arrays import Doubles
from skerry_common.genome.genomes import MAX_WEIGHT, Genomes
from skerry_common.kernels.algebra import total


def numbers_of(genome: Genomes) -> Doubles:
    """The links' weights, and then the biases of all neurons but the inputs."""
    parts = genome.links["weight"], genome.neurons["bias"][genome.inputs :]
    return np.concatenate(parts, dtype=np.float64)


def with_numbers(genome: Genomes, numbers: Doubles) -> Genomes:
    """A copy for each row of numbers, or for the one vector. Biases that it lacks stay."""
    rows, links = np.atleast_2d(numbers).clip(-MAX_WEIGHT, MAX_WEIGHT), len(genome.links)
    copies = genome.take(np.zeros(len(rows), np.int64))
    copies.links.reshape(len(rows), links)["weight"] = rows[:, :links]
    if rows.shape[1] > links:
        copies.neurons.reshape(len(rows), -1)["bias"][:, genome.inputs :] = rows[:, links:]
    return copies


class Scaling(Struct, frozen=True):
    """A search works best on (input - center) * scale. A network holds that in its own weights."""

    center: Doubles
    scale: Doubles

    def folded(self, genome: Genomes, numbers: Doubles) -> Doubles:
        """Numbers for the genome's wiring on standardised inputs, as they are for plain ones."""
        return self._changed(genome, numbers, self.scale, -self.center * self.scale)

    def unfolded(self, genome: Genomes, numbers: Doubles) -> Doubles:
        return self._changed(genome, numbers, 1 / self.scale, self.center)

    def _changed(self, genome: Genomes, numbers: Doubles, gain: Doubles, shift: Doubles) -> Doubles:
        fed = np.flatnonzero(genome.links["source"] < genome.inputs)
        source, result = genome.links["source"][fed], numbers.copy()
        if shift.any():
            biases = len(genome.links) + genome.links["target"][fed] - genome.inputs
            np.add.at(result.T, biases, (numbers[..., fed] * shift[source]).T)
        result[..., fed] *= gain[source]
        return result


def scaling_of(rows: Doubles) -> Scaling:
    """A column that never varies stays as it is."""
    center = total(rows.T) / len(rows)
    spread = np.sqrt(total(np.square(rows - center).T) / len(rows))
    varies = spread > 1e-6 * np.abs(center) + 1e-30
    return Scaling(center * varies, 1 / np.where(varies, spread, 1))
