"""HOST:PORT."""

import re
from typing import NamedTuple

from skerry_common.errors import UserError

DEFAULT_ADDRESS = "127.0.0.1:7745"
_ADDRESS = re.compile(r"(?:\[([\w:.]+)\]|((?:[\w-]{1,63}\.)*[\w-]{1,63}\.?)):(\d{1,5})", re.ASCII)


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_address(text: str, listening: bool = False) -> Address:
    """Port 0 lets the system choose one to listen on."""
    match = _ADDRESS.fullmatch(text)
    if not match or not (0 if listening else 1) <= int(match[3]) <= 65535:
        raise UserError(
            f"{text!r} is not an address. Write HOST:PORT with a port from 1 to 65535, "
            f"as in {DEFAULT_ADDRESS}."
        )
    return Address(match[1] or match[2], int(match[3]))
