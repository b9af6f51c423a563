"""A `Program` as one C99 header. What the network does not use is left out of its loops."""

import math
import re
import textwrap
from string import Template
from typing import NamedTuple

import numpy as np

from skerry.exporting.c_source import TEST_STEPS, Footprint, Tables, filled, listed, string
from skerry.exporting.columns import VALUE, Columns, columns_of, made_up_rows
from skerry.exporting.integer.ends import YES
from skerry.exporting.integer.functions import MOST, MOST_VALUE, ONE, SQUASH, TRANSLATIONS
from skerry.exporting.integer.networks import IntegerNetwork
from skerry.exporting.integer.program import Program
from skerry_common.arrays import Records
from skerry_common.columns.rows import spell
from skerry_common.functions import Function
from skerry_common.network.network import Network

# In bytes, fitted to random networks on a Cortex-M4.
_CODE, _CODE_FOR_MEMORY, _CODE_FOR_A_CURVE, _CODE_FOR_A_STEP = 600, 130, 34, 23

_SPARE = 8  # The values slide through this part more room, and so are seldom copied.

_SLIDE = """\
    /* Every value becomes a step older as its slot slides down, and now and then all move up. */
    if (!state->now) {{
        state->now = {room};
        for (${{p}}_long k = {last}; k >= 0; k--)
            ((volatile int16_t *)value)[k + {room}] = value[k];
    }}
    value += --state->now;
"""
_BRIDGE = """\
    /* A forecaster repeats an input in a gap, and takes its first value as its whole past. */
    if (x == ${P}_MISSING) value = own[1];
    for (int old = first ? ${P}_READ(input->past) : 0; old > 0; old--) own[old] = value;
"""
_ACTIVATE = "        total = ${p}_activate(${P}_READ(neuron->function), total, 0);"
_REMEMBER = """\
        {
            const int remembers = ${P}_READ(neuron->remembers);
            const int32_t before = remembers ? state->result[kept] : 0;
            if (remembers) {
                const int32_t keep = ${P}_READ(${p}_table_keeps[kept]);
                total = ${p}_limit(total + (keep == 65536 ? before : ${p}_times(before, keep)));
            }
            total = ${p}_activate(${P}_READ(neuron->function), total, before);
            if (remembers) state->result[kept++] = total;
        }"""


class Scale(NamedTuple):
    """An integer is its value times ten to the power of `decimals`, less `offset`."""

    decimals: int = 0
    offset: int = 0

    def __str__(self) -> str:
        power = f"{'times' if self.decimals > 0 else 'over'} 1e{abs(self.decimals)}"
        less = f" {'minus' if self.offset > 0 else 'plus'} {abs(self.offset)}"
        return (power * bool(self.decimals) + less * bool(self.offset)).strip()


def scales_of(network: Network, columns: Columns) -> list[Scale]:
    """By column."""
    assert isinstance(network, IntegerNetwork)
    numbers = _numbers(network.program, columns)
    return [_scale(numbers[k]) if k in numbers else Scale() for k in range(len(columns.names))]


