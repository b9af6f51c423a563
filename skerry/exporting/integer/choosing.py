"""The narrowest integers at which a network still scores as it did."""

import logging
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from skerry.exporting.integer.calibration import Inputs, deviation, made_up, peaks_of
from skerry.exporting.integer.networks import IntegerNetwork, Recorder
from skerry.exporting.integer.quantising import Precision, quantise
from skerry.invocation import stored_task
from skerry.picking import Picked
from skerry.scoring import score_on
from skerry.tables.reading.options import ReadOptions
from skerry.tables.settings import listed
from skerry.tasks.catalog import is_table
from skerry.wording import capitalised
from skerry_common.errors import RunError, UserError
from skerry_common.functions import WIDE
from skerry_common.genome.stripping import keeping, stripped
from skerry_common.network.network import Network

log = logging.getLogger("skerry")
# Less headroom gives finer values, and another rounding for a network that is sensitive to it.
_PRECISIONS = Precision(8, 4), Precision(16, 4), Precision(16, 2), Precision(16, 1.25)
_ACCURACY_LOST, _SHARE_LOST = 0.005, 0.03
# A few rows or episodes can miss what 8 bits lose, so their outputs must be near the floats too.
_NEAR = 0.01


class Chosen(NamedTuple):
    network: IntegerNetwork
    remarks: list[str]  # What was measured.


class _Score(NamedTuple):
    value: float
    unit: str
    basis: str
    sign: int
    tolerance: float
    doubt: float  # What chance explains of a difference.
    failures: int

    def lost(self, other: _Score) -> float:
        worse = self.sign * (self.value - other.value)
        return math.inf if other.failures > self.failures else worse


_Scorer = Callable[[Network], _Score]


def choose(picked: Picked, task: object, settings: dict[str, Any], bits: int | None) -> Chosen:
    """Without `task`, that of the network's run is used. Given `bits`, nothing is refused."""
    network, scorer = picked.network, partial(_scorer, picked.context)
    if bits not in (None, 8, 16):
        raise UserError(f"--bits is {bits}. Give 8 or 16, or leave it out to have it chosen.")
    if any(each in WIDE for each in network.genome.neurons["function"].tolist()):
        raise UserError(
            "This forecaster weighs its smoothers by logarithms, which integers cannot hold. "
            "Export it without --integer, or run again with --set task.smoothing=false."
        )
    if isinstance(task, str) and task == "none":
        return _unmeasured(network, bits, "--task is none.")
    recorder = Recorder(network.genome, network.interface)
    try:
        own, own_settings, files = _task_of(picked)
        log.info("Measuring the network in floats, and then in integers.")
        for file in files:  # So that the ranges cover all that the run saw.
            if task is not None or file != own:
                scorer(file, own_settings)(recorder)
        if task is None:
            exact = (score := scorer(own, own_settings | settings))(recorder)
    except (UserError, RunError) as error:
        if task is None:
            return _unmeasured(network, bits, str(error))
    if task is not None:
        exact = (score := scorer(task, settings))(recorder)
    elif files:
        exact = exact._replace(basis=f"{exact.basis}, which its run has seen")
    inputs = Inputs(*recorder.seen())
    return _measured(network, inputs if len(inputs.raw) else made_up(network), score, exact, bits)


def _measured(
    network: Network, inputs: Inputs, score: _Scorer, exact: _Score, bits: int | None
) -> Chosen:
    quantised, tried = _quantiser(network, inputs), []
    for how in (each for each in _PRECISIONS if bits in (None, each.bits)):
        integer = quantised(how)
        off = deviation(integer, inputs)
        if how.bits == 8 and not bits and off > _NEAR:
            continue
        tried.append((own := score(integer), integer, off))
        if exact.lost(own) <= exact.tolerance / 2:
            break
    own, integer, off = min(reversed(tried), key=lambda each: exact.lost(each[0]))
    scores = f"{own.value:.5g} in {integer.program.bits} bits, and {exact.value:.5g} in floats"
    if not bits and exact.lost(own) > max(exact.tolerance, exact.doubt):
        # An error that is all but 0 may grow manyfold, and still be nothing beside a blind guess's.
        genome = network.genome
        blind = Network(
            keeping(genome, genome.neurons["x"] >= 0, genome.links[:0]), network.interface
        )
        if not exact.lost(own) <= exact.lost(score(blind)) / 1000:
            raise UserError(
                f"The network falls off in integers: its {exact.unit} is {scores}. Export it "
                "without --integer, try a smaller one with --max-links, or accept that with "
                "--bits 16."
            )
    return Chosen(integer, [f"{capitalised(exact.unit)} {scores}, {exact.basis}.", _near(off)])


def _unmeasured(network: Network, bits: int | None, reason: str) -> Chosen:
    inputs = made_up(network)
    integer = _quantiser(network, inputs)(Precision(bits or 16, 4))
    log.warning(
        "%s So the ranges come from made-up inputs, and the score is not measured. "
        "Name the task or its data with --task.",
        reason,
    )
    remark = f"It has {integer.program.bits}-bit weights, and its ranges are from made-up inputs."
    return Chosen(integer, [remark, _near(deviation(integer, inputs))])


def _quantiser(network: Network, inputs: Inputs) -> Callable[[Precision], IntegerNetwork]:
    lean, interface = stripped(network.genome), network.interface
    peaks = peaks_of(Network(lean, interface), inputs)
    return lambda how: IntegerNetwork(
        network.genome, interface, quantise(lean, interface, peaks, how)
    )


def _near(deviation: float) -> str:
    return f"Its outputs differ from the floats by {deviation:.2%} of their spread."


def _task_of(picked: Picked) -> tuple[str, dict[str, Any], list[str]]:
    """A run's task, the settings that scoring takes, and all its data files."""
    task, settings = stored_task(picked.folder)
    if not is_table(task, settings):
        return task, settings, []
    # The network itself knows the roles of the columns.
    reading = {name: settings[name] for name in ReadOptions.__struct_fields__ if name in settings}
    return task, reading, [task, *listed(settings.get("files"))]


def _scorer(context: object, task: object, settings: dict[str, Any]) -> _Scorer:
    def score(network: Network) -> _Score:
        figures, _ = score_on(network, task, settings, 0, context)
        count, unit = figures.get("episodes") or figures["rows"], figures["unit"]
        kind = "episode" if "episodes" in figures else "example"
        where = f" of {Path(task).name}" if isinstance(task, str | Path) else ""
        basis = f"on {count:,} {kind}{'s' * (count > 1)}{where}"
        value, sign = figures["score"], -1 if figures.get("minimize", unit != "accuracy") else 1
        tolerance = _SHARE_LOST * abs(value)
        doubt = 2 * math.sqrt(2) * figures.get("standard_error", 0)
        if kind == "example" and sign > 0:  # Such as accuracy. One example may lie on a boundary.
            tolerance, doubt = _ACCURACY_LOST, 1.5 / count
        return _Score(value, unit, basis, sign, tolerance, doubt, figures.get("failures", 0))

    return score
