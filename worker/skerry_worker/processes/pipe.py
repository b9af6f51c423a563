"""What joins a scoring process to its supervisor: a stream of messages, and a shared status."""

import mmap
import os
import socket
import struct
from enum import IntEnum

from skerry_common.wire.messages import MAX_TEXT, Message, pack, unpack

_LENGTH = struct.Struct("<Q")
BLANK_STATUS = bytes(16)


class Pipe:
    """Never blocks, so that a frozen process cannot freeze the other end."""

    def __init__(self, stream: socket.socket) -> None:
        stream.setblocking(False)
        stream.set_inheritable(False)
        stream.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**21)
        if stream.family in (socket.AF_INET, socket.AF_INET6):  # As a pair is on Windows.
            stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.stream = stream
        self.ended = False
        self.unsent = bytearray()
        self._unread = bytearray()
        self._buffer = memoryview(bytearray(2**18))

    def send(self, message: Message) -> None:
        data = pack(message)
        self.unsent += _LENGTH.pack(len(data))
        self.unsent += data
        self.flush()

    def flush(self) -> None:
        try:
            del self.unsent[: self.stream.send(self.unsent, getattr(socket, "MSG_NOSIGNAL", 0))]
        except BlockingIOError:
            pass
        except ConnectionError:
            self.unsent.clear()

    def receive(self) -> list[Message]:
        try:
            count = len(self._buffer)
            while count == len(self._buffer):
                count = self.stream.recv_into(self._buffer)
                self._unread += self._buffer[:count]
            self.ended = count == 0
        except BlockingIOError:
            pass
        except ConnectionError:
            self.ended = True
        messages = []
        while len(self._unread) >= _LENGTH.size:
            end = _LENGTH.size + _LENGTH.unpack_from(self._unread)[0]
            if len(self._unread) < end:
                break
            if message := unpack(self._unread[_LENGTH.size : end]):
                messages.append(message)
            del self._unread[:end]
        return messages


class Compiler(IntEnum):
    IDLE = 0
    AT_USERS_CODE = 1  # It may be so in every trial.
    AT_KERNEL = 2


class StatusFile:
    """A file that says what a process is doing, even once it hangs or dies.

    It holds the present job, what the process is compiling, and then any traceback.
    """

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._cells = memoryview(mmap.mmap(descriptor, len(BLANK_STATUS))).cast("Q")
        os.lseek(descriptor, len(BLANK_STATUS), os.SEEK_SET)  # Mapping rewinds it on Windows.

    @property
    def job(self) -> int | None:
        return self._cells[0] - 1 if self._cells[0] else None

    @job.setter
    def job(self, job: int | None) -> None:
        self._cells[0] = 0 if job is None else job + 1

    @property
    def compiling(self) -> Compiler:
        return Compiler(self._cells[1])

    @compiling.setter
    def compiling(self, compiling: Compiler) -> None:
        self._cells[1] = compiling

    def last_words(self) -> str:
        with mmap.mmap(self.descriptor, 0, access=mmap.ACCESS_READ) as whole:
            return whole[len(BLANK_STATUS) : MAX_TEXT].decode(errors="replace")
