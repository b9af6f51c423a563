"""Contexts: asking the task what the next generation is to be scored under."""

from collections.abc import Callable
from typing import Any

from skerry_common.network.network import Network
from skerry_common.plain import checked, readable, unpacked
from skerry_common.task import Situation
from skerry_server.evolution.state import RunState

_SHOWN_BYTES = 2000  # Of each context in the history.

Steer = Callable[[Situation], object]


def next_context(steer: Steer, state: RunState) -> bytes:
    totals, champion = state.totals, state.totals.champion
    situation = Situation(
        min(state.due),
        totals.evaluations,
        Network(champion.genome.one(0), totals.spec.interface) if champion else None,
        champion.score if champion else None,
        dict(champion.measures) if champion else None,
        unpacked(state.context) if state.context else None,
    )
    return checked(steer(situation), f"The context function of {totals.spec.name} returned")


def shown(context: bytes) -> dict[str, Any]:
    """For the history."""
    large = len(context) > _SHOWN_BYTES
    return {"bytes": len(context)} if large else {"context": readable(unpacked(context))}
