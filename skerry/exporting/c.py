"""One C99 header: tables for flash, and a loop over them that sums in skerry's own order."""

import copy
from collections.abc import Iterator

import numpy as np

from skerry.exporting.c_source import TEST_STEPS, Footprint, Tables, filled, float_literal, listed
from skerry.exporting.columns import Columns, check_floats, columns_of, made_up_rows, split_centers
from skerry.exporting.stages import depths
from skerry_common.arrays import Doubles, Indices
from skerry_common.formulas import INFIX, Operation
from skerry_common.functions import MAX_VALUE, Function
from skerry_common.genome.genomes import Genomes, offsets
from skerry_common.network.network import Network

_CODE, _CODE_FOR_A_LINE = 480, 8  # In bytes.
_FORMS: dict[Operation, str] = INFIX | {
    "fma": "${{P}}_FMA({}, {}, {})",
    "abs": "{0} < 0.0f ? -{0} : {0}",
    "max": "{0} > {1} ? {0} : {1}",
    "min": "{0} < {1} ? {0} : {1}",
    "if_above": "{} > {} ? {} : {}",
}
_SHIFT = """    /* Every value becomes a step older. The newest are written before they are read. */
    for (long k = {last}; k > 0; k--) ((volatile float *)value)[k] = value[k - 1];"""

_BRIDGE = """\
    /* A forecaster repeats an input in a gap, and takes its first value as its whole past. */
    for (long k = 0; k < {inputs}; k++) {{
        const struct ${{p}}_inputs_row *input = &${{p}}_table_inputs[k];
        const long now = ${{P}}_READ(input->slot);
        const long end = k + 1 < {inputs} ? (long)${{P}}_READ(input[1].slot) : {end};
        const float x = ${{p}}_cell(inputs, ${{P}}_READ(input->column));
        if (${{P}}_READ(input->reading) == -1 && x - x != 0.0f) value[now] = value[now + 1];
        if (value[{started}] == 0.0f)
            for (long old = now + 1; old < end; old++) value[old] = value[now];
    }}
    value[{started}] = 1.0f;
"""


def footprint_of(network: Network) -> Footprint:
    genome, slot = network.genome, _slots(network)
    code = _CODE + _CODE_FOR_A_LINE * _cases(genome).count("\n")
    tables = _tables(network, columns_of(network.interface), slot).bytes
    ram = 4 * (int(slot[-1]) + (network.interface.forecast > 0))
    return Footprint(code, tables, ram, network.links, len(genome.neurons) - genome.inputs)


def to_c(network: Network, prefix: str) -> str:
    check_floats(network.interface)
    genome, columns, slot = network.genome, columns_of(network.interface), _slots(network)
    inputs, bridges = genome.inputs, network.interface.forecast > 0
    tables = _tables(network, columns, slot)
    return filled(
        *("network.h.in", network, columns, prefix),
        footprint=footprint_of(network),
        slots=slot[-1] + bridges,
        index=tables.type_of("sources"),
        input_neurons=inputs,
        other_neurons=len(genome.neurons) - inputs,
        offsets=listed(map(repr, columns.offsets)),
        cells="".join(_cell_rules(columns)),
        most=float_literal(MAX_VALUE),
        cases=_cases(genome),
        tables=tables,
        test_tables=_test(network, columns),
        shift=_SHIFT.format(last=slot[-1] - 1) if slot[-1] > len(genome.neurons) else "",
        bridge=_BRIDGE.format(inputs=inputs, end=slot[inputs], started=slot[-1]) * bridges,
    )


def _slots(network: Network) -> Indices:
    return offsets(depths(network.genome, network.interface.forecast > 0) + 1)


def _cases(genome: Genomes) -> str:
    return "\n".join(_case(Function(each)) for each in np.unique(genome.neurons["function"]))


def _case(function: Function) -> str:
    lines, result = function.formula.source(_FORMS, "const float {} = {};", "{}f")
    lines = ["const float before = own[1];"] * bool(function.by_before) + lines
    body = "".join(f"        {line}\n" for line in [*lines, f"return {result};"])
    return f"    case {function:d}: {{ /* {function.name.lower()} */\n{body}    }}"


def _cell_rules(columns: Columns) -> Iterator[str]:
    for k, (codes, offset) in enumerate(zip(columns.codes, columns.offsets, strict=True)):
        for code in codes:
            coded = f"column == {k} && x == {float_literal(code)}"
            yield f"    if ({coded}) return (x - x) / (x - x);\n"
        if offset:
            far = f"x {'>' if offset > 0 else '<'} {float_literal(offset / 2)}"
            yield f"    if (column == {k} && {far}) return x - {float_literal(offset)};\n"


def _tables(network: Network, columns: Columns, slot: Indices) -> Tables:
    genome, tables, inputs = network.genome, Tables(), network.genome.inputs
    neurons, (center, scale, squash) = genome.neurons, network.interface.scaling().T
    coarse, fine = split_centers(network.interface, columns)
    counts = np.bincount(genome.links["target"], minlength=len(neurons))
    scaling = {"center": coarse, "fine": fine, "scale": scale[:inputs], "squash": squash[:inputs]}
    places = {"column": columns.column_of, "reading": columns.reading, "slot": slot[:inputs]}
    tables.structs("inputs", scaling | places)
    own = {name: neurons[name][inputs:] for name in ("bias", "function")}
    tables.structs("neurons", own | {"slot": slot[inputs:-1], "links": counts[inputs:]})
    ends = {"center": center[inputs:], "scale": scale[inputs:]}
    tables.structs("outputs", ends | {"slot": slot[-genome.outputs - 1 : -1]})
    tables.array("weights", genome.links["weight"])
    tables.array("sources", slot[genome.links["source"]] + genome.links["delay"])
    return tables


def _test(network: Network, columns: Columns) -> Tables:
    """Made-up rows, with what skerry itself makes of them."""
    rows = made_up_rows(network.interface, TEST_STEPS, np.random.default_rng(0))
    rows, fresh = rows.astype(np.float32).astype(np.float64), copy.copy(network)
    expected: Doubles = np.array([fresh.step(columns.raw(row)) for row in rows])
    size = abs(expected).max(axis=0) + abs(network.interface.scaling()[network.genome.inputs :, 1])
    tables = Tables()
    for name, values in ("inputs", rows), ("outputs", expected), ("tolerances", 1e-4 * size):
        tables.array(f"test_{name}", values)
    return tables
