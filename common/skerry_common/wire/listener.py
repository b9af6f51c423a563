"""The server's socket. It admits only those who hold the token."""

import hmac
import socket
import threading
from contextlib import suppress

import zmq
from zmq.utils import z85

from skerry_common.errors import UserError
from skerry_common.wire.addresses import Address
from skerry_common.wire.keys import Keys
from skerry_common.wire.messages import Message, pack, unpack
from skerry_common.wire.sockets import Socket, new_socket, waiting_frames
from skerry_common.wire.system import prepare_for_traffic

_FIRST_FRAME = int(zmq.SNDMORE | zmq.NOBLOCK)


class Listener:
    def __init__(self, address: Address, keys: Keys) -> None:
        prepare_for_traffic()
        self._context = zmq.Context()
        requests = self._context.socket(zmq.REP)
        requests.bind("inproc://zeromq.zap.01")
        key = z85.decode(keys.client.public)
        threading.Thread(target=_authenticate, args=(requests, key), daemon=True).start()

        self.socket = new_socket(self._context, zmq.ROUTER)
        self.socket.curve_server = True
        self.socket.curve_secretkey = keys.server.secret
        self.socket.zap_domain = b"skerry"
        self.socket.zap_enforce_domain = True  # Without an authenticator, admit nobody.
        self.socket.router_mandatory = True
        self.socket.backlog = 4096
        try:
            self.address = self._bind(address)
        except (OSError, zmq.ZMQError) as error:
            self.close()
            raise UserError(
                f"Cannot listen on {address}: {str(error.strerror).partition(' (')[0]}. "
                "Give --listen a free port on an address of this machine."
            ) from None

    def _bind(self, address: Address) -> Address:
        found = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)
        family, *_, place = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        self.socket.ipv6 = family == socket.AF_INET6
        self.socket.bind(f"tcp://{Address(str(place[0]), address.port)}")
        port = self.socket.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2]
        return Address(address.host, int(port))

    def receive(self) -> list[tuple[bytes, Message | None]]:
        """What has arrived and from whom, without waiting. None stands for a malformed message."""
        return [
            (frames[0], unpack(frames[1]) if len(frames) == 2 else None)
            for frames in waiting_frames(self.socket)
        ]

    def send(self, peer: bytes, message: Message) -> bool:
        """False if the peer is gone."""
        data = pack(message)
        try:
            self.socket.send(peer, _FIRST_FRAME)
        except zmq.ZMQError as error:
            if error.errno not in (zmq.EHOSTUNREACH, zmq.EAGAIN):
                raise
            return False
        self.socket.send(data)
        return True

    def close(self) -> None:
        self.socket.close()
        self._context.term()


def _authenticate(requests: Socket, key: bytes) -> None:
    """Answers libzmq's question about each new connection (the ZAP protocol, RFC 27)."""
    with requests, suppress(zmq.ContextTerminated):
        while True:
            version, request, *_, mechanism, offered = requests.recv_multipart()
            known = mechanism == b"CURVE" and hmac.compare_digest(offered, key)
            requests.send_multipart([version, request, b"200" if known else b"400", b"", b"", b""])
