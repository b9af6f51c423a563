"""An existing Dask cluster as the executor. Each of its workers is sent the task once."""

import secrets
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import ExitStack, suppress
from typing import Any

from skerry_common.errors import UserError
from skerry_common.wire.bundle import TaskBundle
from skerry_worker.processes.requests import discard, install

try:
    from distributed import Client, WorkerPlugin
except ImportError:
    raise UserError("--dask needs Dask. Install it with: pip install 'dask[distributed]'") from None

_CONNECT_SECONDS = 8


class _Install(WorkerPlugin):  # type: ignore[misc]
    """The scheduler also gives it to workers that join later."""

    def __init__(self, digest: str, content: bytes) -> None:
        self.digest, self.content = digest, content

    def setup(self, worker: object) -> None:
        install(self.digest, self.content)

    def teardown(self, worker: object) -> None:
        discard(self.digest)


def with_task(
    cluster: Any, bundle: TaskBundle, stack: ExitStack
) -> tuple[Executor, Callable[[], int]]:
    """From a scheduler's address, a client or its executor: an executor, and its thread count."""
    client = stack.enter_context(_connect(cluster)) if isinstance(cluster, str) else cluster
    client = getattr(client, "_client", client)
    name = f"skerry-{secrets.token_hex(8)}"
    try:
        client.register_plugin(_Install(bundle.digest, bundle.read(0, bundle.size)), name=name)
    except Exception as error:
        raise UserError(
            f"The Dask cluster cannot load skerry ({error}). Install this version of skerry "
            "for its scheduler and its workers."
        ) from None

    @stack.callback
    def unregister() -> None:
        with suppress(OSError, RuntimeError):  # The cluster may be gone.
            client.unregister_worker_plugin(name)

    executor = cluster if isinstance(cluster, Executor) else client.get_executor(pure=False)
    return executor, lambda: sum(client.nthreads().values())


def _connect(address: str) -> Any:
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError, ValueError:
        raise UserError(
            f"No Dask scheduler answers at {address}. Give its address, as in tcp://HOST:8786."
        ) from None
