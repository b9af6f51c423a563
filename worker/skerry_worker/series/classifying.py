"""The task that gives a class to each whole sequence."""

from collections.abc import Generator
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from skerry_common.genome.ageing import AGEING
from skerry_common.genome.genomes import Genomes
from skerry_common.genome.stripping import stripped
from skerry_common.interface import Interface
from skerry_common.orders import Design, Filters, FitAutomaton, Order
from skerry_common.task import Candidate, FinalResult
from skerry_common.trials import Outcome, Scored, Trials
from skerry_worker.series.automata import Strings, fit_automaton
from skerry_worker.series.filtering import FilterFitter
from skerry_worker.training.examples import Examples, Split
from skerry_worker.training.task import TrainedTask
from skerry_worker.training.validating import Fitter

_MOST_SYMBOLS = 16
_SYMBOLS_READ = 1_000  # By each automaton that is tried.
_CLIMBING_WORK = 3e7  # Symbols read in one trial.


class SequenceTask(TrainedTask):
    row_name = "sequences"

    def __init__(
        self,
        name: str,
        identity: str,
        interface: Interface,
        examples: Examples,
        size_penalty: float = 1.0,
    ) -> None:
        super().__init__(name, identity, interface, examples, AGEING, size_penalty, "sequence")
        lengths = examples.lengths()[examples.tiles(Split.TRAIN)]
        usual = int(lengths.sum()) / max(int(np.count_nonzero(lengths)), 1) or 1.0
        symbolic = [*interface.input_columns().values()] == ["category"]
        symbolic &= len(examples.heads) == 1 and len(interface.inputs) <= _MOST_SYMBOLS
        training = replace(
            self.spec.examples, symbols=symbolic, usual_length=usual, longest=int(lengths.max())
        )
        self.spec = replace(self.spec, training=training)

    def _fitter(self, design: Design) -> Fitter:
        if isinstance(design, Filters):
            return FilterFitter(self.spec, self.examples, design)
        return super()._fitter(design)

    @cached_property
    def _strings(self) -> Strings:
        """The shorter training strings, as many as an automaton can read quickly."""
        examples, found = self.examples, []
        for tile in examples.tiles(Split.TRAIN)[:16]:
            frames = slice(*examples.start[tile : tile + 2])
            for last, lane in np.argwhere(examples.weights[frames, 0]):
                steps = examples.inputs[frames][: last + 1, :, lane] > 0.5
                found.append((steps.nonzero()[1], examples.targets[frames][last, 0, lane]))
        found.sort(key=lambda each: len(each[0]))
        ends = np.cumsum([len(symbols) + 1 for symbols, _ in found])
        strings, labels = zip(*found[: max(int(ends.searchsorted(_SYMBOLS_READ)), 16)], strict=True)
        start = np.cumsum([0, *map(len, strings)])
        return Strings(np.concatenate(strings), start, np.array(labels, np.int64))

    def _trial(self, genome: Genomes, seed: int, order: Order) -> Scored:
        if not isinstance(order, FitAutomaton):
            return super()._trial(genome, seed, order)
        strings = self._strings
        tries = int(_CLIMBING_WORK / (len(strings.symbols) + len(strings.labels))) + 1
        genome = fit_automaton(strings, self.spec.bare_genome(), order.states, tries, seed)
        return replace(super()._trial(genome, seed, order), genome=genome)


class LanguageTask(SequenceTask):
    """Solved by fitting the training strings. The test strings only give the closing score."""

    def __init__(self, name: str, identity: str, interface: Interface, examples: Examples) -> None:
        super().__init__(name, identity, interface, examples)
        self.spec = replace(self.spec, best=1.0, patience=20 * self.spec.patience)

    def evaluate(self, trials: Trials) -> Outcome:
        outcome = super().evaluate(trials)
        # A network that fits must lead, however hesitant it is.
        outcome.fitness = outcome.fitness + 100 * (outcome.scores == 1)
        return outcome

    def conclude(
        self, champion: Candidate, front: list[Candidate], seed: int
    ) -> Generator[Trials, Outcome, FinalResult]:
        genome = stripped(champion.genome)
        final = self._scored(genome, champion.order)
        confusion = np.array(final.exhibit["targets"][0]["confusion"])
        balanced = float((confusion.diagonal() / confusion.sum(axis=1)).mean())
        final.front = front
        final.exhibit |= {"balanced_accuracy": balanced, "training_accuracy": champion.score}
        final.remarks = [
            f"That is on all {confusion.sum():,} short strings, which steered nothing. "
            f"Balanced accuracy is {balanced:.4g}, and training accuracy {champion.score:.4g}."
        ]
        yield from ()  # Nothing is refitted: the test strings must stay unlearned.
        return final
