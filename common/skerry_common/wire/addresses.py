"""HOST:PORT."""

import re
import socket
from typing import NamedTuple

from skerry_common.errors import UserError

DEFAULT_ADDRESS = "127.0.0.1:5577"
_ADDRESS = re.compile(r"(?:\[([\w:.]+)\]|((?:[\w-]{1,63}\.)*[\w-]{1,63}\.?)):(\d{1,5})", re.ASCII)


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def from_outside(self) -> "Address":
        """What others would dial to reach a server that listens here."""
        return Address(socket.gethostname(), self.port) if self.host in ("0.0.0.0", "::") else self


def parse_address(text: str, listening: bool = False) -> Address:
    """Port 0 lets the system choose one to listen on."""
    match = _ADDRESS.fullmatch(text)
    if not match or not (0 if listening else 1) <= int(match[3]) <= 65535:
        raise UserError(
            f"{text!r} is not an address. Write HOST:PORT with a port from 1 to 65535, "
            f"as in {DEFAULT_ADDRESS}."
        )
    return Address(match[1] or match[2], int(match[3]))
