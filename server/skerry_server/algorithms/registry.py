"""The algorithms by name. One with settings finds them in the field of `Settings` of that name."""

from functools import reduce
from operator import or_
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from skerry_server.algorithms.base import Search
from skerry_server.algorithms.custom import Custom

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


def _descendants(kind: type) -> list[type]:
    children: list[type] = kind.__subclasses__()
    return [each for child in children for each in (child, *_descendants(child))]


if TYPE_CHECKING:
    AnySearch = Search
else:
    AnySearch = reduce(or_, _descendants(Search))  # A checkpoint can hold any of them.


def new_search(name: str, settings: object, **shared: Any) -> Search:
    """`shared` are the fields of every `Search`."""
    if name not in ALGORITHMS:
        return Custom.begin(name=name, **shared)
    return ALGORITHMS[name].begin(**shared, **{"settings": settings} if settings else {})
