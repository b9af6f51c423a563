"""Loading a network, apart from the API so that using one imports nothing of the search."""

from os import PathLike
from pathlib import Path

from skerry_common.network.file import read_network
from skerry_common.network.network import Network


def load(path: str | PathLike[str]) -> Network:
    """A network file, or the best network of a run folder."""
    return Network(*read_network(Path(path)))
