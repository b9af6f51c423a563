"""An ONNX graph of few and plain operators, which converters for microcontrollers take too."""

import json
from functools import cache
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from skerry.exporting.columns import (
    IS_MISSING,
    MAX_FLOAT,
    VALUE,
    Columns,
    check_floats,
    columns_of,
    split_centers,
)
from skerry.exporting.stages import Stages, stages_of
from skerry_common import __version__
from skerry_common.arrays import Doubles, Indices
from skerry_common.formulas import Operation
from skerry_common.functions import MAX_VALUE
from skerry_common.genome.checking import has_memory
from skerry_common.genome.genomes import offsets
from skerry_common.interface import Interface
from skerry_common.network.network import Network

_OPSET, _IR_VERSION = 13, 7  # Old enough for every runtime in use.
_OPERATORS = {
    "+": "Add",
    "-": "Sub",
    "*": "Mul",
    "/": "Div",
    "abs": "Abs",
    "max": "Max",
    "min": "Min",
}


class _Graph:
    """Tensors go by their names, and anything else becomes a constant."""

    def __init__(self, bounded: bool) -> None:
        """Only memory can take a value to `MAX_VALUE`, so other networks need no such bound."""
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._number, self._bounded = cache(self.constant), bounded

    def __call__(self, operator: str, *operands: ArrayLike, to: str = "", **attributes: Any) -> str:
        names, result = [self._name(each) for each in operands], to or f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def _name(self, operand: ArrayLike) -> str:
        """Some converters broadcast only between tensors of one rank."""
        if isinstance(operand, str):
            return operand
        if isinstance(operand, float):
            return self._number(((operand,),))
        return self.constant(np.atleast_2d(operand))

    def constant(self, value: ArrayLike) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return str(self.constants[-1].name)

    def publish(self, tensor: str, name: str) -> None:
        if not (self.nodes and self.nodes[-1].output == [tensor]):
            self("Identity", tensor)
        self.nodes[-1].output[0] = name

    def changed(self, operator: str, tensor: str, by: Doubles) -> str:
        """Add, Sub or Mul, unless it would change nothing."""
        return tensor if (by == (operator == "Mul")).all() else self(operator, tensor, by)

    def pick(self, tensor: str, places: ArrayLike, width: int = -1) -> str:
        """Columns of a tensor; `width`, its own, lets a pick of all of them be skipped."""
        if np.size(places) == width and np.array_equal(places, np.arange(width)):
            return tensor
        return self("Gather", tensor, self.constant(np.asarray(places, np.int64)), axis=1)

    def joined(self, parts: list[str]) -> str:
        return parts[0] if len(parts) == 1 else self("Concat", *parts, axis=1)

    def clip(self, tensor: str, bound: float) -> str:
        return self("Clip", tensor, self._number(-bound), self._number(bound))

    def step(self, operation: Operation, *operands: str | float) -> str:
        """Of a formula."""
        match operation, operands:
            case "fma", (a, b, c):
                return self("Add", self("Mul", a, b), c)
            case "if_above", (a, b, then, otherwise):
                return self("Where", self("Greater", a, b), then, otherwise)
            case "max", (a, 0.0):
                return self("Relu", a)
            case "max" | "min", (str(a), float(b)) if abs(b) == MAX_VALUE and not self._bounded:
                return a
        return self(_OPERATORS[operation], *operands)


