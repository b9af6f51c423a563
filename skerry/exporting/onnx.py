"""An ONNX graph of standard operators."""

import json
from functools import cache
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from skerry.exporting.columns import (
    IS_MISSING,
    VALUE,
    Columns,
    check_floats,
    columns_of,
    split_centers,
)
from skerry.exporting.stages import Stages, stages_of
from skerry_common import __version__
from skerry_common.arrays import Indices
from skerry_common.formulas import Operation
from skerry_common.functions import MAX_VALUE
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

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._number = cache(self.constant)

    def __call__(self, operator: str, *operands: ArrayLike, to: str = "", **attributes: Any) -> str:
        names = [self._name(each) for each in operands]
        result = to or f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def _name(self, operand: ArrayLike) -> str:
        if isinstance(operand, str):
            return operand
        return self._number(operand) if isinstance(operand, float) else self.constant(operand)

    def constant(self, value: ArrayLike) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return str(self.constants[-1].name)

    def pick(self, tensor: str, places: ArrayLike, width: int = -1, to: str = "") -> str:
        """Columns of a tensor; `width`, its own, lets a pick of all of them be skipped."""
        if np.size(places) == width and np.array_equal(places, np.arange(width)) and not to:
            return tensor
        return self("Gather", tensor, np.asarray(places, np.int64), axis=1, to=to)

    def clip(self, tensor: str, bound: float) -> str:
        return self("Clip", tensor, -bound, bound)

    def step(self, operation: Operation, *operands: str | float) -> str:
        """Of a formula."""
        if operation == "fma":
            return self("Add", self("Mul", *operands[:2]), operands[2])
        if operation == "if_above":
            return self("Where", self("Greater", *operands[:2]), *operands[2:])
        return self(_OPERATORS[operation], *operands)


def to_onnx(network: Network) -> bytes:
    genome, interface, g = network.genome, network.interface, _Graph()
    check_floats(interface)
    bridges = interface.forecast > 0
    columns, plan, scaling = columns_of(interface), stages_of(genome, bridges), interface.scaling()
    kept = len(plan.next_state)
    # The values so far, in blocks, with the place of each one's first column.
    raw = g.pick(_cells(g, columns), columns.column_of, len(columns.names))
    blocks = ["state"] * bool(kept) + [_inputs(g, raw, columns, interface)]
    if bridges:
        blocks = _bridged(g, raw, columns, plan, blocks[1])
    widths = [kept] * bool(kept) + [genome.inputs] + [len(each.biases) for each in plan.stages]
    starts = offsets(np.array(widths))

    def read(places: Indices, to: str = "") -> str:
        """Joins only the blocks that hold them, which keeps a deep network's graph small."""
        block = starts.searchsorted(places, "right") - 1
        used, among = np.unique(block, return_inverse=True)
        parts, start = [blocks[k] for k in used], offsets(starts[used + 1] - starts[used])
        joined = parts[0] if len(parts) == 1 else g("Concat", *parts, axis=1)
        return g.pick(joined, places - starts[block] + start[among], start[-1], to)

    for stage in plan.stages:
        sums = g("Gemm", read(stage.sources), stage.weights, stage.biases)
        previous = read(stage.previous) if len(stage.previous) else ""
        names = {"total": sums, "before": previous}
        blocks.append(stage.function.formula.translated(g.step, names.__getitem__))
    center, scale = scaling[genome.inputs :, :2].T
    _with_probabilities(g, g("Add", g("Mul", read(plan.outputs), scale), center), interface)
    given, made = [_rows("inputs", len(columns.names))], [_rows("outputs", genome.outputs)]
    if kept:
        after = read(plan.next_state, to="remembered" if bridges else "next_state")
        if bridges:
            g("Pad", after, np.array([0, 0, 0, 1], np.int64), 1.0, to="next_state")
        given.append(_rows("state", kept + bridges))
        made.append(_rows("next_state", kept + bridges))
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


def _cells(g: _Graph, columns: Columns) -> str:
    """The inputs less their offsets, and NaN for the numbers that stand for a missing value."""
    cells, offset = "inputs", np.array(columns.offsets)
    for codes in zip_longest(*columns.codes, fillvalue=np.nan):
        cells = g("Where", g("Equal", cells, np.array(codes)), np.nan, cells)
    if offset.any():
        far = g("Greater", g("Mul", cells, np.sign(offset)), abs(offset) / 2)
        cells = g("Where", far, g("Sub", cells, offset), cells)
    return cells


def _inputs(g: _Graph, raw: str, columns: Columns, interface: Interface) -> str:
    reading, scaling = np.array(columns.reading), interface.scaling()[: len(interface.inputs)]
    if (reading != VALUE).any():
        is_category = g("Where", g("Equal", raw, reading.astype(float)), 1.0, 0.0)
        is_missing = g("Where", g("IsNaN", raw), 1.0, 0.0)
        raw = g(
            "Where",
            reading == VALUE,
            raw,
            g("Where", reading == IS_MISSING, is_missing, is_category),
        )
    coarse, fine = split_centers(interface, columns)
    scaled = g("Mul", g("Sub", g("Sub", raw, coarse), fine), scaling[:, 1])
    scaled = g.clip(g("Where", g("IsNaN", scaled), 0.0, scaled), MAX_VALUE)
    if scaling[:, 2].any():
        return g("Div", scaled, g("Add", g("Mul", g("Abs", scaled), scaling[:, 2]), 1.0))
    return scaled


def _bridged(g: _Graph, raw: str, columns: Columns, plan: Stages, inputs: str) -> list[str]:
    """A forecaster's state and inputs. The state's last number is 0 until the first step."""
    kept, start = len(plan.next_state), plan.input_state
    gap = g("And", g("IsNaN", g("Sub", raw, raw)), np.array(columns.reading) == VALUE)
    inputs = g("Where", gap, g.pick("state", start[:-1]), inputs)
    owner = start.searchsorted(np.arange(kept), "right") - 1
    unset = g("And", g("Equal", g.pick("state", [kept]), 0.0), owner < len(start) - 1)
    first = g.pick(inputs, owner.clip(max=len(start) - 2))
    return [g("Where", unset, first, g.pick("state", np.arange(kept))), inputs]


def _with_probabilities(g: _Graph, outputs: str, interface: Interface) -> None:
    targets, classes, width = interface.targets(), interface.classes(), len(interface.outputs)
    if not classes:
        g("Identity", outputs, to="outputs")
        return
    parts = []
    for name, places in targets.items():
        part = g.pick(outputs, places, width)
        parts.append(g("Softmax", part, axis=1) if name in classes else part)
    order = np.argsort(np.concatenate([*targets.values()]))
    g("Identity", g.pick(g("Concat", *parts, axis=1), order, width), to="outputs")
