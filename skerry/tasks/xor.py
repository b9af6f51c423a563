"""Exclusive or, written on the public `task`."""

from skerry.tasks.function import task
from skerry_common.network.network import Network

TOLERANCE = 0.1


@task(
    inputs={"a": (0, 1), "b": (0, 1)},
    outputs={"a xor b": (0, 1)},
    minimize=True,
    best=0,
    memory=False,  # Or a network could learn the order of the four cases instead.
)
def xor(net: Network) -> float:
    """The squared errors beyond the tolerance, so 0 means that all four answers are clear."""
    errors = (abs(net.step([a, b]).item() - (a ^ b)) for a in (0, 1) for b in (0, 1))
    return sum(max(0.0, error - TOLERANCE) ** 2 for error in errors)
