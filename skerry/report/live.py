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

from skerry.report.content import content
from skerry.report.page import page
from skerry_common.errors import RunError, UserError
from skerry_common.wire.addresses import Address
from skerry_server.store.reader import RunFolder
from skerry_server.store.schema import BEST, DATABASE

LOOPBACK = Address("127.0.0.1", 0)
_CPU_SHARE = 0.005  # The most of one core that looking at a run may take.
_LONGEST_PAUSE = 60.0
_POLL_SECONDS = 1.0  # As in main.js.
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
    shown: dict[str, Any]
    good_until: float


class Dashboard(ThreadingTCPServer):
    """It reads the run's folder only when a page asks, so it costs nothing while none is open."""

    allow_reuse_address = daemon_threads = True

    def __init__(self, folder: Path, address: Address = LOOPBACK) -> None:
        self._run, self._looking = RunFolder(folder), threading.Lock()
        self._look: _Look | None = None
        self._slots = threading.Semaphore(_MOST_CONNECTIONS)
        self._asked, self._ending_seen = float("-inf"), threading.Event()
        self.address_family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        try:
            super().__init__(address, _Handler)
        except OSError as error:
            raise UserError(
                f"Cannot serve the page at {address}: {error.strerror}. Choose another --listen."
            ) from None
        public = address._replace(port=self.server_address[1]).from_outside()
        self.names, self.secret = {"localhost", public.host.lower()}, secrets.token_urlsafe(16)
        self.url = f"http://{public}/{self.secret}/"

    def look(self) -> _Look:
        with self._looking:
            files = [self._run.path / name for name in (DATABASE, BEST)]
            running, last = self._run.running, self._look
            stamp = "-".join(str(file.exists() and file.stat().st_mtime_ns) for file in files)
            stamp = f'"{stamp}-{running}"'
            if last is None or (
                last.stamp != stamp and not (running and monotonic() < last.good_until)
            ):
                began = thread_time()
                shown = content(self._run)
                pause = min((thread_time() - began) / _CPU_SHARE, _LONGEST_PAUSE)
                last = self._look = _Look(stamp, shown, monotonic() + pause * shown["running"])
            return last

    def answered(self, look: _Look) -> None:
        self._asked = monotonic()
        if not look.shown["running"]:
            self._ending_seen.set()

    def show_ending(self) -> None:
        """Give a page that is open the time to fetch the result."""
        with self._looking:
            self._look = None
        if monotonic() - self._asked < 3 * _POLL_SECONDS:
            self._ending_seen.wait(3 * _POLL_SECONDS)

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


class _Handler(BaseHTTPRequestHandler):
    server: Dashboard
    timeout = 10

    def do_GET(self) -> None:
        secret, _, name = self.path.partition("?")[0].removeprefix("/").partition("/")
        if not self._is_ours() or not secrets.compare_digest(
            secret.encode(), self.server.secret.encode()
        ):
            return self._send(HTTPStatus.FORBIDDEN, b"Open the whole address that skerry printed.")
        if name not in ("", "content.json"):
            return self._send(HTTPStatus.NOT_FOUND, b"There is only the one page.")
        try:
            look = self.server.look()
        except (UserError, RunError) as error:
            return self._send(HTTPStatus.SERVICE_UNAVAILABLE, str(error).encode(errors="replace"))
        if not name:
            self._send(HTTPStatus.OK, page(look.shown, live=True), "text/html")
        elif self.headers["If-None-Match"] == look.stamp:
            self._send(HTTPStatus.NOT_MODIFIED, b"")
        else:
            body = msgspec.json.encode(look.shown)
            self._send(HTTPStatus.OK, body, "application/json", ETag=look.stamp)
        return self.server.answered(look)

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
