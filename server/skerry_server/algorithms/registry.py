"""From settings to a search."""

from typing import Any

from skerry_common.errors import UserError
from skerry_common.task import TaskSpec
from skerry_server.algorithms.auto import Auto
from skerry_server.algorithms.cma.search import Cma
from skerry_server.algorithms.ga import Ga
from skerry_server.algorithms.gannag.search import Gannag
from skerry_server.algorithms.gnarl.search import Gnarl
from skerry_server.algorithms.lamarckian.search import Lamarckian
from skerry_server.algorithms.series.searches import Forecasting, Parsing
from skerry_server.settings import Settings

# A checkpoint can hold any of these.
AnySearch = Auto | Gannag | Gnarl | Lamarckian | Forecasting | Parsing


def new_search(spec: TaskSpec, settings: Settings) -> AnySearch:
    shared: dict[str, Any] = {
        "spec": spec,
        "population": settings.population,
        "parallel": settings.parallel,
        "max_links": settings.max_links,
    }
    if spec.interface.forecast and settings.max_links < spec.outputs:
        raise UserError("A forecast needs a link for each target. Raise --max-links.")
    if settings.algorithm == "gannag":
        return Gannag(settings=settings.gannag, **shared)
    if settings.algorithm == "gnarl":
        return Gnarl(settings=settings.gnarl, **shared)
    if spec.interface.forecast:
        return Forecasting(**shared)
    if "symbols" in spec.facts:
        return Parsing(**shared)
    if spec.trained:
        return Lamarckian(**shared)
    return Auto(cma=Cma(**shared), ga=Ga(give_up=settings.give_up, **shared), **shared)
