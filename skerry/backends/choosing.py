"""Choose a run's backend. The choice never changes the result."""

import sys
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, NamedTuple

from skerry.options import Options
from skerry_common.errors import UserError
from skerry_common.task import Task, TaskSpec
from skerry_common.wire.bundle import pack_task
from skerry_server.backends.backend import Backend
from skerry_server.backends.dispatching import Channel, DispatchBackend
from skerry_server.backends.inline import InlineBackend
from skerry_server.epochs.pool import IslandPool
from skerry_server.evolution.state import RunState
from skerry_server.settings import AN_HOUR
from skerry_worker.processes.cores import usable_cores
from skerry_worker.processes.pool import Pool

if TYPE_CHECKING:
    from skerry_server.peers.exchange import Exchange

_SMALL_KILOBYTES = 600_000


class Backends(NamedTuple):
    backend: Backend
    island_pool: IslandPool | None = None
    exchange: Exchange | None = None  # Any server may be some other's peer.


def choose_backends(task: Task, state: RunState, options: Options, stack: ExitStack) -> Backends:
    """`stack` must outlast the backend."""
    placement = options.placement
    if placement.listen is None and (placement.peer or placement.address_file):
        raise UserError("--peer and --address-file are for a server. Add --listen HOST:PORT.")
    if placement.listen is not None or placement.dask or options.executor:
        return _with_others(task, state, options, stack)
    spec, cores, timeout = task.spec, usable_cores(), options.settings.timeout
    # An epoch of training can go from milliseconds to minutes in one step.
    portable = all(island.search.portable for island in state.islands)
    in_epochs = portable and not (spec.training or spec.moving)
    # Only a worker process can crash, or be stopped, without harm.
    apart = timeout != AN_HOUR or spec.code != "own" or bool(spec.training and cores > 1)

    def pool_of(count: int, timeout: float) -> Pool:
        if not _is_forkable(spec):
            return Pool(stack.enter_context(closing(pack_task(task))), count, timeout)
        task.prepare()
        return Pool(task, count, timeout)

    if count := (cores * apart if placement.workers is None else placement.workers):
        pool = pool_of(count, timeout)
        islands = IslandPool(state, options.limits, count, lambda: pool) if in_epochs else None
        return Backends(DispatchBackend(spec, [pool], timeout), islands)
    count = min(cores, len(state.islands))
    if placement.workers == 0 or count == 1 or not (in_epochs and spec.compiled):
        return Backends(InlineBackend(task))

    def start() -> Pool:  # Only once a second island is awake.
        return stack.enter_context(closing(pool_of(count, AN_HOUR)))

    return Backends(InlineBackend(task), IslandPool(state, options.limits, count, start))


def _is_forkable(spec: TaskSpec) -> bool:
    """Compiled tasks are. But a fork would keep all the memory that reading a large table took."""
    if spec.examined and spec.code != "own":
        return False  # An exam is plain Python, and may need the user's threads and open files.
    if sys.platform == "linux":
        from resource import RUSAGE_SELF, getrusage

        small = getrusage(RUSAGE_SELF).ru_maxrss < _SMALL_KILOBYTES
        return spec.compiled or (bool(spec.training) and small)
    return False


def _with_others(task: Task, state: RunState, options: Options, stack: ExitStack) -> Backends:
    from skerry.backends.executors import channel_to
    from skerry.backends.serving import open_server
    from skerry.backends.status import describe

    placement, executor = options.placement, options.executor or options.placement.dask
    if executor and "timeout" in options.named_settings:
        raise UserError(
            "--timeout cannot stop a trial inside Dask or an executor. Leave it out, "
            "or score with --workers or `skerry server`."
        )
    bundle, exchange = stack.enter_context(closing(pack_task(task))), None
    channels: list[Channel] = []
    with ExitStack() as if_refused:
        if placement.listen is not None:
            gateway, exchange = open_server(
                state, placement, bundle, lambda: describe(state, backend), stack
            )
            if_refused.callback(gateway.close, finished=False)
            channels.append(gateway)
        if executor:
            channels.append(channel_to(executor, bundle, placement.workers, stack))
        elif placement.workers:
            channels.append(Pool(bundle, placement.workers, options.settings.timeout))
        if_refused.pop_all()
    backend = DispatchBackend(task.spec, channels, options.settings.timeout)
    return Backends(backend, exchange=exchange)
