"""A task that is one Python function of a network."""

from collections.abc import Callable, Generator
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from skerry_common.errors import UserError
from skerry_common.genome.checking import has_memory
from skerry_common.network.network import InputCountError, Network
from skerry_common.orders import SCORE, Exam, FitOutputs, LastInput, Order, Trace
from skerry_common.plain import unpacked
from skerry_common.task import Candidate, FinalResult, TaskSpec
from skerry_common.trials import Outcome, Scored, Trials
from skerry_worker.fitting.outputs import fitted
from skerry_worker.tasks.calling import extras_of, name_of
from skerry_worker.tasks.code import UserCode
from skerry_worker.tasks.failures import one_line
from skerry_worker.tasks.python import CONTEXT, MisuseError, PythonTask
from skerry_worker.tasks.returns import Returns
from skerry_worker.tasks.tracing import last_input, traced


class FunctionTask(PythonTask):
    """Its code is (fitness, exam, setup)."""

    def __init__(self, spec: TaskSpec, user_code: UserCode) -> None:
        super().__init__(spec, user_code)
        self._calls: list[Call] = []

    def __reduce__(self) -> tuple[type[FunctionTask], tuple[TaskSpec, UserCode]]:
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
        spec, _ = self.spec, self.ends
        self._calls = [Call(fitness, spec, 1 + spec.game, spec.moving)]
        self._calls += [Call(exam, spec, 1, moving=False)] if exam else []

    def play(self, network: Network, seed: int, order: Order) -> Scored:
        call = self._calls[0]
        if isinstance(order, Trace):
            return Scored(0.0, 0.0, attachment=traced(partial(call, seed), network))
        if isinstance(order, FitOutputs):
            genome, directions = fitted(network.genome, order, seed)
            scored = call.returns.one(call(seed, Network(genome, self.spec.interface)))
            return replace(scored, genome=genome, attachment=directions)
        scored = call.returns.one(call(seed, network))
        if isinstance(order, LastInput):
            scored.attachment = last_input(network)
        if isinstance(order, Exam):
            scored.measures.passed = self.examine(network, seed)
        return scored

    def examine(self, network: Network, seed: int, _: Order = SCORE) -> float:
        exam = self._calls[1]
        network.reset()
        self._user_code.seeder.seed(seed + 1)
        return exam.returns.number(exam(seed + 1, network))

    def conclude(
        self, champion: Candidate, front: list[Candidate], seed: int
    ) -> Generator[Trials, Outcome, FinalResult]:
        final = yield from super().conclude(champion, front, seed)
        if self.spec.memory_last and has_memory(final.genome):
            final.remarks.append(
                "It has memory, so its answers depend on the order of its steps. If they are "
                "independent cases, give the task memory=False."
            )
        return final


class Call:
    """A user's function, given its networks and then whatever else it takes."""

    def __init__(self, function: Callable[..., Any], spec: TaskSpec, players: int, moving: bool):
        self._function, self._name = function, name_of(function)
        self._extras = extras_of(function, players, moving) or ()
        self.returns = Returns(self._name, spec)

    def __call__(self, seed: int | np.random.Generator, *arguments: object) -> Any:
        for extra in self._extras:
            given = np.random.default_rng(seed) if extra == "rng" else unpacked(CONTEXT.get())
            arguments += (given,)
        try:
            return self._function(*arguments)
        except InputCountError as error:
            raise MisuseError(
                f"In {self._name}, {error} Change the call, or the task's inputs=."
            ) from None
