"""Standard output and error that outlast their reader, as with `| head` or a closed terminal."""

import errno
import io
import os
import sys
from typing import Any


class _Forgiving(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EIO, errno.EINVAL):  # The last on Windows.
                raise
            _silence(self.fileno())
            return len(data)


def outlast_readers(*names: str) -> None:
    """From now on, what these streams of `sys` cannot deliver is dropped."""
    for name in names:
        descriptor, old = {"stdout": 1, "stderr": 2}[name], getattr(sys, name)
        if old is None:  # It was closed, and the next file to be opened would take its number.
            _silence(descriptor)
        elif sys.platform == "win32" and old.isatty():
            continue  # A console takes text, which only Python's own stream can give it.
        raw = io.BufferedWriter(_Forgiving(descriptor, "w", closefd=False))
        encoding = old and old.encoding
        setattr(sys, name, io.TextIOWrapper(raw, encoding, "backslashreplace", line_buffering=True))


def _silence(descriptor: int) -> None:
    if (nowhere := os.open(os.devnull, os.O_WRONLY)) != descriptor:
        os.dup2(nowhere, descriptor)
        os.close(nowhere)
    os.set_inheritable(descriptor, True)
