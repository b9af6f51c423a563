"""A task that is one Python function of a network."""

from collections.abc import Callable, Generator
from typing import Any

import numpy as np
from msgspec.structs import replace

from skerry_common.errors import UserError
from skerry_common.genome.checking import has_memory
from skerry_common.measures import Measures
from skerry_common.network.network import InputCountError, Network
from skerry_common.orders import Exam, FitOutputs, LastInput, Order, Trace
from skerry_common.task import Candidate, FinalResult, TaskSpec
from skerry_common.trials import Outcome, Scored, Trials
from skerry_worker.fitting.outputs import fitted
from skerry_worker.tasks.calling import as_number, name_of, takes_rng
from skerry_worker.tasks.code import UserCode
from skerry_worker.tasks.failures import one_line
from skerry_worker.tasks.python import MisuseError, PythonTask
from skerry_worker.tasks.tracing import last_input, traced


class FunctionTask(PythonTask):
    """Its code is (fitness, exam, setup)."""

    def __init__(self, spec: TaskSpec, user_code: UserCode) -> None:
        super().__init__(spec, user_code)
        self._calls: list[Callable[[Network, int], float]] = []

    def __reduce__(self) -> tuple[type["FunctionTask"], tuple[TaskSpec, UserCode]]:
        return type(self), (self.spec, self._user_code)

    def prepare(self) -> None:
        if self._calls:
            return
        fitness, exam, setup = self._user_code.open()
        if setup:
            with self._user_code.seeder.seeded():
                try:
                    setup()
                except Exception as error:
                    raise UserError(
                        f"The setup of {self.spec.name} raised {one_line(error)}."
                    ) from error
        _ = self.ends
        self._calls = [_caller(function) for function in (fitness, exam) if function]

    def play(self, network: Network, seed: int, order: Order) -> Scored:
        if isinstance(order, Trace):
            steps = traced(lambda trace: self._calls[0](trace, seed), network)
            return Scored(0.0, 0.0, attachment=steps)
        if isinstance(order, FitOutputs):
            genome, directions = fitted(network.genome, order, seed)
            scored = self.scored(self._calls[0](Network(genome, self.spec.interface), seed))
            return replace(scored, genome=genome, attachment=directions)
        score = self._calls[0](network, seed)
        if isinstance(order, LastInput):
            return replace(self.scored(score), attachment=last_input(network))
        if isinstance(order, Exam):
            network.reset()
            self._user_code.seeder.seed(seed + 1)
            return self.scored(score, Measures(passed=self._calls[1](network, seed + 1)))
        return self.scored(score)

    def conclude(
        self, champion: Candidate, front: list[Candidate], noisy: bool, seed: int
    ) -> Generator[Trials, Outcome, FinalResult]:
        final = yield from super().conclude(champion, front, noisy, seed)
        if self.spec.memory_last and has_memory(final.genome):
            final.remarks.append(
                "It has memory, so its answers depend on the order of its steps. If they are "
                "independent cases, give the task memory=False."
            )
        return final


def _caller(function: Callable[..., Any]) -> Callable[[Network, int], float]:
    name, with_rng = name_of(function), takes_rng(function, 1)

    def call(network: Network, seed: int) -> float:
        try:
            value = (
                function(network, np.random.default_rng(seed)) if with_rng else function(network)
            )
        except InputCountError as error:
            raise MisuseError(
                f"In {name}, {error} Change the call, or the task's inputs=."
            ) from None
        number = value if type(value) is float else as_number(value)
        if number is None:
            remedy = "Add a return statement." if value is None else "Return a single number."
            shown = " ".join(f"{value!r:.80}".split())
            raise MisuseError(f"{name} returned {shown}, which is not a number. {remedy}")
        return number

    return call
