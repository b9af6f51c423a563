"""One Python file that needs only NumPy."""

from importlib.resources import files
from inspect import getsource
from string import Template

from skerry.exporting.columns import columns_of
from skerry.exporting.stages import Stage, stages_of
from skerry_common.arrays import Floats
from skerry_common.columns.rows import MISSING
from skerry_common.columns.spelling import clock_seconds, fold_category, fold_name
from skerry_common.functions import MAX_VALUE, numpy_source
from skerry_common.genome.checking import has_memory
from skerry_common.genome.stripping import stripped
from skerry_common.interface import Interface
from skerry_common.network.network import Network


def to_python(network: Network, whole: Interface | None = None) -> str:
    """`whole` has the unused columns too, which rows without names may still hold."""
    genome, interface = network.genome, network.interface
    plan, scaling = stages_of(genome, interface.forecast > 0), interface.scaling()
    known = interface.timeline.known if interface.timeline else ()
    values = columns_of(interface)._asdict() | {
        "with_unused": columns_of(whole or interface).names,
        "targets": interface.targets(),
        "labels": [each.label for each in interface.outputs],
        "missing": [*MISSING, *interface.missing],
        "input_scaling": scaling[: genome.inputs].T.tolist(),
        "output_scaling": scaling[genome.inputs :, :2].T.tolist(),
        "outputs": plan.outputs.tolist(),
        "next_state": plan.next_state.tolist(),
        "input_state": plan.input_state.tolist(),
        "consecutive": interface.timeline is not None,
        "remembers": bool(has_memory(stripped(genome))),
        "forecast": interface.forecast,
        "ahead": [k for k, name in enumerate(columns_of(interface).names) if name in known],
        "keys": interface.timeline.keys if interface.timeline else (),
        "width": len(plan.next_state) + len(genome.neurons),
        "most": MAX_VALUE,
    }
    return Template(files(__package__).joinpath("standalone.py.in").read_text("utf-8")).substitute(
        {name: ascii(value) for name, value in values.items()},  # As literals, text stays text.
        digest=network.digest,
        activate=numpy_source(),
        stages="[\n" + "".join(f"        {_stage(stage)},\n" for stage in plan.stages) + "    ]",
        spelling="\n\n".join(map(getsource, (fold_name, fold_category, clock_seconds))).rstrip(),
    )


def _stage(stage: Stage) -> str:
    weights = f"[{', '.join(map(_numbers, stage.weights))}]"
    parts = stage.sources.tolist(), weights, _numbers(stage.biases), stage.previous.tolist()
    return f"({stage.function:d}, {', '.join(map(str, parts))})"


def _numbers(values: Floats) -> str:
    return f"[{', '.join(str(value) if value else '0' for value in values)}]"
