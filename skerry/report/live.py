"""The page of a run, served read-only and kept up to date.

Other pages in the user's browser, and other users of the machine, cannot read it: its path is a
secret, it answers to no name that a stranger's DNS could point here, and it grants no other origin.
"""

import ipaddress
import secrets
import socket
import sys
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from time import monotonic, thread_time
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import msgspec

from skerry.report.activity import activity
from skerry.report.content import details
from skerry.report.handover import hand_over, new_secret, proof_of, take_over
from skerry.report.page import page
from skerry_common.errors import RunError, UserError
from skerry_common.wire.addresses import Address
from skerry_server.store.reader import RunFolder
from skerry_server.store.schema import BEST, DATABASE, SPARE

LOOPBACK = Address("127.0.0.1", 0)
_CPU_SHARE = 0.005  # The most of one core that renewing the plots and drawings may take.
_LONGEST_PAUSE = 60.0
_CLOSED_SECONDS = 10.0  # An open page asks every second, unless its machine is very busy.
_MOST_CONNECTIONS = 32
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class _Look(NamedTuple):
    stamp: str
    details: dict[str, Any]
    good_until: float


class Dashboard(ThreadingTCPServer):
    """It reads the run's folder only when a page asks, so it costs nothing while none is open."""

    allow_reuse_address = daemon_threads = True

    def __init__(self, folder: Path, address: Address = LOOPBACK, with_run: bool = False) -> None:
        """`with_run` says that it is in the run's own process, and closes when the run ends."""
        self._with_run = with_run
        self._run, self._looking = RunFolder(folder), threading.Lock()
        self._look: _Look | None = None
        self._slots = threading.Semaphore(_MOST_CONNECTIONS)
        self._asked, self._ending_seen = float("-inf"), threading.Event()
        self.address_family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        self._handover = take_over(folder) if with_run else None
        try:
            super().__init__(address, _Handler)
        except OSError as error:
            raise UserError(
                f"Cannot serve the page at {address}: {error.strerror}. Choose another --listen."
            ) from None
        public = address._replace(port=self.server_address[1]).from_outside()
        self.names = {"localhost", public.host.lower()}
        self.secret = self._handover.secret if self._handover else new_secret()
        self.url = f"http://{public}/{self.secret}/"
        self._next = hand_over(folder, public.port) if with_run else None

    def server_bind(self) -> None:
        if self._handover:
            with suppress(OSError):  # If the port has been taken, only a new page can follow.
                self.server_address = LOOPBACK._replace(port=self._handover.port)
                return super().server_bind()
            self.server_address = LOOPBACK
        return super().server_bind()

    def look(self, known: str) -> dict[str, Any]:
        """What the run is doing now, with its details unless the page has those of this stamp."""
        now = activity(self._run, "dashboard" if self._with_run else "watch")
        # A run that is cut short must not wait for the analysis to compile.
        analyse = not (self._with_run and now["state"] in ("interrupted", "error"))
        last = self._details(now["running"], analyse)
        shown = now | {"stamp": last.stamp, "last": self._with_run and not now["running"]}
        shown["next"] = self._next and {"secret": self._next, "proof": proof_of(self._next)}
        return shown if known == last.stamp else last.details | shown

    def _details(self, running: bool, analyse: bool) -> _Look:
        with self._looking:
            changes = [_changed(self._run.path / name) for name in (DATABASE, SPARE, BEST)]
            stamp, last = f"{'-'.join(changes)}-{running}", self._look
            if last and (last.stamp == stamp or (running and monotonic() < last.good_until)):
                return last
            began = thread_time()
            shown = details(self._run, analyse and not running)
            pause = min((thread_time() - began) / _CPU_SHARE, _LONGEST_PAUSE)
            self._look = _Look(stamp, shown, monotonic() + pause * running)
            return self._look

    def answered(self, shown: dict[str, Any]) -> None:
        self._asked = monotonic()
        if shown["last"]:
            self._ending_seen.set()

    def show_ending(self) -> None:
        """Give a page that is open the time to fetch the result."""
        self._ending_seen.wait(max(self._asked + _CLOSED_SECONDS - monotonic(), 0))

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, args=[0.1], daemon=True).start()
        print(f"Watch the run at {self.url}", file=sys.stderr, flush=True)

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def verify_request(self, *_: Any) -> bool:
        return self._slots.acquire(blocking=False)

    def finish_request(self, *connection: Any) -> None:
        try:
            with suppress(OSError):  # A page may close at any moment.
                super().finish_request(*connection)
        finally:
            self._slots.release()


def _changed(file: Path) -> str:
    try:
        return str(file.stat().st_mtime_ns)
    except OSError:
        return ""


class _Handler(BaseHTTPRequestHandler):
    server: Dashboard
    timeout = 10

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        secret, slash, name = path.removeprefix("/").partition("/")
        if not self._is_ours() or not secrets.compare_digest(
            secret.encode(), self.server.secret.encode()
        ):
            refusal = b"Open the whole address that skerry printed."
            return self._send(HTTPStatus.FORBIDDEN, refusal, Proof=proof_of(self.server.secret))
        if not slash:  # The page finds its content by a relative address.
            return self._send(HTTPStatus.FOUND, b"", Location=f"/{self.server.secret}/")
        if name not in ("", "content.json"):
            return self._send(HTTPStatus.NOT_FOUND, b"There is only the one page.")
        try:
            shown = self.server.look(query if name else "")
        except (UserError, RunError) as error:
            reason = str(error).encode(errors="replace")
            return self._send(HTTPStatus.SERVICE_UNAVAILABLE, reason, Refresh="2")
        if name:
            self._send(HTTPStatus.OK, msgspec.json.encode(shown), "application/json")
        else:
            self._send(HTTPStatus.OK, page(shown, live=True), "text/html")
        return self.server.answered(shown)

    def _is_ours(self) -> bool:
        """Whether the request names this server, and comes from no other page."""
        host = self.headers.get("Host", "")
        if self.headers.get("Origin", f"http://{host}") != f"http://{host}":
            return False
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self.server.names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False

    def _send(self, status: HTTPStatus, body: bytes, kind: str = "text/plain", **more: str) -> None:
        self.send_response(status)
        sizes = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (_HEADERS | sizes | more).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """The path is a secret, and the terminal shows the run's progress."""
