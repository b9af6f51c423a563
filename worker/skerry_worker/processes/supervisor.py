"""`skerry worker`: finds the server, fetches its task, and relays between it and a pool."""

import logging
import os
import random
import socket
from time import monotonic, sleep

from skerry_common.errors import RunError, UserError
from skerry_common.wire.addresses import Place
from skerry_common.wire.bundle import TaskBundle
from skerry_common.wire.connection import Connection, dial
from skerry_common.wire.keys import TOKEN_VARIABLE, find_keys, has_token, token_file
from skerry_common.wire.messages import (
    BUILD,
    Cancel,
    Chunk,
    Fetch,
    Finish,
    Hello,
    Job,
    Message,
    Refused,
    Unfit,
    Welcome,
    as_name,
    as_text,
)
from skerry_common.wire.sockets import wait_for
from skerry_worker.processes.pool import TICK_SECONDS, Pool

_CHUNKS_IN_FLIGHT = 4
_NAME_SECONDS = 8  # How long a host name may stay unknown: a container's appears as it starts.

log = logging.getLogger("skerry")


class Supervisor:
    def __init__(self, address: Place, processes: int, wait: float) -> None:
        self._address, self._processes, self._wait = address, processes, wait
        self._bundle = TaskBundle()
        self._welcome: Welcome | None = None
        self._pool: Pool | None = None

    def run(self) -> None:
        """Until the run ends. Gives up after `wait` seconds without a server."""
        if has_token():
            find_keys()  # Refuse a bad one before the wait.
        else:
            log.warning(
                "There is no token in %s or in %s yet. Unless the server shares this home folder, "
                "set %s to the server's token.",
                *(TOKEN_VARIABLE, token_file(), TOKEN_VARIABLE),
            )
        while not self._serve(self._find_server()):
            log.info("Lost the server at %s.", self._address)
        log.info("The run has ended.")

    def _find_server(self) -> Connection:
        began, announced = monotonic(), False
        while True:
            try:
                return dial(self._address)
            except OSError as error:
                waited = monotonic() - began
                misspelt = isinstance(error, socket.gaierror) and not self._welcome
                if waited >= (min(self._wait, _NAME_SECONDS) if misspelt else self._wait):
                    raise (RunError if self._welcome else UserError)(
                        f"No server answered at {self._address} in {waited:.0f} s "
                        f"({error.strerror or error}). Check the address, the server's --listen "
                        "and any firewall, or raise --wait."
                    ) from None
                if not announced and not misspelt:
                    log.info("Waiting up to %g s for a server at %s.", self._wait, self._address)
                    announced = True
                sleep(random.uniform(0.5, 1) * min(0.1 + waited / 60, 2))

    def _serve(self, server: Connection) -> bool:
        """Whether the run ended, and not just the connection."""
        try:
            server.send(Hello(BUILD, as_name(socket.gethostname()), os.getpid()))
            while not server.lost:
                local = self._pool.sources if self._pool else []
                wait_for([*server.sources, *local], TICK_SECONDS)
                for message in server.receive():
                    if isinstance(message, Finish):
                        return True
                    self._obey(message, server)
                for report in self._pool.receive() if self._pool else []:
                    server.send(report)
            return False
        except (UserError, RunError) as error:
            server.send(Unfit(as_text(str(error))))
            raise
        finally:
            server.close()
            if self._pool:
                self._pool.close()
                self._pool = None

    def _obey(self, message: Message, server: Connection) -> None:
        match message:
            case Job() | Cancel() if self._pool:
                self._pool.send(message)
            case Welcome() if not self._pool:
                self._welcome = message
                if self._bundle.digest != message.digest:
                    self._bundle.close()
                    self._bundle = TaskBundle()
                self._fetch_or_start(server, message, _CHUNKS_IN_FLIGHT)
            case Chunk(data) if self._welcome and not self._pool:
                self._bundle.append(data)
                self._fetch_or_start(server, self._welcome, 1)
            case Refused(reason):
                raise UserError(f"The server at {self._address} refused this worker. {reason}")

    def _fetch_or_start(self, server: Connection, welcome: Welcome, chunks: int) -> None:
        if self._bundle.size < welcome.size:
            for _ in range(chunks):
                server.send(Fetch())
        elif self._bundle.digest == welcome.digest:
            self._pool = Pool(self._bundle, self._processes, welcome.timeout)
            log.info("Working for %s with %d process(es).", self._address, self._processes)
        else:
            raise RunError("The task arrived damaged. Start this worker again.")
