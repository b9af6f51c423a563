"""Choose a run's crew. The choice never changes the result."""

import sys
from contextlib import ExitStack, closing
from resource import RUSAGE_SELF, getrusage
from typing import TYPE_CHECKING, NamedTuple

from skerry.running.options import Options
from skerry.tasks.catalog import BUILT_IN
from skerry_common.errors import UserError
from skerry_common.task import Task
from skerry_common.wire.parcel import pack_task
from skerry_server.crews.crew import Crew
from skerry_server.crews.dispatched import Channel, DispatchedCrew
from skerry_server.crews.inline import InlineCrew
from skerry_server.evolution.state import RunState
from skerry_server.legs.outposts import Outposts
from skerry_server.settings import AN_HOUR
from skerry_worker.processes.cores import usable_cores
from skerry_worker.processes.pool import Pool

if TYPE_CHECKING:
    from skerry_server.peers.exchange import Exchange

_SMALL_KILOBYTES = 600_000


class Hired(NamedTuple):
    crew: Crew
    outposts: Outposts | None = None
    exchange: "Exchange | None" = None  # Any server may be some other's peer.


def hire(task: Task, state: RunState, options: Options, stack: ExitStack) -> Hired:
    """`stack` must outlast the crew."""
    placement = options.placement
    if placement.listen is None and (placement.peer or placement.address_file):
        raise UserError("--peer and --address-file are for a server. Add --listen HOST:PORT.")
    if placement.listen is not None or placement.dask or options.executor:
        return _with_others(task, state, options, stack)
    cores = usable_cores()
    if placement.workers == 0:
        return Hired(InlineCrew(task))
    if placement.workers or _needs_processes(task, options, cores):
        return _in_processes(task, state, options, placement.workers or cores, stack)
    if task.brief.kind != "simulation" or cores == 1:
        return Hired(InlineCrew(task))
    # A built-in simulation shares its broods among threads, until a second island is awake.
    count = min(cores, len(state.islands))

    def start() -> Pool:
        return stack.enter_context(closing(Pool(task, count, AN_HOUR)))

    return Hired(InlineCrew(task, cores), Outposts(state, options.limits, count, start))


def _needs_processes(task: Task, options: Options, cores: int) -> bool:
    """Only a worker process can crash, or be stopped, without harm."""
    if options.settings.timeout != AN_HOUR:
        return True
    return cores > 1 if task.brief.trained else options.recipe.task not in BUILT_IN


def _is_forkable(task: Task, options: Options) -> bool:
    """Compiled tasks are. But a fork would keep all the memory that reading a large table took."""
    if task.brief.examined and options.recipe.task not in BUILT_IN:
        return False  # An exam is plain Python, and may need the user's threads and open files.
    small = task.brief.trained and getrusage(RUSAGE_SELF).ru_maxrss < _SMALL_KILOBYTES
    return sys.platform == "linux" and (task.brief.kind == "simulation" or small)


def _in_processes(
    task: Task, state: RunState, options: Options, count: int, stack: ExitStack
) -> Hired:
    if _is_forkable(task, options):
        task.prepare()
        pool = Pool(task, count, options.settings.timeout)
    else:
        pool = Pool(stack.enter_context(closing(pack_task(task))), count, options.settings.timeout)
    crew = DispatchedCrew(task.brief, [pool])
    if task.brief.trained:  # Its broods can go from milliseconds to minutes in one step.
        return Hired(crew)
    return Hired(crew, Outposts(state, options.limits, count, lambda: pool))


def _with_others(task: Task, state: RunState, options: Options, stack: ExitStack) -> Hired:
    from skerry.crews.executors import channel_to
    from skerry.crews.serving import open_server
    from skerry.crews.status import describe

    placement, executor = options.placement, options.executor or options.placement.dask
    if executor and "timeout" in options.named_settings:
        raise UserError(
            "--timeout cannot stop a trial inside Dask or an executor. Leave it out, "
            "or score with --workers or `skerry server`."
        )
    parcel, exchange = stack.enter_context(closing(pack_task(task))), None
    channels: list[Channel] = []
    with ExitStack() as if_refused:
        if placement.listen is not None:
            gateway, exchange = open_server(
                state, placement, parcel, lambda: describe(state, crew), stack
            )
            if_refused.callback(gateway.close, finished=False)
            channels.append(gateway)
        if executor:
            channels.append(channel_to(executor, parcel, placement.workers, stack))
        elif placement.workers:
            channels.append(Pool(parcel, placement.workers, options.settings.timeout))
        if_refused.pop_all()
    crew = DispatchedCrew(task.brief, channels)
    return Hired(crew, exchange=exchange)