def to_onnx(network: Network) -> bytes:
    genome, interface, g = network.genome, network.interface, _Graph(has_memory(network.genome))
    check_floats(interface)
    bridges = interface.forecast > 0
    columns, plan, scaling = columns_of(interface), stages_of(genome, bridges), interface.scaling()
    kept = len(plan.next_state)
    raw, coded = _cells(g, columns)
    # The values so far, in blocks, with the place of each one's first column.
    blocks = ["state"] * bool(kept) + [_inputs(g, raw, coded, columns, interface)]
    if bridges:
        blocks = _bridged(g, raw, coded, columns, plan, blocks[1])
    widths = [kept] * bool(kept) + [genome.inputs] + [len(each.biases) for each in plan.stages]
    starts = offsets(np.array(widths))

    def read(places: Indices) -> str:
        """Joins only the blocks that hold them, which keeps a deep network's graph small."""
        block = starts.searchsorted(places, "right") - 1
        used, among = np.unique(block, return_inverse=True)
        parts, start = [blocks[k] for k in used], offsets(starts[used + 1] - starts[used])
        return g.pick(g.joined(parts), places - starts[block] + start[among], start[-1])

    for stage in plan.stages:
        sums = g("Gemm", read(stage.sources), stage.weights, g.constant(stage.biases))
        previous = read(stage.previous) if len(stage.previous) else ""
        names = {"total": sums, "before": previous}
        blocks.append(stage.function.formula.translated(g.step, names.__getitem__))
    center, scale = scaling[genome.inputs :, :2].T
    outputs = g.changed("Add", g.changed("Mul", read(plan.outputs), scale), center)
    final = _with_probabilities(g, outputs, interface)
    given, made = [_rows("inputs", len(columns.names))], [_rows("outputs", genome.outputs)]
    if kept:
        after = read(plan.next_state)
        if bridges:
            after = g.joined([after, g("Max", g.pick("state", [kept]), 1.0)])
        g("Identity", after, to="next_state")
        given.append(_rows("state", kept + bridges))
        made.append(_rows("next_state", kept + bridges))
    g.publish(final, "outputs")
    model = helper.make_model(
        helper.make_graph(g.nodes, f"skerry-{network.digest}", given, made, g.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="skerry",
        producer_version=__version__,
    )
    facts = {
        "columns": columns.names,
        "kinds": columns.kinds,
        "categories": columns.categories,
        "offsets": columns.offsets,
        "outputs": [each.name for each in interface.outputs],
        "labels": [each.label for each in interface.outputs],
    }
    helper.set_model_props(model, {name: json.dumps(value) for name, value in facts.items()})
    return bytes(model.SerializeToString())


def _rows(name: str, width: int) -> Any:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", width])


def _cells(g: _Graph, columns: Columns) -> tuple[str, str]:
    """By input neuron: its cell less the offset, and any test for a code that stands for a gap."""
    raw, coded = g.pick("inputs", columns.column_of, len(columns.names)), ""
    for codes in zip_longest(*(columns.codes[k] for k in columns.column_of), fillvalue=MAX_FLOAT):
        equal = g("Equal", raw, np.array(codes))
        coded = g("Or", coded, equal) if coded else equal
    if (offset := np.take(columns.offsets, columns.column_of)).any():
        far = g("Greater", g("Mul", raw, np.sign(offset)), abs(offset) / 2)
        raw = g("Where", far, g("Sub", raw, offset), raw)
    return raw, coded


def _known(g: _Graph, tensor: str, coded: str) -> str:
    """NaN is not equal to itself."""
    number = g("Equal", tensor, tensor)
    return g("And", number, g("Not", coded)) if coded else number


def _inputs(g: _Graph, raw: str, coded: str, columns: Columns, interface: Interface) -> str:
    reading, scaling = np.array(columns.reading), interface.scaling()[: len(interface.inputs)]
    read = raw
    if (reading >= 0).any():
        is_category = g("Where", g("Equal", raw, reading.astype(float)), 1.0, 0.0)
        read = g("Where", reading >= 0, is_category, read)
    if (reading == IS_MISSING).any():
        is_missing = g("Where", _known(g, raw, coded), 0.0, 1.0)
        read = g("Where", reading == IS_MISSING, is_missing, read)
        coded = coded and g("And", coded, reading == VALUE)
    for part in split_centers(interface, columns):
        read = g.changed("Sub", read, part)
    scaled = g.changed("Mul", read, scaling[:, 1])
    if (reading == VALUE).any():
        scaled = g.clip(g("Where", _known(g, scaled, coded), scaled, 0.0), MAX_VALUE)
    if scaling[:, 2].any():
        return g("Div", scaled, g("Add", g("Mul", g("Abs", scaled), scaling[:, 2]), 1.0))
    return scaled


def _bridged(
    g: _Graph, raw: str, coded: str, columns: Columns, plan: Stages, inputs: str
) -> list[str]:
    """A forecaster's state and inputs. The state's last number is 0 until the first step."""
    kept, start = len(plan.next_state), plan.input_state
    given = g("Or", _known(g, g("Sub", raw, raw), coded), np.array(columns.reading) != VALUE)
    inputs = g("Where", given, inputs, g.pick("state", start[:-1]))
    owner = start.searchsorted(np.arange(kept), "right") - 1
    unset = g("And", g("Equal", g.pick("state", [kept]), 0.0), owner < len(start) - 1)
    first = g.pick(inputs, owner.clip(max=len(start) - 2))
    return [g("Where", unset, first, g.pick("state", np.arange(kept))), inputs]


def _with_probabilities(g: _Graph, outputs: str, interface: Interface) -> str:
    targets, classes, width = interface.targets(), interface.classes(), len(interface.outputs)
    if not classes:
        return outputs
    parts = []
    for name, places in targets.items():
        part = g.pick(outputs, places, width)
        parts.append(g("Softmax", part, axis=1) if name in classes else part)
    return g.pick(g.joined(parts), np.argsort(np.concatenate([*targets.values()])), width)