def to_integer_c(network: IntegerNetwork, prefix: str, remarks: list[str]) -> tuple[str, Footprint]:
    program, columns = network.program, columns_of(network.interface)
    neurons, slots = program.neurons, program.slots
    functions = [int(f) for f in np.unique(neurons["function"]) if TRANSLATIONS[f].steps]
    tables, kept = _tables(program, columns, functions), int(neurons["remembers"].sum())
    slides = slots > len(program.inputs) + len(neurons)
    spare = min(slots // _SPARE, 2**15) * slides
    state = {
        f"int32_t result[{kept}]; /* Of the neurons that read their own last one. */": 4 * kept,
        f"int16_t value[{slots + spare}]; /* Each neuron's, then its earlier ones. */": 2
        * (slots + spare),
        "uint16_t now;": 2 * slides,
        "int16_t started;": 2 * program.bridges,
    }
    code = _CODE + _CODE_FOR_MEMORY * bool(kept)
    for steps, _, curves in map(TRANSLATIONS.__getitem__, functions):
        code += _CODE_FOR_A_STEP * len(steps) + _CODE_FOR_A_CURVE * len(curves)
    ram = sum(state.values())
    ram += -ram % 4 * (kept > 0)
    footprint = Footprint(code, tables.bytes, ram, len(program.weights) + kept, len(neurons))
    inputs, outputs = scales_of(network, columns), [*map(_scale, program.outputs)]
    squash = TRANSLATIONS[SQUASH].curves[0]
    text = filled(
        *("integer/integer.h.in", network, columns, prefix),
        remarks=_comment([*remarks, f"It needs {footprint}."]),
        input_scales=_described_inputs(network, columns, inputs),
        output_scales=_described_outputs(network, outputs),
        input_decimals=listed(each.decimals for each in inputs),
        input_offsets=listed(each.offset for each in inputs),
        output_decimals=listed(each.decimals for each in outputs),
        output_offsets=listed(each.offset for each in outputs),
        state="\n".join(f"    {member}" for member, size in state.items() if size),
        tables=tables,
        test_tables=_test(network, columns, inputs),
        weight=tables.type_of("weights"),
        index=tables.type_of("sources"),
        entry=tables.type_of("entries"),
        count="int" if neurons["links"].max() < 2**15 else "${p}_long",
        octave=2**program.table_bits // 2,
        rest=16 - program.table_bits,
        yes=YES,
        input_neurons=len(program.inputs),
        other_neurons=len(neurons),
        lasting=program.lasting,
        cases="\n".join(_case(function, 1 << k) for k, function in enumerate(functions)),
        codes="".join(_code_rules(columns, inputs)),
        squash=f"        if (${{P}}_READ(input->squashed)) x = ${{p}}_look_up({squash}, x);\n"
        * bool(program.inputs["function"].any()),
        first="!state->started" if program.bridges else 0,
        dropped=" >> 8" * (program.bits > 8),
        begin="    int kept = 0;\n" * bool(kept)
        + _SLIDE.format(room=spare + 1, last=slots - 2) * slides,
        bridge=_BRIDGE * (program.bridges and slides),
        started="    state->started = 1;\n" * program.bridges,
        activate=_REMEMBER if kept else _ACTIVATE,
    )
    return text, footprint


def _scale(row: Records) -> Scale:
    return Scale(round(math.log10(row["unit"])), int(row["offset"]))


def _numbers(program: Program, columns: Columns) -> dict[int, Records]:
    """By column, the input that reads its number."""
    rows = (row for row in program.inputs if columns.reading[row["neuron"]] == VALUE)
    return {columns.column_of[row["neuron"]]: row for row in rows}


def _tables(program: Program, columns: Columns, functions: list[int]) -> Tables:
    def fields(rows: Records, names: str) -> dict[str, np.ndarray]:
        return {name: rows[name] for name in names.split()}

    tables, inputs, neurons = Tables(), program.inputs, program.neurons
    places = {"column": columns.column_of, "reading": columns.reading}
    own = {name: np.take(values, inputs["neuron"]) for name, values in places.items()}
    own |= fields(inputs, "center gain narrow slot" + " past" * program.bridges)
    tables.structs("inputs", own | {"squashed": inputs["function"] > 0})
    bits = np.zeros(len(Function), np.int64)
    bits[functions] = 1 << np.arange(len(functions))
    own = fields(neurons, "bias links first widen narrow slot remembers")
    tables.structs("neurons", own | {"function": bits[neurons["function"]]})
    tables.structs("outputs", fields(program.outputs, "center gain slot"))
    tables.structs("curves", fields(program.curves, "first length reach top bottom shift"))
    for name in "weights", "sources", "entries":
        tables.array(name, getattr(program, name))
    if neurons["remembers"].any():
        tables.array("keeps", neurons["keep"][neurons["remembers"] > 0])
    return tables


def _case(function: int, bit: int) -> str:
    steps, result, _ = TRANSLATIONS[function]
    lines = [
        *(f"const int32_t t{k} = {step};" for k, step in enumerate(steps)),
        f"return {result};",
    ]
    body = Template("".join(f"        {line}\n" for line in lines))
    source = body.substitute(ours="${p}_", look_up="${p}_look_up(")
    return f"    if (function & {bit}) {{ /* {Function(function).name.lower()} */\n{source}    }}"


def _code_rules(columns: Columns, scales: list[Scale]) -> list[str]:
    """A number that stands for a missing value is understood if it can be passed at all."""
    return [
        f"    if (${{P}}_READ(input->column) == {k} && x == {round(given)}) x = ${{P}}_MISSING;\n"
        for k, (codes, scale) in enumerate(zip(columns.codes, scales, strict=True))
        for code in codes
        if abs(given := code * 10.0**scale.decimals - scale.offset) < 2 * MOST
    ]


def _test(network: IntegerNetwork, columns: Columns, scales: list[Scale]) -> Tables:
    rows = made_up_rows(network.interface, TEST_STEPS, np.random.default_rng(0))
    units, offsets = 10.0 ** np.array([s.decimals for s in scales]), [s.offset for s in scales]
    given = (np.rint(rows * units) - offsets).clip(-MOST, MOST)
    rows, tables = (given + offsets) / units, Tables()
    tables.array("test_inputs", given.astype(np.int64))
    tables.array("test_outputs", network.integers(columns.raw(rows), np.array([0, len(rows)])))
    return tables


def _described_inputs(network: IntegerNetwork, columns: Columns, scales: list[Scale]) -> str:
    lines, numbers = [], _numbers(network.program, columns)
    read = {columns.column_of[neuron] for neuron in network.program.inputs["neuron"]}
    for k, (name, scale) in enumerate(zip(columns.names, scales, strict=True)):
        words = [f"inputs[{k}] = {string(name)}", str(scale)]
        if k not in read:
            words.append("(not used)")
        elif (row := numbers.get(k)) is not None and abs(row["gain"]) == ONE:
            center, span = row["center"] + row["offset"], MOST_VALUE * 2.0 ** row["narrow"]
            low, high = (
                spell(round((center + each) / row["unit"], scale.decimals))
                for each in (-span, span)
            )
            words.append(f"(from {low} to {high})")
        lines.append(" *     " + " ".join(filter(None, words)))
    return "\n".join(lines)


def _described_outputs(network: Network, scales: list[Scale]) -> str:
    lines = []
    for k, (output, scale) in enumerate(zip(network.interface.outputs, scales, strict=True)):
        label = "" if output.label is None else f" is {string(str(output.label))},"
        lines.append(f" *     outputs[{k}] = {string(output.name)}{label} {scale}".rstrip(", "))
    return "\n".join(lines)


def _comment(sentences: list[str]) -> str:
    """They may quote a file's name, or a task's unit."""
    plain = re.sub(r"[^\w ,.%:()+-]", "_", " ".join(sentences), flags=re.ASCII)
    return textwrap.fill(plain, 100, initial_indent=" * ", subsequent_indent=" * ")
