"""Who scores a run's trials."""

import logging
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from skerry.running.options import Options
from skerry.tasks.catalog import BUILT_IN
from skerry_common.errors import UserError
from skerry_common.network.file import write_whole
from skerry_common.task import Task
from skerry_common.wire.addresses import Address
from skerry_server.crews.crew import Crew
from skerry_server.crews.growing import GrowingCrew
from skerry_server.crews.inline import InlineCrew
from skerry_server.evolution.state import RunState
from skerry_server.settings import AN_HOUR
from skerry_worker.processes.cores import usable_cores

if TYPE_CHECKING:
    from skerry_server.crews.dispatched import Channel
    from skerry_server.peers.exchange import Exchange

log = logging.getLogger("skerry")


class Hired(NamedTuple):
    crew: Crew
    exchange: "Exchange | None" = None  # Any server may be some other's peer.


def hire(task: Task, state: RunState, options: Options, stack: ExitStack) -> Hired:
    """`stack` must outlast the crew."""
    placement, processes = options.placement, local_workers(task, options)
    if placement.listen is None and (placement.peer or placement.address_file):
        raise UserError("--peer and --address-file are for a server. Add --listen HOST:PORT.")
    if processes or not options.local:
        return _dispatched(task, state, options, processes, stack)
    if placement.workers == 0 or usable_cores() == 1:
        return Hired(InlineCrew(task))
    later = stack.enter_context(ExitStack())

    def call_in() -> Crew | None:
        try:
            return _dispatched(task, state, options, usable_cores(), later).crew
        except UserError:  # The task cannot be packed, and nobody asked for workers.
            return None

    return Hired(GrowingCrew(task, call_in))


def _dispatched(
    task: Task, state: RunState, options: Options, processes: int, stack: ExitStack
) -> Hired:
    from skerry.running.status import describe
    from skerry_common.wire.addresses import parse_address, parse_place
    from skerry_common.wire.keys import find_keys, token_source
    from skerry_common.wire.listener import Listener
    from skerry_common.wire.parcel import pack_task
    from skerry_server.crews.dispatched import DispatchedCrew
    from skerry_server.crews.gateway import Gateway
    from skerry_server.peers.exchange import Exchange
    from skerry_worker.processes.pool import Pool

    placement, executor = options.placement, options.executor or options.placement.dask
    listen, timeout, exchange = placement.listen, options.settings.timeout, None
    peers = [parse_place(peer) for peer in placement.peer]
    parcel = stack.enter_context(closing(pack_task(task)))
    channels: list[Channel] = []
    with ExitStack() as unfinished:
        if listen is not None:
            listener = Listener(parse_address(listen, listening=True), find_keys(create=True))
            unfinished.callback(listener.close)
            gateway = Gateway(listener, parcel, timeout, lambda: describe(state, crew))
            exchange = stack.enter_context(closing(Exchange(state, listener, peers)))
            gateway.visited = exchange.visited
            channels.append(gateway)
            if placement.address_file:
                _publish(listener.address.from_outside(), Path(placement.address_file), stack)
            log.info(
                "Listening on %s. Start workers with the token in %s: skerry worker %s",
                *(listener.address, token_source(), listener.address.from_outside()),
            )
        if executor:
            from skerry.running.executors import channel_to

            channels.append(channel_to(executor, parcel, placement.workers, stack))
        if processes:
            channels.append(Pool(parcel, processes, timeout))
        unfinished.pop_all()
    crew = DispatchedCrew(task.brief, channels)
    return Hired(crew, exchange)


def _publish(address: Address, file: Path, stack: ExitStack) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        write_whole(file, f"{address}\n".encode())
    except OSError as error:
        raise UserError(f"Cannot write {file}: {error.strerror}. Check --address-file.") from None
    stack.callback(file.unlink, missing_ok=True)


def local_workers(task: Task, options: Options) -> int:
    """As many as asked for, or else as many as pay."""
    if options.executor or options.placement.dask:
        return 0
    if options.placement.workers is not None:
        return options.placement.workers
    if options.placement.listen is not None:
        return 0
    users_code = not task.brief.trained and options.recipe.task not in BUILT_IN
    if users_code or options.settings.timeout != AN_HOUR:
        return usable_cores()  # Only a worker process can crash, or be stopped, without harm.
    # A built-in task's trial takes less time than sending it anywhere.
    return usable_cores() if task.brief.trained and usable_cores() > 1 else 0
