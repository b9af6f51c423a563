"""One C99 header: tables for flash, and a loop over them that sums in skerry's own order."""

import copy
import re
from collections.abc import Iterable, Iterator
from importlib.resources import files
from string import Template

import numpy as np

from skerry.exporting.columns import MAX_FLOAT, Columns, check_floats, columns_of, split_centers
from skerry.exporting.stages import depths
from skerry_common.arrays import Doubles
from skerry_common.errors import UserError
from skerry_common.formulas import INFIX, Operation
from skerry_common.functions import MAX_VALUE, Function
from skerry_common.genome.genomes import offsets
from skerry_common.network.network import Network

_TEST_STEPS = 6
_FORMS: dict[Operation, str] = INFIX | {
    "fma": "${{P}}_FMA({}, {}, {})",
    "abs": "{0} < 0.0f ? -{0} : {0}",
    "max": "{0} > {1} ? {0} : {1}",
    "min": "{0} < {1} ? {0} : {1}",
    "if_above": "{} > {} ? {} : {}",
}
_SHIFT = """    /* Every value becomes a step older. The newest are written before they are read. */
    for (long k = {last}; k > 0; k--) value[k] = value[k - 1];"""

_BRIDGE = """\
    /* A forecaster repeats an input in a gap, and takes its first value as its whole past. */
    for (long k = 0; k < {inputs}; k++) {{
        const long now = input[k].slot, end = k + 1 < {inputs} ? input[k + 1].slot : neuron[0].slot;
        const float x = {p}_cell(inputs, input[k].column);
        if (input[k].reading == -1 && x - x != 0.0f) value[now] = value[now + 1];
        if (value[{started}] == 0.0f)
            for (long old = now + 1; old < end; old++) value[old] = value[now];
    }}
    value[{started}] = 1.0f;
"""


def to_c(network: Network, prefix: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,40}", prefix):
        raise UserError(f"--prefix {prefix!r} is not a C name. Use letters, digits and _.")
    check_floats(network.interface)
    names = {"p": prefix, "P": prefix.upper()}
    columns, used = columns_of(network.interface), {*network.genome.neurons["function"].tolist()}
    cases = [_case(Function(each)) for each in sorted(used)]
    return Template(files(__package__).joinpath("network.h.in").read_text()).substitute(
        names
        | _words(network, columns)
        | _tables(network, columns, prefix)
        | _test(network, columns),
        digest=network.digest,
        neurons=network.neurons,
        links=network.links,
        inputs=len(columns.names),
        outputs=network.genome.outputs,
        offsets=_list(map(repr, columns.offsets)),
        cells="".join(_cell_rules(columns)),
        most=_float(MAX_VALUE),
        cases=Template("\n".join(cases)).substitute(names),
    )


def _case(function: Function) -> str:
    lines, result = function.formula.source(_FORMS, "const float {} = {};", "{}f")
    lines = ["const float before = own[1];"] * bool(function.by_before) + lines
    body = "".join(f"        {line}\n" for line in [*lines, f"return {result};"])
    return f"    case {function:d}: {{ /* {function.name.lower()} */\n{body}    }}"


def _words(network: Network, columns: Columns) -> dict[str, str]:
    outputs = network.interface.outputs
    return {
        "input_names": _list(map(_string, columns.names)),
        "output_names": _list(_string(each.name) for each in outputs),
        "labels": _list(_string("" if each.label is None else str(each.label)) for each in outputs),
        "categories": _list(_string(name) for names in columns.categories for name in names),
        "category_start": _list(offsets(np.array([*map(len, columns.categories)]))),
    }


def _cell_rules(columns: Columns) -> Iterator[str]:
    for k, (codes, offset) in enumerate(zip(columns.codes, columns.offsets, strict=True)):
        for code in codes:
            yield f"    if (column == {k} && x == {_float(code)}) return (x - x) / (x - x);\n"
        if offset:
            far = f"x {'>' if offset > 0 else '<'} {_float(offset / 2)}"
            yield f"    if (column == {k} && {far}) return x - {_float(offset)};\n"


