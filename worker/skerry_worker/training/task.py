"""The task that trains genomes on examples and scores them on validation rows."""

import math
from collections.abc import Generator
from contextlib import suppress
from functools import cached_property
from itertools import pairwise

import numpy as np

from skerry_common.arrays import Indices
from skerry_common.genome.ageing import AGEING
from skerry_common.genome.genomes import Genomes, Operator
from skerry_common.genome.stripping import stripped
from skerry_common.interface import Interface
from skerry_common.orders import Order, Recipe, Train
from skerry_common.task import Candidate, CutShortError, FinalResult, Kind, Task, TaskSpec
from skerry_common.training import SLICE_WORK, Training
from skerry_common.trials import Outcome, Scored, Trials, alike
from skerry_worker.training.closing import final_result_on
from skerry_worker.training.examples import Examples, Split
from skerry_worker.training.scoring import Sample
from skerry_worker.training.slices import SliceTrainer, Trained, one_by_one

_SIZE_PRICE = 0.008  # Ten times the links must lower the loss by 2%.
_BULKY = 40_000  # Towards this many links, their price rises steeply.
_DOUBT = 0.5  # Times the luck: the further price of links when the result is chosen.
_WARINESS = 4.0  # Over the root of the validation rows: how much the training gap counts.
_MOST_SCORED_TILES = 512
_TRIAL_WORK = 3e5  # Of laying a genome out, and of the run's bookkeeping.
_MOST_REFIT_SLICES = 40


