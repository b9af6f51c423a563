"""Loading a network, apart from the API so that using one imports nothing of the search."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from skerry_common.network.file import read_network
from skerry_common.network.network import Network

if TYPE_CHECKING:
    from skerry_server.store.reader import RunFolder


def load(path: str | PathLike[str]) -> Network:
    """A network file, or the best network of a run folder."""
    return Network(*read_network(Path(path)))


def run_folder_of(path: str | PathLike[str]) -> "RunFolder | None":
    """The run that a path names, or whose best network it names."""
    from skerry_server.store.reader import RunFolder
    from skerry_server.store.schema import BEST, DATABASE

    folder = Path(path).parent if Path(path).name == BEST else Path(path)
    return RunFolder(folder) if (folder / DATABASE).is_file() else None
