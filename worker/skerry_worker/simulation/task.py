"""The simulation kind of task."""

from collections.abc import Callable, Generator
from functools import cached_property
from typing import Any

import numpy as np

from skerry_common.arrays import Doubles, Floats, Seeds
from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.lanes import lane_array
from skerry_common.network.forward import ring_length, wire
from skerry_common.network.network import Network
from skerry_common.task import Brief, Candidate, Task, Verdict
from skerry_common.trials import Outcome, Trials
from skerry_worker.simulation.binding import Binding
from skerry_worker.simulation.episodes import Rules, Stage, new_stage, play_alone, play_packs
from skerry_worker.simulation.pack import Extent, Packer, measure, new_packer


class Simulation(Task):
    def __init__(
        self,
        brief: Brief,
        reset: Callable[..., Any],
        step: Callable[..., Any],
        state: np.dtype[Any],
        steps: int,
        discrete: bool,
        code_identity: str,
        exam: Callable[[Network], bool] | None = None,
        exhibit: Callable[[Network], dict[str, Any]] | None = None,
    ) -> None:
        self.brief, self.steps, self.exam, self.exhibit = brief, steps, exam, exhibit
        self.reset, self.step, self.state, self.discrete = reset, step, state, discrete
        self._code_identity = code_identity

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_player"}

    @cached_property
    def _player(self) -> "_Player":
        code = self.reset, self.step, self.state, self.brief.interface, self.discrete
        return _Player(self, Binding(*code, self._code_identity))

    def prepare(self) -> None:
        self.play(self.brief.bare_genome().part(0, 0), np.zeros(0, np.uint64))

    def play(self, genomes: Genomes, seeds: Seeds) -> tuple[Doubles, Doubles]:
        """The score and the steps of one episode for each genome."""
        return self._player.play(genomes, seeds)

    def evaluate(self, trials: Trials) -> Outcome:
        scores, steps = self.play(trials.genomes, trials.seeds)
        outcome = self.outcome(scores, work=steps)
        if self.exam and "exam" in trials.orders:
            passed = outcome.measures["passed"] = np.zeros(len(trials))
            for k in np.flatnonzero(trials.orders["exam"]).tolist():
                passed[k] = self.exam(Network(trials.genomes.take([k]), self.brief.interface))
        return outcome

    def conclude(
        self, champion: Candidate, front: list[Candidate], noisy: bool, seed: int
    ) -> Generator[Trials, Outcome, Verdict]:
        verdict = yield from super().conclude(champion, front, noisy, seed)
        if self.exhibit:
            verdict.exhibit = self.exhibit(Network(verdict.genome, self.brief.interface))
        return verdict


class _Player:
    """One process's compiled code and working memory."""

    def __init__(self, task: Simulation, binding: Binding) -> None:
        self._binding = binding
        begin, advance = binding.addresses
        self._rules = Rules(begin, advance, task.steps, task.discrete)
        self._stage: Stage = new_stage(task.brief.inputs, task.brief.outputs, task.state.itemsize)
        self._extent = Extent(0, 0, 0)
        self._packer: Packer = new_packer(task.brief.inputs, self._extent)
        self._tape: Floats = lane_array(0)

    def play(self, genomes: Genomes, seeds: Seeds) -> tuple[Doubles, Doubles]:
        scores, steps = np.empty(len(seeds)), np.empty(len(seeds))
        extent, stage = measure(genomes), self._stage
        tape = self._tape_for(extent)
        if extent.can_be_packed:
            packer = self._packer_for(extent)
            play_packs(genomes, seeds, packer, tape, stage, self._rules, scores, steps)
        else:
            for k, seed in enumerate(seeds):
                play_alone(wire(genomes.part(k, k + 1)), seed, tape, stage, self._rules)
                scores[k], steps[k] = stage.scores[0], stage.steps[0]
        return scores, steps

    def _tape_for(self, extent: Extent) -> Floats:
        rows = ring_length(extent.neurons, extent.delays - 1)
        if rows > len(self._tape):
            self._tape = lane_array(rows)
        return self._tape[:rows]

    def _packer_for(self, extent: Extent) -> Packer:
        held = self._extent
        if (
            extent.neurons > held.neurons
            or extent.links > held.links
            or extent.delays != held.delays
        ):
            self._extent = extent._replace(links=2 * extent.links)
            self._packer = new_packer(self._packer.wiring.inputs, self._extent)
        return self._packer
