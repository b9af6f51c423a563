"""Open a server's port, to workers and to peers."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from skerry.options import Placement
from skerry_common.errors import UserError
from skerry_common.folders import write_whole
from skerry_common.wire.addresses import Address, AddressFile, parse_address, parse_place
from skerry_common.wire.bundle import TaskBundle
from skerry_common.wire.keys import find_keys, token_source
from skerry_common.wire.listener import Listener
from skerry_server.backends.gateway import Gateway
from skerry_server.evolution.state import RunState
from skerry_server.peers.exchange import Exchange

log = logging.getLogger("skerry")


def open_server(
    state: RunState,
    placement: Placement,
    bundle: TaskBundle,
    status: Callable[[], bytes],
    stack: ExitStack,
) -> tuple[Gateway, Exchange]:
    """Closing the gateway closes the port."""
    peers = [parse_place(peer) for peer in placement.peer]
    address = parse_address(placement.listen or "", listening=True)
    listener = Listener(address, find_keys(create=True))
    stack.callback(listener.close)
    public = listener.address.from_outside()
    if placement.address_file:
        _publish(public, Path(placement.address_file).absolute(), stack)
    exchange = stack.enter_context(closing(Exchange(state, listener, peers)))
    gateway = Gateway(listener, bundle, state.settings.timeout, status, exchange.visited)
    log.info(
        "Listening on %s. Start workers with the token in %s: skerry worker %s",
        *(listener.address, token_source(), public),
    )
    if public.host in ("127.0.0.1", "localhost", "::1"):
        log.info("Only this machine can connect. For others, use --listen 0.0.0.0:%d.", public.port)
    return gateway, exchange


def _publish(address: Address, file: Path, stack: ExitStack) -> None:
    try:
        if file.is_file() and file.stat().st_size:
            _refuse_to_overwrite(file)
        file.parent.mkdir(parents=True, exist_ok=True)
        write_whole(file, f"{address}\n".encode())
    except OSError as error:
        raise UserError(f"Cannot write {file}: {error.strerror}. Check --address-file.") from None
    stack.callback(file.unlink, missing_ok=True)


def _refuse_to_overwrite(file: Path) -> None:
    try:
        AddressFile(file).look_up()
    except UserError:
        raise UserError(
            f"{file} holds something other than an address. Give --address-file another name."
        ) from None
