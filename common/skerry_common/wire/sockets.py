"""What both ends of a connection set and do alike."""

from collections.abc import Iterator, Sequence

import zmq

from skerry_common.wire.messages import MAX_MESSAGE_BYTES

SILENCE_SECONDS = 20  # After this long without a heartbeat, a connection counts as lost.
_BATCH = 256  # Messages read at once, so that a flood cannot hold up the reader's other work.
_READABLE, _EVENTS = int(zmq.POLLIN), int(zmq.EVENTS)

Socket = zmq.Socket[bytes]


def new_socket(context: zmq.Context[Socket], kind: int) -> Socket:
    socket = context.socket(kind)
    socket.linger = 500
    socket.maxmsgsize = MAX_MESSAGE_BYTES
    # A full queue aborts libzmq when heartbeats are on. The protocol bounds what is in flight.
    socket.rcvhwm = socket.sndhwm = 0
    # libzmq's own thread answers these, whatever Python is doing.
    socket.heartbeat_ivl = 2000
    socket.heartbeat_timeout = SILENCE_SECONDS * 1000
    return socket


def waiting_frames(socket: Socket) -> Iterator[list[bytes]]:
    for _ in range(_BATCH):
        if not int(socket.get(_EVENTS)) & _READABLE:
            return
        frames = [socket.recv(copy=False)]
        while frames[-1].more:
            frames.append(socket.recv(copy=False))
        yield [frame.bytes for frame in frames]


def wait_for(sources: Sequence[Socket | int], seconds: float) -> None:
    """Until one of the sockets or file descriptors can be read, or for that long."""
    zmq.zmq_poll([(source, _READABLE) for source in sources], int(max(seconds, 0) * 1000 + 0.999))
