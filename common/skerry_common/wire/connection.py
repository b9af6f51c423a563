"""The way in to a server, for a worker or anyone else who holds the token."""

import socket
from time import monotonic, sleep

import zmq

from skerry_common.errors import UserError
from skerry_common.wire.addresses import Address, Place
from skerry_common.wire.keys import Keys, find_keys, token_source
from skerry_common.wire.messages import Message, pack, unpack
from skerry_common.wire.sockets import Socket, new_socket, wait_for, waiting_frames

_CONNECT_SECONDS = 5
_HANDSHAKE_SECONDS = 20
_ENDINGS = zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED


class Connection:
    """One TCP connection, never made again: an old answer must not reach a new server."""

    def __init__(self, address: Address, keys: Keys) -> None:
        self.admitted = self.lost = False
        self._context = zmq.Context()
        self._socket = new_dealer(self._context, keys)
        self._socket.ipv6 = ":" in address.host
        self._monitor = self._socket.get_monitor_socket(_ENDINGS | zmq.EVENT_HANDSHAKE_SUCCEEDED)
        self._socket.connect(f"tcp://{address}")
        self.sources = [self._socket, self._monitor]

    def send(self, message: Message) -> None:
        self._socket.send(pack(message))

    def receive(self) -> list[Message]:
        """What has arrived, without waiting. This also updates `admitted` and `lost`."""
        for event, _ in waiting_frames(self._monitor):
            if memoryview(event)[:2].cast("H")[0] & _ENDINGS:
                self.lost = True
            else:
                self.admitted = True
        messages: list[Message] = []
        while batch := list(waiting_frames(self._socket)):
            messages += filter(None, (unpack(frames[0]) for frames in batch if len(frames) == 1))
        return messages

    def close(self) -> None:
        self._socket.disable_monitor()
        self._context.destroy(linger=500 if self.admitted and not self.lost else 0)


def new_dealer(context: zmq.Context[Socket], keys: Keys) -> Socket:
    dealer = new_socket(context, zmq.DEALER)
    dealer.curve_serverkey = keys.server.public
    dealer.curve_publickey, dealer.curve_secretkey = keys.client
    # In effect never. With -1, libzmq would drop the last messages of a server that left.
    dealer.reconnect_ivl = 2**30
    return dealer


def dial(address: Place) -> Connection:
    """Raises OSError if no server answers there, and UserError if one refuses the token."""
    # A server hangs up on a wrong key without a word, as does one that dies just then.
    for _ in range(4):
        place = _probe(address.look_up())
        # Only now, since the first server to start creates the token file.
        connection = Connection(place, find_keys())
        deadline = monotonic() + _HANDSHAKE_SECONDS
        while not (connection.admitted or connection.lost) and monotonic() < deadline:
            wait_for(connection.sources, deadline - monotonic())
            connection.receive()
        if connection.admitted:
            return connection
        connection.close()
        if not connection.lost:
            raise TimeoutError("timed out")
        sleep(0.1)
    raise UserError(
        f"The server at {address} refused the token in {token_source()}. "
        "Use the same token as the server."
    )


def _probe(address: Address) -> Address:
    """The numeric address, once something there has begun ZeroMQ's greeting."""
    with socket.create_connection(address, _CONNECT_SECONDS) as probe:
        if probe.recv(1) != b"\xff":
            raise ConnectionError("what listens there is not a skerry server")
        return Address(*probe.getpeername()[:2])
