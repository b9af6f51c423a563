"""What a server tells `skerry status`."""

from time import monotonic
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from skerry_common.errors import RunError, UserError
from skerry_common.wire.addresses import Place
from skerry_common.wire.connection import dial
from skerry_common.wire.messages import AskStatus, Status
from skerry_common.wire.sockets import wait_for
from skerry_server.backends.backend import Backend, WorkerStatus

if TYPE_CHECKING:
    from skerry_server.evolution.state import RunState

_ANSWER_SECONDS = 60  # A server does not answer while it compiles.


class RunStatus(Struct):
    task: str
    seed: int
    score: float | None
    generations: int
    evaluations: int
    failures: int
    immigrants: int
    seconds: float
    workers: list[WorkerStatus]


def describe(state: RunState, backend: Backend) -> bytes:
    totals = state.totals
    status = RunStatus(
        totals.spec.name,
        state.settings.seed,
        float(totals.champion.score) if totals.champion else None,
        totals.generations,
        totals.evaluations,
        totals.failures,
        totals.immigrants,
        totals.seconds,
        sorted(backend.workers(), key=lambda worker: (worker.host, len(worker.name), worker.name)),
    )
    return msgspec.json.encode(status)


def ask_status(address: Place) -> RunStatus:
    try:
        server = dial(address)
    except OSError as error:
        raise UserError(
            f"No server answers at {address} ({error.strerror or error}). "
            "Give the address that `skerry server` printed."
        ) from None
    try:
        server.send(AskStatus())
        deadline = monotonic() + _ANSWER_SECONDS
        while not server.lost and monotonic() < deadline:
            wait_for(server.sources, deadline - monotonic())
            for message in server.receive():
                if isinstance(message, Status):
                    return msgspec.json.decode(message.json, type=RunStatus)
    except msgspec.DecodeError:
        raise UserError(f"The server at {address} runs another version of skerry.") from None
    finally:
        server.close()
    raise RunError(f"The server at {address} gave no answer. Its run may just have ended.")
