"""What commands print. With `--json` that is one object, whatever a user's task may print."""

import json
import os
import sys
from contextlib import suppress
from typing import TextIO

_reserved: list[TextIO] = []


def reserve_stdout() -> None:
    """Send all else to standard error for good, even from C code and from child processes."""
    with suppress(OSError):
        if not _reserved and sys.stdout.fileno() == 1:
            sys.stdout.flush()
            _reserved.append(os.fdopen(os.dup(1), "w"))
            os.dup2(2, 1)
            sys.stdout = sys.stderr


def print_json(value: object) -> None:
    print(json.dumps(value), file=_reserved[0] if _reserved else None, flush=True)
