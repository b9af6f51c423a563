"""The network that the user means, and what its run knows of it."""

from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from skerry.wording import measured, number
from skerry_common.errors import UserError
from skerry_common.network.file import from_json, read_network
from skerry_common.network.network import Network
from skerry_common.plain import unpacked
from skerry_server.store.reader import RunFolder
from skerry_server.store.schema import DATABASE


class Picked(NamedTuple):
    network: Network
    folder: Path | None = None  # Its run's, which is read only if needed: it may be damaged.
    remark: str = ""  # How it did in the run, unless it is the run's result.
    held_context: object = None

    @property
    def context(self) -> object:
        """The last of its run."""
        if self.held_context is None and self.folder and (last := RunFolder(self.folder).context()):
            return unpacked(last)
        return self.held_context


def pick(source: object, max_links: int | None = None, member: str | None = None) -> Picked:
    """From a network, a result, or a path to either. The options are those of `skerry.load`."""
    picked = _result_of(source)
    if member is not None:
        if max_links is not None:
            raise UserError("--member and --max-links each choose a network. Leave one out.")
        return _member(picked, member)
    if max_links is not None and picked.network.links > max_links:
        return _smaller(picked, max_links)
    return picked


def _result_of(source: Any) -> Picked:
    if isinstance(source, str | PathLike):
        network, context = Network(*read_network(path := Path(source))), None
        folder: Path | None = path if path.is_dir() else path.parent
    elif isinstance(network := getattr(source, "network", source), Network):
        folder, context = getattr(source, "folder", None), getattr(source, "context", None)
    else:
        raise UserError(f"{source!r:.60} is no network. Give one, a result, or a path to either.")
    in_run = folder and (folder / DATABASE).is_file()
    return Picked(network, folder if in_run else None, held_context=context)


def _member(result: Picked, digest: str) -> Picked:
    if not result.folder:
        raise UserError("--member takes a network from a run's archive. Give the run's folder.")
    run = RunFolder(result.folder)
    if not (known := {entry.digest: entry for entry in run.archive()}):
        raise UserError(f"{run.path} has no archive. Leave out --member.")
    if not (files := run.members(known.keys() & {digest})):
        raise UserError(
            f"The archive of {run.path} has no network {digest!r:.40}. Its report gives each one's "
            "command, and --json lists the digests."
        )
    figures = {run.facts()["brief"]["unit"]: known[digest].score} | known[digest].measures
    remark = f"In the archive it has {measured(figures)}."
    return result._replace(network=Network(*from_json(files[digest])), remark=remark)


def _smaller(result: Picked, max_links: int) -> Picked:
    if not result.folder:
        raise UserError(
            f"The network has {result.network.links} links, above --max-links {max_links}. "
            "Give its run folder, which holds the smaller ones."
        )
    run = RunFolder(result.folder)
    front, spec = run.front(), run.facts()["brief"]
    if not (fitting := [member for member in front if member.links <= max_links]):
        smallest = front[0].links if front else result.network.links
        raise UserError(
            f"The smallest network in {run.path} has {smallest} links. "
            f"Run again with --max-links {max_links}."
        )
    best = (min if spec["minimize"] else max)(member.score for member in front)
    remark = (
        f"In the search its {spec['unit']} was {number(fitting[-1].score)}, "
        f"and the best of any size was {number(best)}."
    )
    return result._replace(network=Network(*from_json(fitting[-1].network)), remark=remark)