def _tables(network: Network, columns: Columns, prefix: str) -> dict[str, object]:
    genome, scaling = network.genome, network.interface.scaling()
    neurons, links, inputs = genome.neurons, genome.links, genome.inputs
    bridges = network.interface.forecast > 0
    slot = offsets(depths(genome, bridges) + 1)
    counts = np.bincount(links["target"], minlength=len(neurons))
    numbers = *split_centers(network.interface, columns), *scaling[:inputs, 1:].T
    return {
        "slots": slot[-1] + bridges,
        "index": "unsigned "
        + ("char" if slot[-1] < 2**8 else "short" if slot[-1] < 2**16 else "int"),
        "signed": "short" if max(inputs, len(columns.names)) < 2**15 else "long",
        "input_neurons": inputs,
        "other_neurons": len(neurons) - inputs,
        "input_table": _structs(*numbers, columns.column_of, columns.reading, slot[:inputs]),
        "neuron_table": _structs(
            neurons["bias"][inputs:], slot[inputs:-1], counts[inputs:], neurons["function"][inputs:]
        ),
        "output_table": _structs(*scaling[inputs:, :2].T, slot[-genome.outputs - 1 : -1]),
        "weights": _list(map(_float, links["weight"])),
        "sources": _list(slot[links["source"]] + links["delay"]),
        "shift": _SHIFT.format(last=slot[-1] - 1) if slot[-1] > len(neurons) else "",
        "bridge": _BRIDGE.format(p=prefix, inputs=inputs, started=slot[-1]) if bridges else "",
    }


def _test(network: Network, columns: Columns) -> dict[str, str]:
    """Made-up rows of ordinary size, with what skerry itself makes of them."""
    rng, scaling = np.random.default_rng(0), network.interface.scaling()
    rows = np.zeros((_TEST_STEPS, len(columns.names)))
    for each, column in zip(network.interface.inputs, columns.column_of, strict=True):
        if each.kind == "category":
            rows[:, column] = rng.integers(len(columns.categories[column]), size=_TEST_STEPS)
        elif each.kind != "missing":
            rows[:, column] = each.center + rng.uniform(-1, 1, _TEST_STEPS) / (each.scale or 1)
    rows, fresh = rows.astype(np.float32).astype(np.float64), copy.copy(network)
    expected: Doubles = np.array([fresh.step(columns.raw(row)) for row in rows])
    size = abs(expected).max(axis=0) + abs(scaling[network.genome.inputs :, 1])
    return {
        "test_inputs": _structs(*rows.T),
        "test_outputs": _structs(*expected.T),
        "tolerance": _list(map(_float, 1e-4 * size)),
    }


def _float(value: float) -> str:
    if not abs(value) <= MAX_FLOAT:
        raise UserError(f"{value:g} is too large for a C float. Rescale that column and run again.")
    return f"{np.float32(value)!s}f"


def _string(text: str) -> str:
    """Anything but plain characters as octal bytes, so that no name can end its string."""
    data = text.encode(errors="replace")
    return '"' + re.sub(rb"[^\w .,()=+-]", lambda m: b"\\%03o" % m[0][0], data).decode() + '"'


def _structs(*fields: Iterable[float]) -> str:
    rows = [
        [
            _float(float(cell)) if isinstance(cell, float | np.floating) else str(cell)
            for cell in row
        ]
        for row in zip(*fields, strict=True)
    ]
    return _list("{" + ", ".join(row) + "}" for row in rows)


def _list(items: Iterable[object]) -> str:
    """C has no empty arrays, so nothing becomes a 0."""
    lines = [""]
    for item in items:
        if lines[-1] and len(lines[-1]) + len(str(item)) > 90:
            lines.append("")
        lines[-1] += f" {item},"
    return "".join(f"\n       {line or ' 0'}" for line in lines) + "\n    "
