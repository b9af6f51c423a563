"""What a network with memory does in the long run, after Saunders, Angeline and Pollack."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from skerry_common.arrays import Doubles
from skerry_common.errors import UserError
from skerry_common.genome.stripping import stripped
from skerry_common.interface import Output
from skerry_common.network.network import Network

Kind = Literal["fixed point", "limit cycle", "quasiperiodic", "chaotic", "unsettled"]
STEPS = 4000
_SAME = 1e-4  # States closer than this, as a share of their size, count as one.
_CLOSED = 0.005
_NUDGE, _NUDGE_STEPS = 1e-4, 5
_CHAOS = 8.0  # A nudge that grows by e to this power shows chaos.


@dataclass(frozen=True)
class Attractor:
    """`unsettled` means still drifting, or on a cycle too long to see twice: try more steps."""

    kind: Kind
    period: int | None  # 1 for a fixed point.
    lyapunov: float | None  # The largest exponent, for each step; only where there is no period.
    outputs: Doubles = field(repr=False)  # A row for each step, from a clear memory.

    @property
    def points(self) -> Doubles:
        """The attractor itself in output space: one period, or the second half of the steps."""
        return self.outputs[-(self.period or len(self.outputs) // 2) :]

    def __str__(self) -> str:
        return f"{self.kind} of period {self.period}" if self.kind == "limit cycle" else self.kind


def visited(network: Network, inputs: ArrayLike) -> Doubles:
    """The outputs for each row of inputs in turn, from a clear memory. `network` keeps its own."""
    fresh = Network(network.genome, network.interface)
    return np.array([fresh.step(row) for row in np.asarray(inputs)])


def attractor(network: Network, inputs: ArrayLike, steps: int = STEPS) -> Attractor:
    """Hold `inputs` constant, and classify the second half of the steps.

    Every neuron that can affect an output counts, so a saturated output hides nothing.
    """
    if steps < 100:
        raise UserError(f"{steps} steps are too few to show an attractor. Give 100 or more.")
    genome, interface = stripped(network.genome), network.interface
    steps = max(steps, 8 * int(genome.links["delay"].max(initial=0)))
    # With every hidden neuron counted as an output, a step returns the whole state.
    hidden = (Output("hidden"),) * int(genome.hidden_counts[0])
    plain = tuple(Output(output.name) for output in interface.outputs)
    probe = Network(genome, replace(interface, outputs=hidden + plain))
    states = np.array([probe.step(inputs) for _ in range(steps)])
    center, scale, _ = interface.scaling()[genome.inputs :].T
    outputs, late = center + scale * states[:, len(hidden) :], states[steps // 2 :]
    late = late / np.maximum(np.abs(late).max(axis=0), 1.0)
    if period := _period(late):
        return Attractor("limit cycle" if period > 1 else "fixed point", period, None, outputs)
    growth, drift = _growth(probe, inputs, steps), _drift(late)
    kind: Kind = "unsettled"
    if growth > _CHAOS and drift < 0.5:
        kind = "chaotic"
    elif abs(growth) <= _CHAOS and drift < 0.05:
        kind = "quasiperiodic"
    return Attractor(kind, None, growth / len(late), outputs)


def _period(states: Doubles) -> int | None:
    """Each state is held against the last period, not the one before, so a slow drift shows."""

    def repeats(period: int, tolerance: float) -> bool:
        laps = states[len(states) % period :].reshape(-1, period, states.shape[1])
        return bool(np.abs(laps - laps[-1]).max() <= tolerance)

    width = np.ptp(states, axis=0).max()
    gaps = np.abs(states[-2 : len(states) // 2 - 2 : -1] - states[-1]).max(axis=1)
    for period in (np.flatnonzero(gaps <= _SAME) + 1).tolist():
        # Any orbit nearly closes at some length. A cycle does so far within its points' spacing.
        if repeats(period, min(_SAME, _CLOSED * width / period) if period > 1 else _SAME):
            # The last of a dying oscillation must not pass for a multiple of the true period.
            divisors = (part for part in range(1, period + 1) if period % part == 0)
            return next(part for part in divisors if repeats(part, 4 * _SAME))
    return None


def _drift(states: Doubles) -> float:
    """How far the bounds of the orbit move between two halves, as a share of its width."""
    early, late = np.array_split(states, 2)
    moved = np.abs([early.min(axis=0) - late.min(axis=0), early.max(axis=0) - late.max(axis=0)])
    return float(moved.max() / np.ptp(states, axis=0).max())


def _growth(network: Network, inputs: ArrayLike, steps: int) -> float:
    """The log of the factor by which a nudge to the memory grows in the second half of the steps.

    A twin follows the network, and is pulled back to the same small distance every few steps.
    """
    # Both are new, so that their rings of memory turn together.
    first, twin = (Network(network.genome, network.interface) for _ in range(2))
    one, other = first.memory, twin.memory
    nudge = np.random.default_rng(0).uniform(-1, 1, len(one))
    growth, direction, sizes = 0.0, nudge, np.ones(len(one))
    for step in range(0, steps, _NUDGE_STEPS):
        other[:] = one + _NUDGE * sizes * direction
        for _ in range(_NUDGE_STEPS):
            first.step(inputs)
            twin.step(inputs)
        np.maximum(np.abs(one), 1.0, out=sizes)
        apart = (other - one) / sizes
        distance = float(np.abs(apart).max())
        direction = apart / distance if distance else nudge
        if step >= steps // 2:
            growth += math.log(max(distance / _NUDGE, 1e-3))  # 32-bit floats resolve no less.
    return growth
