"""From a network and its new data to the task of growing it."""

import logging
from pathlib import Path

from skerry.growth.examples import growth_examples
from skerry.growth.rows import gather
from skerry.growth.settings import GrowthSettings
from skerry.growth.summary import read_summary
from skerry.growth.task import GrowthTask
from skerry.tables.encoding import read_as_trained, with_words, without_codes
from skerry.tables.reading.sources import read_labelled, source_name
from skerry.tables.reading.table import Table
from skerry.tables.settings import listed
from skerry_common.errors import UserError
from skerry_common.genome.ageing import released
from skerry_common.genome.checking import has_memory
from skerry_common.interface import Interface
from skerry_common.network.file import read_network
from skerry_common.network.network import Network

log = logging.getLogger("skerry")


def growth_task(data: object, settings: GrowthSettings) -> GrowthTask:
    summary = None
    for name in "time", "weight", "metric":
        if getattr(settings, name) is not None:
            raise UserError(f"Growth does not take task.{name}. Leave it out, or use skerry run.")
    if isinstance(settings.grow, Network):
        genome, interface = settings.grow.genome, settings.grow.interface
    else:
        genome, interface = read_network(Path(settings.grow))
        summary = read_summary(Path(settings.grow), interface)
    if has_memory(genome) or interface.timeline or not interface.columns:
        raise UserError(
            "Only a network that was trained on independent rows of a table can grow. "
            "To evolve another further, use skerry run TASK --from NETWORK."
        )
    sources = [data] if settings.old is None else [data, settings.old]
    rows = gather([_read(each, interface, settings) for each in sources], interface, settings)
    examples = growth_examples(rows, released(genome), interface, summary, settings)
    for note in examples.notes:
        log.info("%s", note)
    return GrowthTask(source_name(data, "table"), examples, settings)


def _read(source: object, interface: Interface, settings: GrowthSettings) -> Table:
    targets, named = list(interface.targets()), listed(settings.target)
    if not (isinstance(source, tuple) and len(source) == 2):
        return read_as_trained(interface, source, settings, named)
    options = with_words(interface, settings)
    table, _ = read_labelled(source[0], source[1], named or targets, options)
    return without_codes(table, interface)
