"""One policy in training. Workers train copies of it on slices, and their moves are combined."""

import math

import numpy as np
from msgspec import Struct, field
from msgspec.structs import astuple

from skerry_common.arrays import Doubles, Flags
from skerry_common.attachments import Learning
from skerry_common.building import credited
from skerry_common.genome.genomes import Genomes, Operator
from skerry_common.genome.weights import Scaling, numbers_of, with_numbers
from skerry_common.kernels.algebra import dot, total
from skerry_common.orders import SLICE, Learn, RewardRecipe
from skerry_common.trials import Outcome
from skerry_server.algorithms.progress import Progress

_LONGEST = 8192  # Steps of one episode that a slice has room for.
_COOLING = 100  # Slices after which the rate has halved.
_COLDEST = 0.1
_AVERAGED = 12  # What ships is a running mean over about the last part in this of the training.
_LEAST_VARIANCE = 1e-2  # Of an input, as the task scales it.


class Lineage(Struct):
    genome: Genomes  # For inputs under the `scaling`.
    recipe: RewardRecipe
    scaling: Scaling
    shipped: Doubles  # The numbers of its network for plain inputs.
    moments: Doubles  # Of the plain inputs, over all slices: the mean and the mean square.
    state: Learning | None = None
    velocity: Doubles = field(default_factory=lambda: np.zeros(0))
    slices: int = 0
    idle: float = 0.0  # Slices since it last gained.
    progress: Progress = field(default_factory=Progress)

    def network(self) -> Genomes:
        return with_numbers(self.genome, self.shipped)

    def order(self, horizon: int, copies: int) -> Learn:
        """Copies play equally long, so that none keeps the others waiting."""
        longest = min(horizon, _LONGEST)
        steps, most, recipe = SLICE, SLICE + longest, self.recipe
        if copies > 1:
            steps = most = max(longest, SLICE // 2)
            # With more steps to average over, it can lean less on the critic, which lags.
            plenty = math.sqrt(max(1, copies * steps / SLICE))
            recipe = recipe._replace(trace=1 - (1 - recipe.trace) / plenty)
        heat = max(_COLDEST, 1 / (1 + self.slices / _COOLING))
        return Learn(steps, most, recipe, self.scaling, self.state, heat)

    def learn(self, outcome: Outcome, scaled: Flags) -> None:
        """Only the inputs that are marked in `scaled` are standardised."""
        copies = self._sound(outcome)
        if not copies:
            return
        moved = np.array([numbers_of(genome) for genome, _ in copies])
        state = Learning(
            *(
                _mean(np.array(each))
                for each in zip(*(astuple(one) for _, one in copies), strict=True)
            )
        )
        numbers = _mean(moved)
        if len(copies) > 1 and not self.recipe.random:
            # The less the copies agree, the more their mean lags, and the more momentum it bears.
            moves = moved - numbers_of(self.genome)
            move, usual = _mean(moves), float(_mean(total(moves * moves)))
            agreement = dot(move, move) / usual if usual else 1.0
            shortness = min(1, outcome.steps / len(outcome) / SLICE)
            numbers = numbers + self._pace(move, 1 - math.sqrt(agreement * shortness))
        plain = self.scaling.folded(self.genome, numbers)
        self.state, self.slices = state, self.slices + 1
        self.shipped = self.shipped + (plain - self.shipped) * min(1, _AVERAGED / self.slices)
        self._rescale(state.moments, scaled)
        if self.slices == 1:  # The scaling has jumped. From here on it only drifts.
            numbers = self.scaling.unfolded(self.genome, plain)
        self.genome = credited(with_numbers(self.genome, numbers), Operator.TRAIN)

    def _pace(self, move: Doubles, momentum: float) -> Doubles:
        """What Nesterov's momentum adds to the move, as in DiLoCo (Douillard et al., 2023).

        Merely lengthening the move overshoots wherever the copies agree. The critic gets none,
        since its targets move with it, and nor does the spread, or exploring would end too soon.
        """
        # It starts again once it has overshot (O'Donoghue and Candes, 2015).
        goes_on = len(self.velocity) == len(move) and dot(self.velocity, move) > 0
        self.velocity = move + momentum * self.velocity if goes_on else move
        return momentum * self.velocity

    def _sound(self, outcome: Outcome) -> list[tuple[Genomes, Learning]]:
        copies = []
        for k, state in outcome.attachments.items():
            if outcome.genomes and isinstance(state, Learning):
                genome = outcome.genomes.part(k, k + 1)
                if (len(genome.links), len(genome.neurons)) == (
                    len(self.genome.links),
                    len(self.genome.neurons),
                ):
                    copies.append((genome, state))
        shapes = [[array.shape for array in astuple(state)] for _, state in copies]
        return [copy for copy, shape in zip(copies, shapes, strict=True) if shape == shapes[0]]

    def _rescale(self, moments: Doubles, scaled: Flags) -> None:
        center, scale = self.scaling.center, self.scaling.scale
        mean = center + moments[0] / scale
        square = (moments[1] - np.square(moments[0])) / np.square(scale) + np.square(mean)
        self.moments = self.moments + (np.array([mean, square]) - self.moments) / self.slices
        variance = np.maximum(self.moments[1] - np.square(self.moments[0]), _LEAST_VARIANCE)
        self.scaling = Scaling(self.moments[0] * scaled, np.where(scaled, 1 / np.sqrt(variance), 1))


def begun(genome: Genomes, recipe: RewardRecipe) -> Lineage:
    """From a genome for plain inputs."""
    plain = Scaling(np.zeros(genome.inputs), np.ones(genome.inputs))
    return Lineage(genome, recipe, plain, numbers_of(genome), np.zeros((2, genome.inputs)))


def _mean(rows: Doubles) -> Doubles:
    return rows[0] if len(rows) == 1 else total(np.moveaxis(rows, 0, -1)) / len(rows)
