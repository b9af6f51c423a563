"""The archive as a page shows it. Members that are wired alike share one drawing, which the page
gives each one's own weights."""

from typing import Any

import msgspec
from msgspec import Struct

from skerry.report.choices import choice, export_command
from skerry_common.genome.checking import MalformedError
from skerry_common.network.file import from_json
from skerry_common.network.network import Network
from skerry_server.store.reader import RunFolder
from skerry_server.store.schema import damaged

_LINKS = {True: 500_000, False: 100_000}  # Of all that are drawn, by whether the run has ended.
_MOST_LINKS, _MOST_WIRINGS = 400, 40


class _Link(Struct, gc=False):
    source: int
    target: int
    delay: int
    weight: float


class _Neuron(Struct, gc=False):
    function: str
    bias: float


class _Numbers(Struct):
    neurons: list[_Neuron]
    links: list[_Link]


def archive(run: RunFolder, spec: dict[str, Any], ended: bool) -> dict[str, Any] | None:
    """A game's hall of fame is left out, since its scores are against unlike rivals."""
    aims = {name: spec.get(name, []) for name in ("objectives", "behaviour")}
    if not any(aims.values()) or not (entries := run.archive()):
        return None
    stride = sum(entry.links for entry in entries) // _LINKS[ended] + 1
    files = run.members(entry.digest for entry in entries[::stride])
    members = {entry.digest: entry._asdict() | {"id": entry.digest} for entry in entries}
    wirings: dict[object, dict[str, Any]] = {}
    try:
        for digest, file in files.items():
            numbers = msgspec.json.decode(file, type=_Numbers)
            ends = [(link.source, link.target, link.delay) for link in numbers.links]
            key = *ends, *(neuron.function for neuron in numbers.neurons)
            if key not in wirings and len(wirings) < _MOST_WIRINGS:
                drawn = choice(str(len(wirings)), Network(*from_json(file)), _MOST_LINKS, run.path)
                wirings[key] = drawn | {"ends": ends}
            if key in wirings:
                members[digest] |= {
                    "wiring": int(wirings[key]["id"]),
                    "weights": [float(f"{link.weight:.4g}") for link in numbers.links],
                    "biases": [float(f"{neuron.bias:.4g}") for neuron in numbers.neurons],
                }
    except (MalformedError, msgspec.DecodeError) as error:
        raise damaged(run.path, error) from None
    command = export_command(run.path, "--member", "DIGEST")
    return aims | {
        "members": [*members.values()],
        "wirings": [*wirings.values()],
        "command": command,
    }
