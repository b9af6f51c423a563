"""From settings to a search."""

from typing import Any

from skerry_common.errors import UserError
from skerry_common.task import Brief
from skerry_server.search.auto import Auto
from skerry_server.search.gannag.search import Gannag
from skerry_server.search.gnarl.search import Gnarl
from skerry_server.search.school.school import School
from skerry_server.search.series.schools import Forecasting, Parsing
from skerry_server.search.swarm import Swarm
from skerry_server.search.tuner import Tuner
from skerry_server.settings import Settings

# A checkpoint can hold any of these.
AnySearch = Auto | Gannag | Gnarl | School | Forecasting | Parsing


def new_search(brief: Brief, settings: Settings) -> AnySearch:
    shared: dict[str, Any] = {
        "brief": brief,
        "population": settings.population,
        "parallel": settings.parallel,
        "max_links": settings.max_links,
    }
    if brief.interface.forecast and settings.max_links < brief.outputs:
        raise UserError("A forecast needs a link for each target. Raise --max-links.")
    if settings.algorithm == "gannag":
        return Gannag(settings=settings.gannag, **shared)
    if settings.algorithm == "gnarl":
        return Gnarl(settings=settings.gnarl, **shared)
    if brief.interface.forecast:
        return Forecasting(**shared)
    if "symbols" in brief.facts:
        return Parsing(**shared)
    if brief.trained:
        return School(**shared)
    return Auto(tuner=Tuner(**shared), swarm=Swarm(give_up=settings.give_up, **shared), **shared)
