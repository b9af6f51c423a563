"""Probe around one network, model its loss, and have it fitted to the outputs that promise most."""

import math
from itertools import pairwise

import numpy as np

from skerry_common.arrays import Doubles
from skerry_common.attachments import Directions, Steps
from skerry_common.genome.genomes import Genomes, join
from skerry_common.genome.weights import Scaling, numbers_of, with_numbers
from skerry_common.kernels.algebra import dot
from skerry_common.orders import SCORE, FitOutputs, Order
from skerry_common.task import TaskSpec
from skerry_common.trials import Outcome, Trials, alike, scored_genomes
from skerry_server.algorithms.base import Event, Search
from skerry_server.algorithms.shapes import extended
from skerry_server.algorithms.surrogate.model import Model, new_model

_MOST_OUTPUTS = 4096  # Over all steps.
_MOST_LINKS = 4096
_TRUST = 0.3
_PATIENCE = 12  # Broods without a gain, after which it starts again.
_HIDDEN = 4  # To start with.
_FITS = 3  # In a brood: the step, a shorter or longer one, and the step with another structure.


def fixed_steps(traces: list[Steps], spec: TaskSpec) -> Steps | None:
    """What all of them were shown, if that is the same, and not too much to model."""
    for first, second in pairwise(traces if spec.plain else []):
        same = np.array_equal(first.rows, second.rows) and np.array_equal(first.start, second.start)
        if same and first.whole and 0 < len(first.rows) * spec.outputs <= _MOST_OUTPUTS:
            return first
    return None


class Surrogate(Search, kw_only=True):
    steps: Steps
    scaling: Scaling
    model: Model
    genome: Genomes | None = None
    fitness: float = -math.inf
    directions: Doubles | None = None
    trust: float = _TRUST  # The longest step, as a root mean square.
    trials: int = 0
    broods: int = 0
    stale: int = 0

    def ask(self, seed: int) -> Trials:
        model, count = self.model, len(self.model.centre)
        probes = max(self.population or 0, _FITS + 4 + count // 8, self.trials // 16)
        waves = math.ceil(probes / (self.parallel or 1)) * (self.parallel or 1)
        probes = min(waves, model.window) - _FITS
        distance = model.reach if self.spec.noisy else min(model.reach, self.trust)

        def order(targets: Doubles) -> FitOutputs:
            return FitOutputs(self.steps, targets.clip(-1, 1), self.scaling, probes, distance)

        if self.genome is None:
            return alike(
                self._grown(self.spec.bare_genome(), _HIDDEN, seed), seed, order(model.centre)
            )
        step, hidden = self._step(), int(self.genome.hidden_counts[0])
        if self.stale % 4 == 3:
            other = self._grown(self.spec.bare_genome(), hidden, seed)
        else:
            other = self._grown(self.genome, 2 + hidden // 4, seed)
        parts = [self.genome, self.genome, other]
        orders: list[tuple[Order, int]] = [
            (order(model.centre + share * step), 1) for share in (1, (0.3, 4)[self.broods % 2], 1)
        ]
        if self.directions is not None:
            # Of several lengths, which tells the curvature.
            lengths = np.resize([1, 0.5, 1.5], (len(self.directions), 1))
            parts.append(
                with_numbers(self.genome, numbers_of(self.genome) + lengths * self.directions)
            )
            orders.append((SCORE, len(lengths)))
        trials = alike(join(parts), seed)
        trials.orders = orders
        return trials

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        genomes, model = scored_genomes(trials, outcome), self.model
        self.trials, self.broods = self.trials + len(trials), self.broods + 1
        scored = np.flatnonzero(~np.isnan(outcome.fitness))
        outputs = np.array([self.steps.outputs(genomes.part(k, k + 1)) for k in range(len(trials))])
        model.observe(
            outputs[scored], -outcome.fitness[scored], self.broods if self.spec.noisy else 0
        )
        fitness = np.where(np.isnan(outcome.fitness), -np.inf, outcome.fitness)[:_FITS]
        if self.spec.noisy and self.genome:
            self.fitness = 0.0
            modelled = [-model.change(each) for each in outputs[:_FITS]]
            fitness = np.where(fitness > -np.inf, modelled, -np.inf)
        chosen = int(fitness[:2].argmax())
        plain = max(fitness[chosen], self.fitness)
        if len(fitness) == _FITS and fitness[2] - plain > 0.5 * (plain - self.fitness):
            chosen = 2
        attached = outcome.attachments.get(chosen)
        if fitness[chosen] >= self.fitness and isinstance(attached, Directions):
            self.stale = 0 if fitness[chosen] > self.fitness else self.stale + 1
            self.genome, self.fitness = genomes.take([chosen]), float(fitness[chosen])
            self.trust = min(0.5, self.trust * (0.8 if chosen == 1 and self.broods % 2 else 1.5))
            model.move(outputs[chosen])
        else:
            self.stale, self.trust = self.stale + 1, max(self.trust * 0.6, 1e-5)
            attached = outcome.attachments.get(1)
        self.directions = attached.rows if isinstance(attached, Directions) else None
        model.refit()
        if self.stale > _PATIENCE and not self.spec.noisy:
            # Nearer to 0 the outputs keep their signs, but small steps can change those again.
            self.model, self.fitness, self.stale, self.trust = (
                new_model(model.centre / 4),
                -math.inf,
                0,
                _TRUST,
            )
            self.genome = self.directions = None
        return []

    def level(self, outcome: Outcome) -> float:
        return super().level(outcome.part(0, min(_FITS, len(outcome))))

    def favourite(self) -> Genomes | None:
        return self.genome

    def _step(self) -> Doubles:
        slopes, curvature = self.model.slopes, self.model.curvature
        steepness = math.sqrt(dot(slopes, slopes) / len(slopes))
        return -slopes / max(curvature, steepness / (2 * self.trust), 1e-300)

    def _grown(self, genome: Genomes, hidden: int, seed: int) -> Genomes:
        genome = with_numbers(genome, self.scaling.unfolded(genome, numbers_of(genome)))
        room = min(self.max_links, _MOST_LINKS, 50 + 3 * len(self.model.centre))
        genome = extended(genome, hidden, self.spec.memory, max(room, len(genome.links)), seed)
        return with_numbers(genome, self.scaling.folded(genome, numbers_of(genome)))
