"""Starting from a network that has been trained before, without spoiling the held-out score."""

import logging
from pathlib import Path

from msgspec.structs import replace

from skerry_common.errors import UserError
from skerry_common.genome.genomes import Genomes, Operator
from skerry_common.genome.stripping import stripped
from skerry_common.network.file import from_json
from skerry_common.network.network import Network
from skerry_common.task import Task, TaskSpec
from skerry_server.store.reader import RunFolder

log = logging.getLogger("skerry")


def starting_genome(task: Task, origin: Network, path: str | None) -> Genomes:
    """A finished network was refitted on all rows, but its run keeps it as it was before that.

    Any other may have learned any row. The task's spec then says `seen`, and its score
    is given as a training score.
    """
    if path and (genome := _before_refit(origin, Path(path), task.spec)):
        log.info("Starting from the network in %s as it was before its refit on all rows.", path)
        return genome
    log.info("The network in --from may have learned any of these rows, so none gives a test.")
    task.spec = replace(task.spec, seen=True)
    return origin.genome


def _before_refit(origin: Network, path: Path, spec: TaskSpec) -> Genomes | None:
    """`origin` as its run's front has it, if that run held out the very same rows."""
    try:
        run = RunFolder(path if path.is_dir() else path.parent)
        facts, front = run.facts(), run.front()
    except UserError:
        return None
    stored = facts["brief"]
    same_rows = (stored["training"] or {}).get("rows") == spec.examples.rows
    if not (front and same_rows) or stored["seen"]:
        return None
    member = min(front, key=lambda each: abs(each.links - origin.links))
    genome = stripped(from_json(member.network)[0])
    genome.ancestry[0, Operator.TRAIN] = 1  # So it is refitted again, should nothing beat it.
    delivered = facts.get("result", {}).get("digest"), genome.digest()
    return genome if origin.digest in delivered else None
