"""Evolve small neural networks, wiring and weights together."""

from importlib import import_module
from typing import TYPE_CHECKING

from skerry_common import __version__
from skerry_common.errors import RunError, UserError

if TYPE_CHECKING:
    from skerry.api import evolve, grow, resume

    # These need scikit-learn, so `import *` leaves them out.
    from skerry.estimators import Classifier as Classifier
    from skerry.estimators import Regressor as Regressor
    from skerry.exporting.formats import export
    from skerry.loading import load
    from skerry.running.result import Result
    from skerry.scoring import score
    from skerry.series.future import forecast
    from skerry.tasks.function import task
    from skerry.tasks.simulation import simulation
    from skerry_common.network.network import Network

__all__ = [
    "Network",
    "Result",
    "RunError",
    "UserError",
    "__version__",
    "evolve",
    "export",
    "forecast",
    "grow",
    "load",
    "resume",
    "score",
    "simulation",
    "task",
]

# Imported on first use, so that `skerry --help` does not wait for Numba.
_HOMES = {
    "Classifier": "skerry.estimators",
    "Network": "skerry_common.network.network",
    "Regressor": "skerry.estimators",
    "Result": "skerry.running.result",
    "evolve": "skerry.api",
    "export": "skerry.exporting.formats",
    "forecast": "skerry.series.future",
    "grow": "skerry.api",
    "load": "skerry.loading",
    "resume": "skerry.api",
    "score": "skerry.scoring",
    "simulation": "skerry.tasks.simulation",
    "task": "skerry.tasks.function",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'skerry' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
