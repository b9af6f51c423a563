"""The network file: self-contained JSON, described in docs/formats.md."""

import codecs
import re
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from skerry_common.arrays import LINK, NEURON, Records
from skerry_common.errors import UserError
from skerry_common.folders import write_whole
from skerry_common.functions import Function
from skerry_common.genome.checking import MalformedError, check_genomes, require
from skerry_common.genome.genomes import (
    MAX_DELAY,
    MAX_LINKS,
    MAX_NEURONS,
    MAX_WEIGHT,
    Genomes,
    single,
)
from skerry_common.interface import Interface
from skerry_common.network.spaces import neurons_for

VERSION = 2
MAX_BYTES = 256 * 2**20
MAX_MEMORY = 2**26  # Neurons times the longest delay: the values that a step must keep.

_Number = Annotated[float, Meta(ge=-MAX_WEIGHT, le=MAX_WEIGHT)]
_Place = Annotated[int, Meta(ge=0, lt=MAX_NEURONS)]
_Age = Annotated[int, Meta(ge=0, le=2**16 - 1)]
_FUNCTIONS = {function.name.lower(): function for function in Function}


class _Neuron(Struct, forbid_unknown_fields=True, gc=False):
    x: _Number
    y: _Number
    bias: _Number
    rate: _Number
    bias_rate: _Number
    momentum: _Number
    function: str
    age: _Age


class _Link(Struct, forbid_unknown_fields=True, gc=False):
    source: _Place
    target: _Place
    weight: _Number
    delay: Annotated[int, Meta(ge=0, le=MAX_DELAY)]
    age: _Age


class _Header(Struct):
    format: Literal["skerry-network"]
    version: int


class _File(_Header, forbid_unknown_fields=True):
    interface: Interface
    neurons: Annotated[list[_Neuron], Meta(max_length=MAX_NEURONS)]
    links: Annotated[list[_Link], Meta(max_length=MAX_LINKS)]


def to_json(genome: Genomes, interface: Interface) -> bytes:
    """With a line for each neuron and each link."""
    neurons = {field: genome.neurons[field].tolist() for field in _Neuron.__struct_fields__}
    neurons["function"] = np.array([*_FUNCTIONS])[neurons["function"]].tolist()
    links = [genome.links[field].tolist() for field in _Link.__struct_fields__]
    content = {
        "format": "skerry-network",
        "version": VERSION,
        "interface": interface,
        "neurons": _in_lines([*map(_Neuron, *neurons.values(), strict=True)]),
        "links": _in_lines([*map(_Link, *links, strict=True)]),
    }
    fields = [b'"%b": %b' % (key.encode(), msgspec.json.encode(content[key])) for key in content]
    return b"{\n%b\n}\n" % b",\n".join(fields)


def _in_lines(records: Sequence[Struct]) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(records).replace(b"{", b"\n {"))


def from_json(data: bytes) -> tuple[Genomes, Interface]:
    """Raises MalformedError."""
    require(len(data) <= MAX_BYTES, f"it is larger than {MAX_BYTES >> 20} MB")
    data = data.removeprefix(codecs.BOM_UTF8)
    require(re.match(rb"\s*\{", data), "it is another kind of file")
    try:
        version = msgspec.json.decode(data, type=_Header).version
        require(version <= VERSION, f"it has format version {version}, which needs a newer skerry")
        content = msgspec.json.decode(data, type=_File)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise MalformedError(str(error)) from None
    _check_interface(content.interface)
    return _genome(content), content.interface


def _check_interface(interface: Interface) -> None:
    require(interface.inputs and interface.outputs, "it needs an input and an output")
    targets = interface.targets()
    for name, labels in interface.classes().items():
        require(len(labels) == len(targets[name]), "a class has no label")
    read = interface.input_columns()
    for each in interface.inputs:
        require(each.kind in ("missing", read[each.name]), "a column has two kinds")
    require(not interface.action or interface.action.kind != "text", "an action cannot be text")
    action = (interface.action,) if interface.action else ()
    for spaces, ends in (interface.observation, interface.inputs), (action, interface.outputs):
        require(not spaces or sum(map(neurons_for, spaces)) == len(ends), "a space does not fit")
        for space in spaces:
            choices = np.prod(space.shape) if space.kind == "choices" else 0
            require(len(space.options) == len(space.first) == choices, "a space does not fit")


def _genome(content: _File) -> Genomes:
    require(all(n.function in _FUNCTIONS for n in content.neurons), "a function is unknown")
    for neuron in content.neurons:
        neuron.function = _FUNCTIONS[neuron.function].value  # type: ignore[assignment]
    neurons, links = _records(content.neurons, NEURON), _records(content.links, LINK)
    ends = np.maximum(links["source"], links["target"])
    require((ends < len(neurons)).all(), "a link names a neuron that is not there")
    require(len(neurons) * int(links["delay"].max(initial=0)) <= MAX_MEMORY, "too much memory")
    inputs, outputs = len(content.interface.inputs), len(content.interface.outputs)
    genome = single(inputs, outputs, neurons, links)
    check_genomes(genome, inputs, outputs)
    return genome


def _records(structs: Sequence[Struct], dtype: np.dtype[Any]) -> Records:
    records = np.empty(len(structs), dtype)
    for field in dtype.names or ():
        records[field] = np.fromiter(map(attrgetter(field), structs), dtype[field], len(structs))
    return records


def read_network(path: Path) -> tuple[Genomes, Interface]:
    """From a network file, or from the run folder that holds one."""
    file = path / "best.json" if path.is_dir() else path
    remedy = "NETWORK is a run folder, or the best.json in one."
    try:
        with file.open("rb") as stream:
            return from_json(stream.read(MAX_BYTES + 1))
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror}. {remedy}") from None
    except MalformedError as error:
        raise UserError(f"{file} is not a usable network: {error}. {remedy}") from None


def write_network(path: Path, genome: Genomes, interface: Interface) -> None:
    write_whole(path, to_json(genome, interface))
