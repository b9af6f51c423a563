"""The simulation kind of task."""

from collections.abc import Generator
from functools import cached_property
from typing import Any

import numpy as np
from msgspec.structs import replace

from skerry_common.aims import SCORE_KEY
from skerry_common.arrays import Doubles
from skerry_common.errors import UserError
from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.compiling import entry_point
from skerry_common.kernels.lanes import lane_array
from skerry_common.measures import Measures
from skerry_common.network.network import Network
from skerry_common.network.wiring import ring_length, ring_length_for, wire
from skerry_common.orders import Exam, GiveUp, Imitate, Learn, Order
from skerry_common.task import Candidate, FinalResult, Task, TaskSpec
from skerry_common.trials import Outcome, Scored, Trials, alike, join_outcomes
from skerry_worker.reinforcement.acting import Actor
from skerry_worker.reinforcement.experience import Played
from skerry_worker.reinforcement.slices import trained
from skerry_worker.simulation.binding import Binding
from skerry_worker.simulation.diagnosis import readable
from skerry_worker.simulation.episodes import Episodes, Rules, new_watch, play, play_alone
from skerry_worker.simulation.pack import MAX_CELLS, Extent, measure, new_pack
from skerry_worker.simulation.replay import why_it_failed
from skerry_worker.simulation.rng import episode_rng
from skerry_worker.simulation.rollouts import roll_out
from skerry_worker.simulation.stage import call_alone, new_stage
from skerry_worker.tasks.code import UserCode
from skerry_worker.tasks.fingerprint import fingerprint
from skerry_worker.tasks.returns import Returns
from skerry_worker.training.slices import one_by_one

# A pack reads 64 weights for each link, however few lanes play. Past the cache, that costs more
# than playing a few large networks one by one.
_FEW, _MANY_LINKS = 4, 5000


class Simulation(Task):
    """Its code is (reset, step, exam, exhibit)."""

    def __init__(
        self,
        spec: TaskSpec,
        user_code: UserCode,
        state: np.dtype[Any],
        steps: int,
        discrete: bool,
        measured: tuple[str, ...] = (),
    ) -> None:
        """`measured` names the fields of the state whose last values are measures."""
        self.measured = measured
        self._user_code, self.state, self.steps, self.discrete = user_code, state, steps, discrete
        self._form = str(state.descr), spec.interface.scaling(), discrete
        rules: tuple[object, ...] = steps, spec.best, spec.minimize, spec.memory
        rules += (measured, repr((spec.objectives, spec.behaviour))) if measured else ()
        self.spec = replace(spec, identity=fingerprint(user_code.fingerprint, self._form, rules))
        self._first_failure = ""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments(self._user_code)

    def afresh(self) -> Simulation:
        """With the code's globals as they are now, rather than as they were at its definition."""
        return Simulation(*self._arguments(self._user_code.afresh()))

    def _arguments(self, code: UserCode) -> tuple[Any, ...]:
        return self.spec, code, self.state, self.steps, self.discrete, self.measured

    @cached_property
    def _player(self) -> _Player:
        reset, step, *_ = self._user_code.open()
        code = reset, step, self.state, self.spec.interface, self.discrete
        try:
            binding = Binding(*code, fingerprint(reset, step, self._form), self.spec.name)
        except UserError:
            raise
        except Exception as error:  # Numba's have no common base.
            raise UserError(
                f"Numba cannot compile {self.spec.name}: {readable(error)}. "
                "Change that, or use @skerry.task, which runs any Python."
            ) from None
        return _Player(self, binding)

    def prepare(self) -> None:
        self._player.play(alike(self.spec.bare_genome().part(0, 0), 0))

    def evaluate(self, trials: Trials) -> Outcome:
        if not any(isinstance(order, Learn | Imitate) for order, _ in trials.orders):
            return self._score(trials)
        parts = [(order, trials.part(rows.start, rows.stop)) for order, rows in trials.spans()]
        return join_outcomes(
            trials,
            [
                one_by_one(part, self._train)
                if isinstance(order, Learn | Imitate)
                else self._score(part)
                for order, part in parts
            ],
        )

    def _train(self, genome: Genomes, seed: int, order: Order) -> Scored:
        def score(trained: Genomes) -> Scored:
            outcome = self._score(alike(trained, seed))
            return Scored(outcome.fitness[0], outcome.scores[0], error=outcome.error)

        assert isinstance(order, Learn | Imitate)
        return trained(self.spec, genome, seed, order, self._player.explore, score)

    def _score(self, trials: Trials) -> Outcome:
        played = self._player.play(trials)
        measures = Measures(steps=played.steps, wait=played.wait)
        measures.given_up = played.given_up if played.patience.any() else None
        for order, rows in trials.spans():
            if isinstance(order, Exam):
                if measures.passed is None:
                    measures.passed = np.zeros(len(trials))
                for k in range(rows.start, rows.stop):
                    network = Network(trials.genomes.take([k]), self.spec.interface)
                    measures.passed[k] = self._user_code.open()[2](network)
        failed = not np.isfinite(played.scores).all()
        error = self._explain(trials, played.scores) if failed else ""
        if not self.measured:
            return self.outcome(played.scores, error, measures)
        last = played.states.view(self.state)[:, 0]
        values = {SCORE_KEY: played.scores} | {name: last[name] for name in self.measured}
        scores, own, unsound = Returns(self.spec.name, self.spec).many(values, len(trials))
        measures.named = own.named
        scores = np.where(np.isfinite(played.scores), scores, played.scores)
        return self.outcome(scores, error or unsound, measures)

    def evaluate_with(self, network: Network, trials: Trials) -> Outcome:
        return self.outcome(np.array([self._player.play_with(network, s) for s in trials.seeds]))

    def _explain(self, trials: Trials, scores: Doubles) -> str:
        """Only once in a process: a replay costs as much as thousands of compiled episodes."""
        if not self._first_failure:
            k = int(np.isfinite(scores).argmin())
            network = Network(trials.genomes.take([k]), self.spec.interface)
            reset, step, *_ = self._user_code.open()
            episode = network, int(trials.seeds[k]), self.steps
            self._first_failure = why_it_failed(reset, step, self.state, self.discrete, *episode)
            self._first_failure = (
                self._first_failure
                or f"{self.spec.name} raised an exception or scored {scores[k]}."
            )
        return self._first_failure

    def conclude(
        self, champion: Candidate, front: list[Candidate], seed: int
    ) -> Generator[Trials, Outcome, FinalResult]:
        final = yield from super().conclude(champion, front, seed)
        if exhibit := self._user_code.open()[3]:
            final.exhibit = exhibit(Network(final.genome, self.spec.interface))
        return final


