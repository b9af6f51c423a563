"""The task that trains genomes on examples and scores them on validation rows."""

import math
from collections.abc import Generator
from functools import cached_property
from itertools import pairwise

import numpy as np

from skerry_common.arrays import Indices
from skerry_common.genome.ageing import AGEING
from skerry_common.genome.genomes import Genomes, Operator, join
from skerry_common.genome.stripping import stripped
from skerry_common.network.interface import Interface
from skerry_common.task import Brief, Candidate, Kind, Task, Verdict
from skerry_common.training import PRUNED_BY, SLICE_WORK, slice_steps, step_work
from skerry_common.trials import Outcome, Trials, alike
from skerry_worker.training.examples import Examples, Split
from skerry_worker.training.scoring import Sample
from skerry_worker.training.trainer import Trainer
from skerry_worker.training.verdict import verdict_on

_SIZE_PRICE = 0.008  # Ten times the links must lower the loss by 2%.
_WARINESS = 4.0  # Over the root of the validation rows: how much the training gap counts.
_BULKY = 40_000  # Towards this many links, their price rises steeply.
_MOST_VALIDATION_TILES = 512
_TRIAL_WORK = 3e5  # Of laying a genome out, and of the run's bookkeeping.
_PRUNING_ROUNDS = 24  # In a whole course.
_ORDERS = "train", "plain", "stop_error", "begin", "end", "keep", "ceiling", "refit"
_MOST_REFIT_SLICES = 40


