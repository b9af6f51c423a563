"""The networks that a page offers, each with its drawings and the command that exports it."""

from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from skerry.report.actions import with_actions_named
from skerry.wording import command_line
from skerry_common.genome.checking import MalformedError
from skerry_common.genome.stripping import stripped
from skerry_common.network.drawing import NARROW, network_svg
from skerry_common.network.file import from_json
from skerry_common.network.network import Network
from skerry_server.archives.niches import SIZES
from skerry_server.store.reader import ArchiveMember, RunFolder
from skerry_server.store.schema import damaged

_CHAMPION_LINKS, _FRONT_LINKS, _NARROW_LINKS = 5000, 32_000, 400


class Choices(NamedTuple):
    networks: list[dict[str, Any]]  # The champion first. Plots name them by `id`.
    front: list[dict[str, Any]]  # The points of score against size, smallest first.


def choices(run: RunFolder, champion: Network, score: float | None) -> Choices:
    """`--max-links` gives the champion wherever that fits, since only it is stripped and refitted.
    So it stands on the front in place of the member that it was made from, and no larger member
    is offered. `score` is its point's, should there be no such member."""
    # A front's sizes would be ranked by its first objective alone.
    members, size = [] if run.facts()["brief"].get("objectives") else run.front(), champion.links
    smaller = [member for member in members if member.links < size]
    larger = [member for member in members if member.links >= size]
    share = min(_FRONT_LINKS >> len(smaller).bit_length(), _CHAMPION_LINKS)
    try:
        offered = [_smaller(member, share, run.path) for member in smaller]
        source = next((one for one in larger if one.links == size or _needed(one) == size), None)
    except MalformedError as error:
        raise damaged(run.path, error) from None
    if not source and score is None:  # The refit has changed its wiring.
        source = min(members, key=lambda one: abs(one.links - size), default=None)
    first = choice("champion", champion, _CHAMPION_LINKS, run.path)
    first["score"] = source.score if source else score
    points = [*offered, first] if first["score"] is not None else offered
    front = [{name: point[name] for name in ("id", "links", "score")} for point in points]
    front += [{"links": one.links, "score": one.score} for one in larger if one is not source]
    return Choices([first, *reversed(offered)], front)


def choice(id: str, network: Network, most_links: int, folder: Path, *flags: str) -> dict[str, Any]:
    """`flags` make `skerry export` take this very network from the run."""
    genome, interface = network.genome, with_actions_named(network.interface)
    return {
        "id": id,
        "links": network.links,
        "neurons": network.neurons,
        "wide": network_svg(genome, interface, most_links),
        "narrow": network_svg(genome, interface, min(most_links, _NARROW_LINKS), NARROW),
        "command": export_command(folder, *flags),
    }


def export_command(folder: Path, *flags: str) -> str:
    return command_line(["skerry", "export", folder.resolve().as_posix(), *flags, "--out", "net.h"])


@lru_cache(len(SIZES))  # Few members change between two looks at a live run.
def _smaller(member: ArchiveMember, most_links: int, folder: Path) -> dict[str, Any]:
    network, flags = Network(*from_json(member.network)), ("--max-links", str(member.links))
    shown = choice(f"{member.links} links", network, most_links, folder, *flags)
    return shown | {"score": member.score}


def _needed(member: ArchiveMember) -> int:
    """Its links once it is stripped."""
    return len(stripped(from_json(member.network)[0]).links)
