"""Who scores a run's trials."""

import logging
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from skerry.running.options import Options
from skerry_common.task import Task
from skerry_server.crews.crew import Crew
from skerry_server.crews.inline import InlineCrew
from skerry_server.evolution.state import RunState
from skerry_server.settings import AN_HOUR
from skerry_worker.processes.cores import usable_cores

if TYPE_CHECKING:
    from skerry_server.crews.dispatched import Channel

log = logging.getLogger("skerry")


def hire(task: Task, state: RunState, options: Options, stack: ExitStack) -> Crew:
    """`stack` must outlast the crew."""
    processes, listen = local_workers(task, options), options.placement.listen
    if not processes and listen is None:
        return InlineCrew(task)

    from skerry.running.status import describe
    from skerry_common.wire.addresses import parse_address
    from skerry_common.wire.keys import find_keys, token_source
    from skerry_common.wire.listener import Listener
    from skerry_common.wire.parcel import pack_task
    from skerry_server.crews.dispatched import DispatchedCrew
    from skerry_server.crews.gateway import Gateway
    from skerry_worker.processes.pool import Pool

    timeout = options.settings.timeout
    parcel = stack.enter_context(closing(pack_task(task)))
    channels: list[Channel] = []
    with ExitStack() as unfinished:
        if listen is not None:
            listener = Listener(parse_address(listen, listening=True), find_keys(create=True))
            channels.append(Gateway(listener, parcel, timeout, lambda: describe(state, crew)))
            unfinished.callback(listener.close)
            log.info(
                "Listening on %s. Start workers with the token in %s: skerry worker %s",
                *(listener.address, token_source(), listener.address.from_outside()),
            )
        if processes:
            channels.append(Pool(parcel, processes, timeout))
        unfinished.pop_all()
    crew = DispatchedCrew(task.brief, channels)
    return crew


def local_workers(task: Task, options: Options) -> int:
    """As many as asked for, or else as many as pay."""
    if options.placement.workers is not None:
        return options.placement.workers
    if options.placement.listen is not None:
        return 0
    if task.brief.kind in ("function", "gymnasium") or options.settings.timeout != AN_HOUR:
        return usable_cores()  # Only a worker process can crash, or be stopped, without harm.
    # A simulation's trial takes less time than sending it anywhere.
    return usable_cores() if task.brief.trained and usable_cores() > 1 else 0
