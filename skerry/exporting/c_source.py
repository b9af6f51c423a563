"""What the float header and the integer one share: names, tables in flash, and what they cost."""

import re
from collections.abc import Iterable, Mapping
from importlib.resources import files
from string import Template
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skerry.exporting.columns import MAX_FLOAT, Columns, inputs_ahead
from skerry_common.errors import UserError
from skerry_common.genome.genomes import offsets
from skerry_common.network.network import Network

TEST_STEPS = 6
_TYPES = {
    "unsigned char": np.uint8,
    "signed char": np.int8,
    "short": np.int16,
    "unsigned short": np.uint16,
    "${p}_long": np.int32,
}


class Footprint(NamedTuple):
    """Of a step, in bytes and in operations. The code's size is that on a Cortex-M."""

    code: int
    tables: int
    ram: int
    products: int
    functions: int

    def __str__(self) -> str:
        return (
            f"about {round(self.code + self.tables, -1):,} bytes of flash, {self.ram:,} bytes of "
            f"RAM, and {self.products:,} multiply-adds and {self.functions:,} threshold functions "
            "for a step"
        )


class Tables:
    """Constant arrays for flash, each in the narrowest type that holds it."""

    def __init__(self) -> None:
        self._tables: dict[str, tuple[str, np.ndarray]] = {}

    @property
    def bytes(self) -> int:
        return sum(values.nbytes for _, values in self._tables.values())

    def type_of(self, name: str) -> str:
        return self._tables[name][0]

    def array(self, name: str, values: ArrayLike) -> None:
        self._tables[name] = _narrowest(np.ravel(values))

    def structs(self, name: str, fields: Mapping[str, Any]) -> None:
        """The widest fields come first, so that none is padded."""
        kinds = {field: _narrowest(np.asarray(values)) for field, values in fields.items()}
        order = sorted(kinds, key=lambda field: -kinds[field][1].itemsize)
        members = "".join(f"    {kinds[field][0]} {field};\n" for field in order)
        dtype = np.dtype([(field, kinds[field][1].dtype) for field in order], align=True)
        rows = np.rec.fromarrays([kinds[field][1] for field in order], dtype)
        self._tables[name] = f"struct ${{p}}_{name}_row {{\n{members}}}", rows

    def __str__(self) -> str:
        """C has no empty arrays, so one has a row of zeros."""
        lines = []
        for name, (kind, rows) in self._tables.items():
            items = listed(map(_literal, (rows if len(rows) else np.zeros(1, rows.dtype)).tolist()))
            lines.append(f"static const {kind} ${{p}}_table_{name}[] ${{P}}_FLASH = {{{items}}};")
        return "\n".join(lines)


def check_prefix(prefix: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,40}", prefix):
        raise UserError(f"--prefix {prefix!r} is not a C name. Use letters, digits and _.")


def filled(template: str, network: Network, columns: Columns, prefix: str, **values: object) -> str:
    """The values may name the prefix too, as ${p} and ${P}."""
    interface, outputs, folder = network.interface, network.interface.outputs, files(__package__)
    facts = {
        "p": prefix,
        "P": prefix.upper(),
        "digest": network.digest,
        "neurons": network.neurons,
        "links": network.links,
        "inputs": len(columns.names),
        "outputs": len(outputs),
        "test_steps": TEST_STEPS,
        "ahead": "".join(
            f" * Give {string(name)} the value that lies {interface.forecast} steps ahead.\n"
            for name in inputs_ahead(interface)
        ),
        "input_names": listed(map(string, columns.names)),
        "output_names": listed(string(each.name) for each in outputs),
        "labels": listed(string("" if each.label is None else str(each.label)) for each in outputs),
        "categories": listed(string(name) for names in columns.categories for name in names),
        "category_start": listed(offsets(np.array([*map(len, columns.categories)]))),
    }
    values["shared"] = folder.joinpath("shared.h.in").read_text("utf-8")
    inner = {name: Template(str(value)).substitute(facts) for name, value in values.items()}
    return Template(folder.joinpath(template).read_text("utf-8")).substitute(facts | inner)


def float_literal(value: float) -> str:
    if not abs(value) <= MAX_FLOAT:
        raise UserError(f"{value:g} is too large for a C float. Rescale that column and run again.")
    return f"{np.float32(value)!s}f"


def string(text: str) -> str:
    """Anything but plain characters as octal bytes, so that no name can end a string or comment."""
    data = text.encode(errors="replace")
    return '"' + re.sub(rb"[^\w .,:()[\]=+/%-]", lambda m: b"\\%03o" % m[0][0], data).decode() + '"'


def listed(items: Iterable[object]) -> str:
    """C has no empty arrays, so nothing becomes a 0."""
    lines = [""]
    for item in items:
        if lines[-1] and len(lines[-1]) + len(str(item)) > 90:
            lines.append("")
        lines[-1] += f" {item},"
    return "".join(f"\n       {line or ' 0'}" for line in lines) + "\n    "


def _literal(value: tuple[Any, ...] | float) -> str:
    if isinstance(value, tuple):
        return "{" + ", ".join(map(_literal, value)) + "}"
    return float_literal(value) if isinstance(value, float) else str(value)


@np.errstate(over="ignore")  # Only the footprint is wanted of what a float cannot hold.
def _narrowest(values: np.ndarray) -> tuple[str, np.ndarray]:
    if values.dtype.kind == "f":
        return "float", values.astype(np.float32)
    forms = ((name, values.astype(kind)) for name, kind in _TYPES.items())
    return next((name, narrow) for name, narrow in forms if (narrow == values).all())
