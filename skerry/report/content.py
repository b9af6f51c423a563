"""All that the page shows of a run, as plain JSON values. Its size is bounded."""

from itertools import groupby
from typing import Any

from skerry.configuring import flattened
from skerry.report.actions import chooses_action, with_actions_named
from skerry.report.activity import activity
from skerry.report.archive import archive
from skerry.report.choices import Choices, choices
from skerry.report.dynamics import dynamics
from skerry_common.network.file import read_network
from skerry_common.network.network import Network
from skerry_server.store.reader import RunFolder
from skerry_server.store.schema import BEST, Generation

_POINTS, _POINTS_PER_ISLAND = 10_000, 500
_PATH_STEPS, _MOST_LEARNERS = 20_000, 400


def content(run: RunFolder, analyse: bool = True) -> dict[str, Any]:
    """Of a report. Without `analyse` no network is run, so nothing has to be compiled."""
    now = activity(run, "report")
    return details(run, analyse and not now["running"]) | now


def details(run: RunFolder, analyse: bool) -> dict[str, Any]:
    """All but the run's activity."""
    facts = run.facts()
    spec, exhibit = facts["brief"], facts.get("exhibit", {})
    seen = exhibit.pop("inputs_seen", None)
    if "trail" in exhibit and "path" in exhibit:
        exhibit["path"] = exhibit["path"][: _PATH_STEPS + 1]
    best = _champion(run)
    offered = choices(run, best, _score_in_search(facts)) if best else Choices([], [])
    asked = facts["settings"] | facts["limits"] | {"task": facts["recipe"]["settings"]}
    task = {name: spec[name] for name in ("name", "kind", "minimize", "best", "examined")}
    task |= {"trains": bool(spec["training"]), "acts": best and chooses_action(best.interface)}
    return offered._asdict() | {
        "version": facts["version"],
        "task": task | _units(facts),
        "folder": run.path.resolve().name,
        "remarks": facts.get("remarks", []),
        "islands": _islands(run, facts["settings"]),
        "measures": _totals(facts).get("measures", {}),
        "archive": archive(run, spec, ended="result" in facts),
        "ancestry": facts.get("ancestry", {}),
        "learners": _learners(run),
        "exhibit": exhibit,
        "behaviour": dynamics(best, seen) if best and analyse else None,
        "failures": {"total": _totals(facts)["failures"], "reasons": facts["reasons"]},
        "settings": dict(flattened(asked)),
        "command": facts["command"],
    }


def _champion(run: RunFolder) -> Network | None:
    if not (run.path / BEST).exists():
        return None
    genome, interface = read_network(run.path)
    return Network(genome, with_actions_named(interface))


def _totals(facts: dict[str, Any]) -> Any:
    return facts.get("result", facts["progress"])


def _score_in_search(facts: dict[str, Any]) -> Any:
    """The champion's, unless its final score is on other rows than the search's."""
    if "result" in facts and facts["brief"]["training"]:
        return None
    return _totals(facts)["score"]


def _units(facts: dict[str, Any]) -> dict[str, str]:
    """What to call the search's scores and the one at the top, with the rows that they are on."""
    spec, unit = facts["brief"], facts["brief"]["unit"]
    if not (training := spec["training"]):
        return {"unit": unit, "final_unit": unit}
    searched = "validation" if training["luck"] and not spec["seen"] else "training"
    final = facts.get("exhibit", {}).get("rows", searched)
    return {"unit": f"{searched} {unit}", "final_unit": f"{final} {unit}"}


def _islands(run: RunFolder, settings: dict[str, Any]) -> list[dict[str, Any]]:
    """For each island that has begun, its history by column, and how it searches."""
    each = _POINTS // (settings["islands"] or 1)
    rows = run.history(points=max(min(each, _POINTS_PER_ISLAND), 10))
    rows.sort(key=lambda row: row.island)
    return [
        dict(zip(Generation._fields, zip(*own, strict=True), strict=True))
        | {"island": island, "search": _search(settings, island)}
        for island, own in groupby(rows, lambda row: row.island)
    ]


def _search(settings: dict[str, Any], island: int) -> str:
    own = dict(flattened(settings["island"].get(str(island), {})))
    algorithm = own.pop("algorithm", settings["algorithm"])
    return ", ".join([algorithm, *(f"{name} {value}" for name, value in own.items())])


def _learners(run: RunFolder) -> list[dict[str, Any]]:
    events = [event for event in run.events() if event.kind == "learners"]
    return [
        event.details | {"generation": event.generation, "island": event.island}
        for event in events[:: len(events) // _MOST_LEARNERS + 1]
    ]
