"""The report's part on behaviour: which inputs to hold, and which outputs to plot."""

from typing import Any

import numpy as np

from skerry.behaviour import attractor, visited
from skerry.report.actions import chooses_action
from skerry_common.arrays import Doubles
from skerry_common.genome.checking import has_memory
from skerry_common.network.drawing import end_names
from skerry_common.network.network import Network

_MOST_HELD, _MOST_POINTS, _APPROACH, _MOST_ACTIONS = 3, 1000, 40, 12
_MOST_LINKS, _MOST_NEURONS = 20_000, 2000  # Beyond these it would hold up the end of a run.


def dynamics(network: Network, inputs_seen: list[list[float]] | None) -> dict[str, Any] | None:
    too_large = network.links > _MOST_LINKS or len(network.genome.neurons) > _MOST_NEURONS
    if too_large or _sums_a_recording(network) or not has_memory(network.genome):
        return None
    seen = np.array(inputs_seen or [], float)
    held = _inputs_to_hold(network, seen)
    found = {name: attractor(network, inputs) for name, inputs in held.items()}
    if not inputs_seen:
        turns = np.random.default_rng(0).integers(len(held), size=_MOST_POINTS // 5)
        seen = np.array([*held.values()])[turns.repeat(5)]
    states = visited(network, seen)
    shown = np.sort(np.argsort(-states.std(axis=0), kind="stable")[:3])
    names = end_names(network.interface)[1]

    def plotted(outputs: Doubles) -> Any:
        return outputs[:_MOST_POINTS, shown].tolist()

    def actions(points: Doubles) -> list[str]:
        return [names[k] for k in points[:_MOST_ACTIONS].argmax(axis=1)]

    acts = chooses_action(network.interface)
    return {
        "outputs": [names[place] for place in shown],
        "attractors": [
            {
                "held": name,
                "verdict": str(one),
                "period": one.period,
                "lyapunov": one.lyapunov,
                "actions": actions(one.points) if acts and one.period else [],
                "points": plotted(one.points),
                "approach": plotted(one.outputs[:_APPROACH]),
            }
            for name, one in found.items()
        ],
        "visited": states[:, shown].tolist(),
        "replayed": bool(inputs_seen),
    }


def _sums_a_recording(network: Network) -> bool:
    """Its totals grow for as long as it is fed, so it has no attractor."""
    interface = network.interface
    numbers = any(each.kind == "number" for each in interface.inputs)
    return bool(interface.timeline and not interface.forecast and numbers)


def _inputs_to_hold(network: Network, seen: Doubles) -> dict[str, Doubles]:
    """All that the task gave, if it gives only a few. Else the middle, and single inputs raised."""
    names = end_names(network.interface)[0]
    if 0 < len(distinct := np.unique(seen, axis=0)) <= _MOST_HELD:
        return {_describe(row, names): row for row in distinct[::-1]}
    if all(each.kind == "category" for each in network.interface.inputs):
        return dict(zip(names[:_MOST_HELD], np.eye(_MOST_HELD, len(names)), strict=False))
    center, scale, _ = network.interface.scaling()[: len(names)].T
    links = network.genome.links
    influence = np.bincount(links["source"], np.abs(links["weight"]), len(names))[: len(names)]
    held = {"every input at its middle": center}
    for place in np.argsort(-influence, kind="stable")[: _MOST_HELD - 1]:
        row = center.copy()
        row[place] += 1 / (scale[place] or 1)
        held[f"{names[place]} = {row[place]:.4g}"] = row
    return held


def _describe(row: Doubles, names: list[str]) -> str:
    if len(row) > 1 and np.count_nonzero(row) == 1 and row.sum() == 1:
        return names[int(row.argmax())]
    return ", ".join(f"{name} = {value:.4g}" for name, value in zip(names, row, strict=True))
