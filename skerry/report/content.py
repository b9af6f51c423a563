"""All that the page shows of a run, as plain JSON values. Its size is bounded."""

from functools import lru_cache
from itertools import groupby
from typing import Any

from skerry.configuring import flattened
from skerry.report.dynamics import dynamics
from skerry.wording import ENDINGS
from skerry_common.genome.checking import MalformedError
from skerry_common.network.drawing import network_svg
from skerry_common.network.file import from_json, read_network
from skerry_common.network.network import Network
from skerry_server.evolution.archive import SIZES
from skerry_server.store.reader import ArchiveMember, RunFolder
from skerry_server.store.schema import BEST, Generation, damaged

_POINTS, _POINTS_PER_ISLAND = 10_000, 500
_CHAMPION_LINKS, _FRONT_LINKS = 5000, 32_000
_PATH_STEPS, _MOST_LEARNERS = 20_000, 400


def content(run: RunFolder, analyse: bool = True) -> dict[str, Any]:
    """Without `analyse` no network is run, so nothing has to be compiled."""
    running, facts = run.running, run.facts()  # In this order, an ending is never taken for a kill.
    spec, exhibit = facts["brief"], facts.get("exhibit", {})
    totals = facts["progress"] | facts.get("halt", {}) | facts.get("result", {})
    running = running and "ending" not in totals
    best = Network(*read_network(run.path)) if (run.path / BEST).exists() else None
    seen = exhibit.pop("inputs_seen", None)
    if "trail" in exhibit and "path" in exhibit:
        exhibit["path"] = exhibit["path"][: _PATH_STEPS + 1]
    asked = facts["settings"] | facts["limits"] | {"task": facts["recipe"]["settings"]}
    return {
        "version": facts["version"],
        "task": {name: spec[name] for name in ("name", "kind", "unit", "minimize", "best")},
        "folder": run.path.resolve().name,
        "running": running,
        "status": ENDINGS.get(totals.get("ending", ""), "Unfinished").rstrip(","),
        "totals": {name: value for name, value in totals.items() if name != "run"},
        "remarks": facts.get("remarks", []),
        "islands": _islands(run, facts["settings"]["islands"] or 1),
        "champion": best and _shown(best, _CHAMPION_LINKS),
        "front": _front(run),
        "ancestry": facts.get("ancestry", {}),
        "learners": _learners(run),
        "exhibit": exhibit,
        "behaviour": dynamics(best, seen) if best and analyse and not running else None,
        "workers": facts["workers"],
        "reasons": facts.get("reasons", []),
        "settings": dict(flattened(asked)),
        "command": facts["command"],
    }


def _islands(run: RunFolder, count: int) -> list[dict[str, Any]]:
    """For each island, its history by column."""
    rows = run.history(points=max(min(_POINTS // count, _POINTS_PER_ISLAND), 10))
    rows.sort(key=lambda row: row.island)
    return [
        dict(zip(Generation._fields, zip(*own, strict=True), strict=True)) | {"island": island}
        for island, own in groupby(rows, lambda row: row.island)
    ]


def _front(run: RunFolder) -> list[dict[str, Any]]:
    members = run.front()
    share = min(_FRONT_LINKS >> len(members).bit_length(), _CHAMPION_LINKS)
    try:
        return [_member(member, share) for member in members]
    except MalformedError as error:
        raise damaged(run.path, error) from None


@lru_cache(len(SIZES))  # Few members change between two looks at a live run.
def _member(member: ArchiveMember, most_links: int) -> dict[str, Any]:
    shown = _shown(Network(*from_json(member.network)), most_links)
    return shown | {"score": member.score}


def _shown(network: Network, most_links: int) -> dict[str, Any]:
    svg = network_svg(network.genome, network.interface, most_links)
    return {"svg": svg, "links": network.links, "neurons": network.neurons}


def _learners(run: RunFolder) -> list[dict[str, Any]]:
    events = [event for event in run.events() if event.kind == "learners"]
    return [
        event.details | {"generation": event.generation, "island": event.island}
        for event in events[:: len(events) // _MOST_LEARNERS + 1]
    ]
