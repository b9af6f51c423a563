"""The algorithms by name. One with settings finds them in the field of `Settings` of that name."""

from functools import reduce
from operator import or_
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from skerry_common.errors import UserError
from skerry_server.algorithms.base import Search
from skerry_server.algorithms.collecting.pareto import Pareto
from skerry_server.algorithms.collecting.repertoire import Repertoire
from skerry_server.algorithms.custom import Custom
from skerry_server.algorithms.selfplay.search import SelfPlay

_PLACES = {
    "auto": "auto:Auto",
    "cma": "auto:OnlyCma",
    "ga": "ga:Ga",
    "gnarl": "gnarl.search:Gnarl",
    "gannag": "gannag.search:Gannag",
}
ALGORITHMS: dict[str, type[Search]] = {
    name: resolve_name(f"{__package__}.{place}") for name, place in _PLACES.items()
}
# What `auto` is where the spec has that field, with the option that sets it.
_BY_AIM: dict[str, tuple[str, type[Search]]] = {
    "objectives": ("objectives=", Pareto),
    "behaviour": ("behaviour=", Repertoire),
    "game": ("players=2", SelfPlay),
}


def _descendants(kind: type) -> list[type]:
    children: list[type] = kind.__subclasses__()
    return [each for child in children for each in (child, *_descendants(child))]


if TYPE_CHECKING:
    AnySearch = Search
else:
    AnySearch = reduce(or_, _descendants(Search))  # A checkpoint can hold any of them.


def new_search(name: str, settings: object, **shared: Any) -> Search:
    """`shared` are the fields of every `Search`."""
    for field, (option, kind) in _BY_AIM.items():
        if getattr(shared["spec"], field):
            if name != "auto":
                raise UserError(f"{name} cannot search with {option}. Leave out --algorithm.")
            return kind.begin(**shared)
    if name not in ALGORITHMS:
        return Custom.begin(name=name, **shared)
    return ALGORITHMS[name].begin(**shared, **{"settings": settings} if settings else {})
