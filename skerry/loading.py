"""Loading a network, apart from the API so that using one imports nothing of the search."""

from os import PathLike
from pathlib import Path

from skerry_common.network.file import read_network
from skerry_common.network.network import Network


def load(
    path: str | PathLike[str], *, max_links: int | None = None, member: str | None = None
) -> Network:
    """A network file, or the best network of a run folder.

    From a run folder, `max_links` picks the best network of at most that size, and `member` the one
    in its archive with that digest.
    """
    if max_links is None and member is None:
        return Network(*read_network(Path(path)))
    from skerry.picking import pick

    return pick(path, max_links, member).network
