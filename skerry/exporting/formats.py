"""`skerry.export`: choose the network and the format, and write the file."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from os.path import realpath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skerry.configuring import suggest, task_settings
from skerry.exporting.c import footprint_of, to_c
from skerry.exporting.c_source import check_prefix
from skerry.exporting.dot import to_dot
from skerry.exporting.python import to_python
from skerry.picking import pick
from skerry.wording import size
from skerry_common.columns.spelling import some_names
from skerry_common.errors import UserError
from skerry_common.folders import write_whole
from skerry_common.network.drawing import network_svg
from skerry_common.network.file import to_json
from skerry_common.network.network import Network
from skerry_server.store.schema import BEST, DATABASE

if TYPE_CHECKING:
    from skerry.running.result import Result

log = logging.getLogger("skerry")
_SUFFIXES = {
    "onnx": [".onnx"],
    "c": [".h", ".c"],
    "python": [".py"],
    "json": [".json"],
    "dot": [".dot", ".gv"],
    "svg": [".svg"],
}
# The last is the producer's name in ONNX.
_OUR_OPENING = re.compile(rb'A network evolved with skerry|"skerry-network"|\x12\x06skerry')


def export(
    network: Network | Result | str | PathLike[str],
    out: str | PathLike[str],
    *,
    format: str | None = None,
    max_links: int | None = None,
    member: str | None = None,
    prefix: str = "skerry",
    all_columns: bool = False,
    integer: bool = False,
    bits: int | None = None,
    task: object = None,
    set: Mapping[str, Any] | None = None,
) -> Network:
    """Write a network as onnx, c, python, json, dot or svg, and return the network written.

    The format follows from the file's name unless given. `max_links` and `member` pick a network
    of a run, as in `load`. `prefix` begins every name in the C. Code takes only the columns that
    the network reads, unless `all_columns` is true.

    With `integer`, the C has no floats, and the network returned computes as it does. Its ranges
    and its score come from `task`, or else from the run's own. `bits` fixes the weights' width.
    """
    path, source = Path(out), Path(network) if isinstance(network, str | PathLike) else None
    format, picked = _format_for(path, format), pick(network, max_links, member)
    if integer and format != "c":
        raise UserError("--integer writes only C. Give --out a name that ends in .h.")
    if not integer and (bits or set or task is not None):
        raise UserError("--bits, --task and --set are for an integer export. Add --integer.")
    check_prefix(prefix)
    with _writing(path):
        _check_replaceable(path, source)
    chosen = picked.network
    if format in ("c", "onnx", "python") and not all_columns:
        chosen = _lean(chosen)
    content: str | bytes
    if integer:
        from skerry.exporting.integer.choosing import choose
        from skerry.exporting.integer.header import to_integer_c

        settings = task_settings(set or {})
        chosen, remarks = choose(picked._replace(network=chosen), task, settings, bits)
        content, footprint = to_integer_c(chosen, prefix, remarks)
        remarks.append(f"It needs {footprint}.")
    else:
        content = _render(chosen, picked.network, format, prefix)
        remarks = [f"In C with floats it needs {footprint_of(chosen)}."]
    with _writing(path):
        data = content.encode(errors="replace") if isinstance(content, str) else content
        write_whole(Path(realpath(path)), data)  # A link, such as /dev/stdout, stays a link.
    log.info("Wrote %s: %s.", out, size(chosen.neurons, chosen.links))
    for remark in filter(None, [picked.remark, *remarks]):
        log.info("%s", remark)
    return chosen


def _lean(network: Network) -> Network:
    read = network.lean.interface.input_columns()
    if gone := [name for name in network.interface.input_columns() if name not in read]:
        log.info("It leaves out the unused %s; --all-columns takes them too.", some_names(gone))
    return network.lean


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}. Choose another --out.") from None


def _check_replaceable(path: Path, source: Path | None) -> None:
    if not path.exists():
        return
    if not path.is_file():
        raise UserError(f"{path} is a folder, a pipe or a device. Give --out the name of a file.")
    with path.open("rb") as file:
        opening = file.read(200)
    if source and path.resolve() in (source.resolve(), source.resolve() / BEST):
        raise UserError(f"{path} is the network that is being exported. Choose another --out.")
    of_a_run = path.resolve().name == BEST and path.resolve().with_name(DATABASE).exists()
    if of_a_run or (opening and not _OUR_OPENING.search(opening)):
        raise UserError(f"{path} exists and is no earlier export. Remove it, or change --out.")


def _format_for(path: Path, given: str | None) -> str:
    if given is None:
        for format, suffixes in _SUFFIXES.items():
            if path.suffix.lower() in suffixes:
                return format
        raise UserError(f"{path} does not tell the format. Add --format {'|'.join(_SUFFIXES)}.")
    if given.lower() not in _SUFFIXES:
        raise UserError(f"There is no format {given!r}. {suggest(given, [*_SUFFIXES])}")
    return given.lower()


def _render(network: Network, whole: Network, format: str, prefix: str) -> str | bytes:
    if format == "onnx":
        try:
            from skerry.exporting.onnx import to_onnx
        except ModuleNotFoundError:
            raise UserError("ONNX export needs the onnx package: pip install onnx") from None
        return to_onnx(network)
    if format == "svg":
        drawing = network_svg(network.genome, network.interface)
        return f"<!-- A network evolved with skerry. -->\n{drawing}"
    if format == "json":
        return to_json(network.genome, network.interface)
    if format == "c":
        return to_c(network, prefix)
    return to_python(network, whole.interface) if format == "python" else to_dot(network)