class _Player:
    """One process's compiled code and working memory."""

    def __init__(self, task: Simulation, binding: Binding) -> None:
        spec, self._binding = task.spec, binding
        begin, advance = binding.addresses
        scaling = spec.interface.scaling()
        self._rules = Rules(begin, advance, task.steps, task.discrete, spec.sign, scaling)
        self._stage = new_stage(spec.inputs, spec.outputs, task.state.itemsize)
        self._watch, self._kept_bytes = new_watch(), task.state.itemsize * bool(task.measured)
        self._make_room(Extent(spec.inputs, 0, 1))

    def play(self, trials: Trials) -> Episodes:
        states = np.zeros((len(trials), self._kept_bytes), np.uint8)
        episodes = Episodes._make([trials.seeds, *np.zeros((6, len(trials))), states])
        for order, rows in trials.spans():
            if isinstance(order, GiveUp):
                episodes.patience[rows], episodes.cutoff[rows] = order.patience, order.cutoff
        needed, held = measure(trials.genomes), self._extent
        setting = self._stage, self._watch, self._rules
        if needed.cells > MAX_CELLS or (len(trials) <= _FEW and needed.links >= _MANY_LINKS):
            for k in range(len(trials)):
                genome = trials.genomes.part(k, k + 1)
                tape = np.zeros(ring_length_for(genome), np.float32)
                play_alone(k, episodes, wire(genome), tape, tape.reshape(-1, 1), *setting)
            return episodes
        if needed._replace(links=max(needed.links, held.links)) != held:
            self._make_room(needed._replace(links=2 * needed.links))
        play(trials.genomes, episodes, self._pack, self._tape, *setting)
        return episodes

    def explore(self, genome: Genomes, actor: Actor, steps: int, most: int, seed: int) -> Played:
        return roll_out(self._stage, self._rules, genome, actor, steps, seed)

    def play_with(self, network: Network, seed: int) -> float:
        """One episode in the first lane, with the network stepped from Python."""
        stage, rules = self._stage, self._rules
        center, scale, _ = rules.scaling[len(stage.observations) :].T
        actions = stage.actions.view(np.int32) if rules.discrete else stage.actions
        call = entry_point(call_alone, rules.begin, stage)
        stage.states[:] = stage.scores[0] = 0
        stage.rngs[:1] = episode_rng(seed).state
        network.reset()
        call(rules.begin, stage)
        for _ in range(rules.steps):
            outputs = (network.step(stage.observations[:, 0]) - center) / scale
            actions[:, 0] = outputs.argmax() if rules.discrete else outputs
            if call(rules.advance, stage):
                break
        return float(stage.scores[0])

    def _make_room(self, extent: Extent) -> None:
        self._extent, self._pack = extent, new_pack(len(self._stage.observations), extent)
        self._tape = lane_array(ring_length(extent.neurons, extent.delays - 1))
