"""HOST:PORT, or @FILE for a file that holds it."""

import re
import socket
from pathlib import Path
from typing import NamedTuple

from skerry_common.errors import UserError

_PORT = 5577
DEFAULT_ADDRESS = f"127.0.0.1:{_PORT}"
_ADDRESS = re.compile(r"(?:\[([\w:.]+)\]|((?:[\w-]{1,63}\.)*[\w-]{1,63}\.?)):(\d{1,5})", re.ASCII)


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def from_outside(self) -> Address:
        """What others would dial to reach a server that listens here."""
        return Address(socket.gethostname(), self.port) if self.host in ("0.0.0.0", "::") else self

    def look_up(self) -> Address:
        return self


class AddressFile(NamedTuple):
    """Read anew for each connection, since a requeued server comes back on another node."""

    path: Path

    def __str__(self) -> str:
        return f"@{self.path}"

    def look_up(self) -> Address:
        """Raises OSError until a server has written it."""
        with self.path.open(errors="replace") as file:
            return parse_address(file.read(300).strip())


Place = Address | AddressFile


def parse_place(text: str) -> Place:
    return AddressFile(Path(text[1:]).expanduser()) if text[:1] == "@" else parse_address(text)


def parse_address(text: str, listening: bool = False) -> Address:
    """Port 0 lets the system choose one to listen on."""
    match = _ADDRESS.fullmatch(text)
    if not match or not (0 if listening else 1) <= int(match[3]) <= 65535:
        example = f"{text}:{_PORT}" if _ADDRESS.fullmatch(f"{text}:{_PORT}") else DEFAULT_ADDRESS
        raise UserError(
            f"{text!r} is not an address. Write HOST:PORT with a port from 1 to 65535, "
            f"as in {example}."
        )
    return Address(match[1] or match[2], int(match[3]))
