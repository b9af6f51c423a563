"""The gate for what a worker says of its trials, and for a peer's migrants."""

from itertools import groupby, islice
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from skerry_common.arrays import decode, encode
from skerry_common.genome.checking import MalformedError, check_genomes, require
from skerry_common.genome.genomes import Genomes
from skerry_common.measures import Measures
from skerry_common.task import TaskSpec
from skerry_common.trials import Outcome
from skerry_common.wire.messages import as_text

MAX_MIGRANTS = 1000
MAX_ERRORS = 512  # Even the longest then fit in a message.


_Array = tuple[str, Annotated[list[int], Meta(max_length=2)], memoryview]
_Genomes = tuple[int, int, _Array, _Array, _Array, _Array, _Array]


class _Form(Struct):
    """An outcome with its arrays still encoded. Matching it first bounds what decoding builds."""

    fitness: _Array
    scores: _Array
    measures: Measures[_Array] | None = None
    genomes: _Genomes | None = None
    errors: Annotated[dict[int, str], Meta(max_length=MAX_ERRORS)] = {}
    attachments: dict[
        int, Annotated[dict[str, _Array | str | float | bool], Meta(max_length=16)]
    ] = {}


def _decoded[T](data: bytes, form: Any, kind: type[T]) -> T:
    try:
        msgspec.msgpack.decode(data, type=form)
        return decode(data, kind)
    except (msgspec.DecodeError, ValueError, OverflowError, RecursionError) as error:
        raise MalformedError(as_text(str(error))) from None


def read_genomes(data: bytes, spec: TaskSpec) -> Genomes:
    """A peer's migrants. Raises MalformedError."""
    genomes = _decoded(data, _Genomes, Genomes)
    check_genomes(genomes, spec.inputs, spec.outputs, spec.memory)
    require(0 < genomes.size <= MAX_MIGRANTS, f"a visit may bring 1 to {MAX_MIGRANTS} migrants")
    return genomes


def write_outcome(outcome: Outcome) -> bytes:
    outcome.errors = sendable(outcome.errors)
    return encode(outcome)


def read_outcome(data: bytes, count: int, spec: TaskSpec) -> Outcome:
    """The encoded outcome of `count` trials. Raises MalformedError."""
    outcome = _decoded(data, _Form, Outcome)
    check_outcome(outcome, count, spec)
    outcome.errors = sendable(outcome.errors)
    return outcome


def sendable(errors: dict[int, str]) -> dict[int, str]:
    """Each run of equal errors as one. Failures past the limit go without a reason."""
    changes = (next(run) for _, run in groupby(errors.items(), lambda entry: entry[1]))
    kept = enumerate(islice(changes, MAX_ERRORS), 1)
    return {trial: as_text(error) if k < MAX_ERRORS else "" for k, (trial, error) in kept}


def check_outcome(outcome: Outcome, count: int, spec: TaskSpec) -> None:
    for column in outcome.fitness, outcome.scores, *outcome.measures.columns():
        require(column.dtype == np.float64, "a column has the wrong type")
        require(column.shape == (count,), "a column has the wrong length")
    if not (np.isfinite(outcome.fitness).all() and np.isfinite(outcome.scores).all()):
        sound = np.isfinite(outcome.fitness) & np.isfinite(outcome.scores)
        require((sound | np.isnan(outcome.fitness)).all(), "a score is not finite")
    in_order = sorted(trial for trial in outcome.errors if 0 <= trial < count)
    require([*outcome.errors] == in_order, "the errors do not follow the trials")
    if outcome.genomes is not None:
        require(outcome.genomes.ancestry.shape[:1] == (count,), "the wrong number of genomes")
        check_genomes(outcome.genomes, spec.inputs, spec.outputs, spec.memory)
    for trial, attachment in outcome.attachments.items():
        require(0 <= trial < count, "an attachment belongs to no trial")
        attachment.check(spec.inputs, outcome.genomes and outcome.genomes.part(trial, trial + 1))
