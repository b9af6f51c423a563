"""Double pole balancing in its three usual variants, written on the public `simulation`."""

from itertools import product
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from skerry.tasks.pole_dynamics import START, State, has_failed, pushed
from skerry.tasks.simulation import simulation
from skerry_common.arrays import Doubles, Floats
from skerry_common.kernels.compiling import inline, kernel
from skerry_common.network.forward import forward
from skerry_common.network.network import Network
from skerry_common.network.wiring import Wiring, ring_length_for, wire
from skerry_worker.simulation.task import Simulation

ACTIONS, SHORT_ACTIONS, NEWTONS = 100_000, 1_000, 10.0
STARTS_TO_PASS = 200
_WINDOW = 100  # The last states, whose wobble the damping fitness punishes.
_SCALES = 4.8, 2.0, 0.52, 2.0, 0.52, 2.0
_NAMES = "cart", "cart speed", "long pole", "long pole speed", "short pole", "short pole speed"
_REACHES = 2.16, 1.35, 0.06283152, 0.15009752  # Of the starts in the generalisation test.


class DoublePoleSettings(Struct, frozen=True, forbid_unknown_fields=True):
    variant: Literal["velocities", "no-velocities", "damping"] = "velocities"


def double_pole(settings: DoublePoleSettings) -> Simulation:
    damping, all_seen = settings.variant == "damping", settings.variant == "velocities"
    look = _everything if all_seen else _positions

    def reset(cart: Any) -> tuple[float, ...]:
        _put(cart, START)
        return look(START)

    def balance(cart: Any, action: tuple[float]) -> tuple[tuple[float, ...], float, bool]:
        s = _act(cart, action[0])
        return look(s), 1.0 - has_failed(s), has_failed(s)

    return simulation(
        reset,
        _damp if damping else balance,
        state={"now": (float, 6), "age": int, "wobble": (float, _WINDOW)},
        inputs=dict.fromkeys(_NAMES if all_seen else _NAMES[::2], (-1, 1)),
        outputs={"force": (-1, 1)},
        steps=SHORT_ACTIONS if damping else ACTIONS,
        best=None if damping else ACTIONS,
        exam=passes if damping else None,
        name="double-pole",
    )


def passes(network: Network) -> bool:
    """Gruau's test: balance for 100,000 actions, and for 1,000 from 200 of 625 other starts."""
    lasts = survivals(network, np.array([START]), ACTIONS)
    return bool(lasts) and generalisation(network) >= STARTS_TO_PASS


def generalisation(network: Network) -> int:
    shares = np.array([*product((0.05, 0.25, 0.5, 0.75, 0.95), repeat=4)])
    starts = np.pad((2 * shares - 1) * _REACHES, ((0, 0), (0, 2)))
    return survivals(network, starts, SHORT_ACTIONS)


def survivals(network: Network, starts: Doubles, actions: int) -> int:
    """From how many of the starts the network lasts that long."""
    wiring = wire(network.genome)
    tape = np.zeros(ring_length_for(network.genome), np.float32)
    return _survivals(wiring, tape, starts, actions)


@kernel
def _survivals(wiring: Wiring, tape: Floats, starts: Doubles, actions: int) -> int:
    survivors, wrap, stride = 0, len(tape) - 1, 6 // wiring.inputs
    for k in range(len(starts)):
        for row in range(len(tape)):
            tape[row] = 0
        s = starts[k, 0], starts[k, 1], starts[k, 2], starts[k, 3], starts[k, 4], starts[k, 5]
        for action in range(actions):
            now, seen = action * wiring.neurons, _everything(s)
            for place in range(wiring.inputs):
                tape[(now + place) & wrap] = seen[place * stride]
            forward(wiring, tape, now, wrap)
            s = pushed(s, NEWTONS * tape[(now + wiring.neurons - 1) & wrap])
            if has_failed(s):
                break
        survivors += not has_failed(s)
    return survivors


@inline
def _everything(s: State) -> tuple[float, ...]:
    x, long, short = _positions(s)
    return x, s[1] / _SCALES[1], long, s[3] / _SCALES[3], short, s[5] / _SCALES[5]


@inline
def _positions(s: State) -> tuple[float, ...]:
    return s[0] / _SCALES[0], s[2] / _SCALES[2], s[4] / _SCALES[4]


@inline
def _put(cart: Any, s: State) -> None:
    for k in range(6):
        cart.now[k] = s[k]


@inline
def _act(cart: Any, output: float) -> State:
    now = cart.now
    s = pushed((now[0], now[1], now[2], now[3], now[4], now[5]), NEWTONS * output)
    _put(cart, s)
    return s


def _damp(cart: Any, action: tuple[float]) -> tuple[tuple[float, ...], float, bool]:
    """Gruau's fitness, all of it paid at the end."""
    s = _act(cart, action[0])
    if not has_failed(s):
        cart.wobble[cart.age % _WINDOW] = abs(s[0]) + abs(s[1]) + abs(s[2]) + abs(s[3])
        cart.age += 1
        if cart.age < SHORT_ACTIONS:
            return _positions(s), 0.0, False
    calm = 0.75 / max(cart.wobble.sum(), 1e-12) if cart.age > _WINDOW else 0.0
    return _positions(s), 0.1 * cart.age / SHORT_ACTIONS + 0.9 * calm, True
