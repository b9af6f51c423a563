"""Keep a connection to one peer server, without ever making the run wait for it."""

import logging
import threading
from queue import SimpleQueue
from time import monotonic

from skerry_common.errors import UserError
from skerry_common.wire.addresses import Place
from skerry_common.wire.connection import Connection, dial

log = logging.getLogger("skerry")
_RETRY_SECONDS = 0.1, 2.0  # At first and at most.


class Caller:
    def __init__(self, place: Place) -> None:
        self.place = place
        self.connection: Connection | None = None
        self._answered: SimpleQueue[Connection] = SimpleQueue()
        self._closed = threading.Event()
        self._refused = False
        self.call_again(0)

    def newly_connected(self) -> Connection | None:
        if self._answered.empty():
            return None
        self.connection = self._answered.get()
        return self.connection

    def call_again(self, seconds: float) -> None:
        self._hang_up()
        threading.Thread(target=self._call, args=(seconds,), daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._hang_up()
        if self.newly_connected():
            self._hang_up()

    def _hang_up(self) -> None:
        if self.connection:
            self.connection.close()
            self.connection = None

    def _call(self, pause: float) -> None:
        began, (least, most) = monotonic(), _RETRY_SECONDS
        while not self._closed.wait(pause):
            try:
                connection = dial(self.place)
            except OSError:
                pause = min(least + (monotonic() - began) / 100, most)
            except UserError as error:
                if not self._refused:
                    log.warning("%s The run goes on without that peer.", error)
                self._refused, pause = True, 5 * most
            else:
                if self._closed.is_set():
                    connection.close()
                else:
                    self._answered.put(connection)
                return