class TrainedTask(Task):
    """`skerry_common.training` lists its orders and measures."""

    row_name = "rows"

    def __init__(
        self,
        name: str,
        identity: str,
        interface: Interface,
        examples: Examples,
        *,
        kind: Kind = "table",
        ageing: float = AGEING,
        size_penalty: float = 1.0,
    ) -> None:
        """`identity` is one word, which hashes the examples and their split."""
        self.examples, self.ageing, self.size_penalty = examples, ageing, size_penalty
        self._training = tiles = examples.tiles(Split.TRAIN)
        frames = examples.frames(tiles)
        targets = float(examples.weights.sum(axis=(1, 2))[frames].sum(dtype=np.float64))
        self._scale = len(tiles) / max(targets, 1e-9)
        self.brief = Brief(
            name=name,
            kind=kind,
            identity=f"{identity} {ageing} {size_penalty}",
            interface=interface,
            memory=kind == "sequence",
            minimize=not examples.classifies,
            patience=SLICE_WORK * min(max(len(frames) / 2, 5), 100),
            unit="accuracy" if examples.classifies else "RMSE",
            facts={
                "tiles": len(tiles),
                "frames": len(frames),
                "targets": targets,
                "ageing": ageing,
            },
        )

    def __getstate__(self) -> dict[str, object]:
        """A sample holds views, which would travel as second copies of the examples."""
        return {key: value for key, value in vars(self).items() if not isinstance(value, Sample)}

    @cached_property
    def _validation(self) -> Sample:
        tiles = self.examples.tiles(Split.VALIDATION)
        tiles = tiles if len(tiles) else self._training
        return Sample(self.examples, tiles[:: -(-len(tiles) // _MOST_VALIDATION_TILES)])

    @cached_property
    def _learned(self) -> Sample:
        """About as many training rows as there are validation rows."""
        stride = max(1, len(self._training) // max(len(self._validation.tiles), 8))
        return Sample(self.examples, self._training[::stride])

    def prepare(self) -> None:
        """One step of training loads the kernels, before the run's clock starts."""
        self.evaluate(alike(self.brief.bare_genome(), 0, train=1e-12))

    def evaluate(self, trials: Trials) -> Outcome:
        columns = {name: trials.order(name) for name in _ORDERS}
        genomes, results = [], []
        for k, seed in enumerate(trials.seeds.tolist()):
            orders = {name: float(column[k]) for name, column in columns.items()}
            genome, result = self._trial(trials.genomes.part(k, k + 1), seed, orders)
            genomes.append(genome)
            results.append(result)
        measures = {name: np.array([result[name] for result in results]) for name in results[0]}
        fitness, scores = measures.pop("fitness"), measures.pop("score")
        return Outcome(fitness, scores, measures, join(genomes) if columns["train"].any() else None)

    def conclude(
        self, champion: Candidate, front: list[Candidate], noisy: bool, seed: int
    ) -> Generator[Trials, Outcome, Verdict]:
        """Score the champion on rows that steered nothing; only then let it learn from them."""
        genome = stripped(champion.genome)
        verdict = verdict_on(self.brief, self.examples, genome, self.row_name)
        verdict.front = front
        if self.examples.last_split != Split.TRAIN and genome.ancestry[0, Operator.TRAIN]:
            steps = champion.course or slice_steps(self.brief, genome)
            verdict.genome = yield from self._refit(genome, steps, seed)
            if verdict.genome is not genome:
                verdict.remarks.append("After that, the network was refitted on all rows.")
        return verdict

    def _refit(
        self, genome: Genomes, steps: float, seed: int
    ) -> Generator[Trials, Outcome, Genomes]:
        """Its last course again, a little cooler. If that does harm, only the end of it."""
        in_a_slice = SLICE_WORK / step_work(self.brief, genome)
        before = yield alike(genome, seed, refit=1)
        for begin, share in (0.3, 1), (0.8, 0.3):
            slices = min(math.ceil(share * steps / in_a_slice), _MOST_REFIT_SLICES)
            amount = min(share * steps / slices, in_a_slice) / slice_steps(self.brief, genome)
            refitted = genome
            for k, (low, high) in enumerate(pairwise(np.linspace(begin, 1, slices + 1))):
                after = yield alike(refitted, seed + k, train=amount, refit=1, begin=low, end=high)
                refitted = after.genomes or refitted
            if after.fitness[0] > before.fitness[0] - 0.02:
                return refitted
        return genome

    def _trial(
        self, genome: Genomes, seed: int, orders: dict[str, float]
    ) -> tuple[Genomes, dict[str, float]]:
        sample, tiles = self._validation, self._training
        if orders["refit"]:
            tiles = self.examples.tiles(*Split)
            sample = Sample(self.examples, tiles[:: -(-len(tiles) // _MOST_VALIDATION_TILES)])
        steps, training_loss, learning_speed = 0, 0.0, 0.0
        work, untrained = step_work(self.brief, genome), genome
        if orders["train"] > 0:
            genome, steps, training_loss = self._train(genome, seed, tiles, orders)
        loss, guesses = sample.mark(genome)
        if steps and orders["plain"]:
            fall = self._fitness(loss, 0) - self._fitness(sample.mark(untrained).loss, 0)
            learning_speed = fall * len(tiles) / steps
        return genome, {
            "fitness": self._fitness(
                loss if orders["refit"] else self._wary(genome, loss), len(genome.links)
            ),
            "score": sample.score(self.brief.interface, guesses),
            "given_up": float(0 < orders["ceiling"] < len(genome.links)),
            "loss": loss,
            "training_loss": training_loss,
            "learning_speed": learning_speed,
            "course": steps / ((orders["end"] or 1) - orders["begin"]),
            "epochs": steps / len(tiles),
            "work": work * (steps + len(sample.tiles)) + _TRIAL_WORK,
        }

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
        bulk = links / (_BULKY + 100 * (self.brief.inputs + self.brief.outputs))
        price = self.size_penalty * (_SIZE_PRICE * math.log(links + 10) + bulk * bulk)
        # Rounding to single precision hides the last bit, where maths libraries differ.
        return float(np.float32(-math.log(max(loss, perfect)) - price))

    def _train(
        self, genome: Genomes, seed: int, tiles: Indices, orders: dict[str, float]
    ) -> tuple[Genomes, int, float]:
        """The trained genome, the steps taken, and the loss during the last of them."""
        steps = max(1, round(orders["train"] * slice_steps(self.brief, genome)))
        passes = np.tile(tiles, (-(-steps // len(tiles)), 1))
        order = np.random.default_rng(seed).permuted(passes, axis=1).ravel()[:steps]
        plain = bool(orders["plain"])
        trainer = Trainer(genome, self._validation.data, self._scale, seed, self.ageing, plain)
        begin, end, keep = orders["begin"], orders["end"] or 1.0, int(orders["keep"])
        excess = len(genome.links) - keep if keep else 0
        stride = len(tiles) if orders["stop_error"] else steps
        if excess > 0:
            stride = min(stride, math.ceil(steps / math.ceil(_PRUNING_ROUNDS * (end - begin))))
        for first in range(0, steps, stride):
            done = min(first + stride, steps)
            then, now = (begin + (end - begin) * step / steps for step in (first, done))
            loss = trainer.train(order[first:done], 1 - then, 1 - now)
            if excess > 0:
                left = max(PRUNED_BY - now, 0) / max(PRUNED_BY - begin, 1e-9)
                trainer.prune(keep + int(excess * left * left * left))
            if loss < orders["stop_error"]:
                break
        genome = trainer.genome()
        genome.ancestry[0, Operator.TRAIN] += 1
        return stripped(genome) if excess > 0 else genome, done, loss