class TrainedTask(Task):
    row_name = "rows"

    def __init__(
        self,
        name: str,
        identity: str,
        interface: Interface,
        examples: Examples,
        ageing: float = AGEING,
        size_penalty: float = 1.0,
        kind: Kind = "table",
    ) -> None:
        """`identity` hashes the examples and their split."""
        self.examples, self.ageing, self.size_penalty = examples, ageing, size_penalty
        self._slicer = SliceTrainer(examples, examples.tiles(Split.TRAIN), ageing)
        frames = len(examples.frames(self._slicer.tiles))
        selecting = examples.weights[examples.frames(examples.tiles(Split.VALIDATION))].sum()
        self.spec = TaskSpec(
            name=name,
            kind=kind,
            identity=f"{identity} {ageing} {size_penalty}",
            interface=interface,
            memory=kind == "sequence",
            minimize=not examples.classifies,
            patience=SLICE_WORK * min(max(frames / 2, 20 if selecting else 5), 100),
            unit="accuracy" if examples.classifies else "RMSE",
            training=Training(
                len(self._slicer.tiles),
                frames,
                1 / math.sqrt(selecting) if selecting else 0.0,
                identity,
                ageing,
            ),
        )

    def __getstate__(self) -> dict[str, object]:
        """A sample holds views, which would travel as second copies of the examples."""
        return {key: value for key, value in vars(self).items() if not isinstance(value, Sample)}

    @cached_property
    def _validation(self) -> Sample:
        tiles = self.examples.tiles(Split.VALIDATION)
        return self._sample(tiles if len(tiles) else self._slicer.tiles)

    @cached_property
    def _learned(self) -> Sample:
        """About as many training rows as there are validation rows."""
        tiles = self._slicer.tiles
        return self._sample(tiles[:: max(1, len(tiles) // max(len(self._validation.tiles), 8))])

    def _sample(self, tiles: Indices) -> Sample:
        return Sample(self.examples, tiles[:: -(-len(tiles) // _MOST_SCORED_TILES)])

    def prepare(self) -> None:
        """One step of training loads the kernels, before the run's clock starts."""
        self.evaluate(alike(self.spec.bare_genome(), 0, Train(1, Recipe())))

    def evaluate(self, trials: Trials) -> Outcome:
        return one_by_one(trials, self._trial)

    def choose(self, champion: Candidate, front: list[Candidate]) -> Candidate:
        """The smallest network that the validation rows cannot tell from the fittest.

        The search itself does better at the lower price, which keeps large parents alive.
        """
        price = self.size_penalty * _DOUBT * self.spec.examples.luck
        return max([champion, *front], key=lambda c: c.fitness - price * math.log(c.links + 10))

    def conclude(
        self, champion: Candidate, front: list[Candidate], noisy: bool, seed: int
    ) -> Generator[Trials, Outcome, FinalResult]:
        """Score the result on rows that steered nothing; only then let it learn from them."""
        chosen = self.choose(champion, front)
        genome = stripped(chosen.genome)
        final = final_result_on(self.spec, self.examples, genome, self.row_name)
        final.front = front
        if chosen.links < champion.links:
            final.remarks.append(
                f"It was chosen over one of {champion.links:,} links, which validated no better "
                "than chance explains."
            )
        if self.examples.last_split != Split.TRAIN and genome.ancestry[0, Operator.TRAIN]:
            last = chosen.order
            if not (isinstance(last, Train) and last.steps):
                last = Train(self.spec.examples.slice_steps(genome), Recipe())
            with suppress(CutShortError):
                final.genome = yield from self._refit(genome, last, seed)
            if final.genome is not genome:
                final.remarks.append(f"It was then refitted on all {self.row_name}.")
        return final

    def _refit(
        self, genome: Genomes, last: Train, seed: int
    ) -> Generator[Trials, Outcome, Genomes]:
        """Its last plan again, with smaller steps. If that does harm, only the end of it."""
        in_a_slice, steps = SLICE_WORK / self.spec.examples.step_work(genome), last.planned_steps
        before = yield alike(genome, seed, Train(0, None, refit=True))
        for begin, share in (0.3, 1), (0.8, 0.3):
            slices = min(math.ceil(share * steps / in_a_slice), _MOST_REFIT_SLICES)
            each, refitted = min(share * steps / slices, in_a_slice), genome
            for k, part in enumerate(pairwise(np.linspace(begin, 1, slices + 1).tolist())):
                after = yield alike(refitted, seed + k, Train(each, last.recipe, *part, refit=True))
                refitted = after.genomes or refitted
            if after.fitness[0] > before.fitness[0] - 0.02:
                return refitted
        return genome

    def _trial(self, genome: Genomes, seed: int, order: Order) -> Scored:
        order = order if isinstance(order, Train) else Train(0, None)
        slicer, sample, trained = self._slicer, self._validation, Trained(genome)
        if order.refit:
            slicer = SliceTrainer(self.examples, self.examples.tiles(*Split), self.ageing)
            sample = self._sample(slicer.tiles)
        if order.steps:
            trained = slicer.train(genome, seed, order)
        loss, guesses = sample.mark(trained.genome)
        steps = trained.steps + len(sample.tiles)
        measures = trained.measures(
            loss, self.spec.examples.step_work(genome) * steps + _TRIAL_WORK
        )
        if trained.steps and not order.recipe:
            fall = self._fitness(loss, 0) - self._fitness(sample.mark(genome).loss, 0)
            measures.learning_speed = fall / trained.epochs
        counted = loss if order.refit else self._wary(trained.genome, loss)
        fitness = self._fitness(counted, len(trained.genome.links))
        score = sample.score(self.spec.interface, guesses)
        return Scored(fitness, score, measures, trained.genome if order.steps else None)

    def _wary(self, genome: Genomes, loss: float) -> float:
        """The loss, plus some of the gap to the training rows.

        Among hundreds of networks, one that has learned noise will fit a few validation rows by
        luck. The fewer the rows, the more the gap counts. A loss far below the one on training
        rows is luck too.
        """
        share = min(_WARINESS / math.sqrt(max(self._validation.counts.sum(), 1)), 0.5)
        learned = self._learned.mark(genome).loss
        # It fades where training rows are learned far better: that table has little noise.
        gap = (loss - learned * learned / max(loss, 1e-30)) / 2
        return max(loss + share * gap, loss / 2, learned / 2)

    def _fitness(self, loss: float, links: int) -> float:
        """Minus the logarithm of the loss, less the price of the links."""
        rows = max(self._validation.counts.sum(), 1)
        perfect = 0.02 / rows if self.examples.classifies else 1e-6
        bulk = links / (_BULKY + 100 * (self.spec.inputs + self.spec.outputs))
        price = self.size_penalty * (_SIZE_PRICE * math.log(links + 10) + bulk * bulk)
        # Rounding to single precision hides the last bit, where maths libraries differ.
        return float(np.float32(-math.log(max(loss, perfect)) - price))
