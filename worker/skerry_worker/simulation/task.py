"""The simulation kind of task."""

from collections.abc import Callable, Generator
from functools import cached_property
from typing import Any

import numpy as np

from skerry_common.arrays import Doubles, Seeds
from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.lanes import lane_array
from skerry_common.network.forward import ring_length
from skerry_common.network.network import Network
from skerry_common.task import Brief, Candidate, Task, Verdict
from skerry_common.trials import Outcome, Trials, alike
from skerry_worker.simulation.binding import Binding
from skerry_worker.simulation.episodes import Episodes, Rules, play
from skerry_worker.simulation.pack import Extent, measure, new_pack
from skerry_worker.simulation.stage import new_stage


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
        self._player.play(alike(self.brief.bare_genome().part(0, 0), 0))

    def play(self, genomes: Genomes, seeds: Seeds) -> tuple[Doubles, Doubles]:
        """The score and the steps of one episode for each genome."""
        episodes = self._player.play(Trials(genomes, seeds))
        return episodes.scores, episodes.steps

    def evaluate(self, trials: Trials) -> Outcome:
        played = self._player.play(trials)
        measures = {"work": played.steps, "wait": played.wait, "given_up": played.given_up}
        outcome = self.outcome(played.scores, "", **measures)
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
        brief, self._binding = task.brief, binding
        begin, advance = binding.addresses
        scaling = brief.interface.scaling()
        self._rules = Rules(begin, advance, task.steps, task.discrete, brief.sign, scaling)
        self._stage = new_stage(brief.inputs, brief.outputs, task.state.itemsize)
        self._make_room(Extent(brief.inputs, 0, 1))

    def play(self, trials: Trials) -> Episodes:
        needed, held = measure(trials.genomes), self._extent
        if needed._replace(links=max(needed.links, held.links)) != held:
            self._make_room(needed._replace(links=2 * needed.links))
        orders = trials.order("patience"), trials.order("cutoff")
        episodes = Episodes(trials.seeds, *orders, *np.empty((4, len(trials))))
        play(trials.genomes, episodes, self._pack, self._tape, self._stage, self._rules)
        return episodes

    def _make_room(self, extent: Extent) -> None:
        self._extent, self._pack = extent, new_pack(len(self._stage.observations), extent)
        self._tape = lane_array(ring_length(extent.neurons, extent.delays - 1))
