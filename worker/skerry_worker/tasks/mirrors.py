"""Copies of a task's files, on a host that lacks them. Each lasts while some process uses it.

What the task writes among them is kept.
"""

import fcntl
import hashlib
import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from skerry_common.folders import cache_folder, has_locks, write_whole

log = logging.getLogger("skerry")

_INDEX = ".copies"  # Each copy's hash. The processes that use them hold a shared lock on it.
_held: dict[Path, IO[str]] = {}  # Open for good: the system unlocks them however the process ends.


def mirror_of(files: dict[str, memoryview]) -> tuple[str, Path | None]:
    """A name for these files, and the folder of their copies unless they are all in place."""
    digests = {path: hashlib.sha256(content).hexdigest() for path, content in files.items()}
    name = hashlib.sha256(repr(digests).encode()).hexdigest()[:24]
    if all(_holds(Path(path), digest) for path, digest in digests.items()):
        return name, None
    with _all_mirrors() as folder:
        mirror = folder / name
        mirror.mkdir(mode=0o700, exist_ok=True)
        if not (mirror / _INDEX).exists():
            for path, content in files.items():
                moved(path, mirror).parent.mkdir(parents=True, exist_ok=True)
                write_whole(moved(path, mirror), content)
            write_whole(mirror / _INDEX, json.dumps(digests).encode())
        if mirror not in _held and has_locks(folder):
            _held[mirror] = (mirror / _INDEX).open("r+")
            fcntl.flock(_held[mirror], fcntl.LOCK_SH)
    remove_unused_mirrors()
    return name, mirror


def moved(path: str, mirror: Path | None) -> Path:
    return mirror.joinpath(*Path(path).parts[1:]) if mirror else Path(path)


def remove_unused_mirrors() -> None:
    with suppress(OSError), _all_mirrors() as folder:
        for index in [*folder.glob(f"*/{_INDEX}")]:
            with suppress(OSError):  # It is in use, or without locks it may be.
                with index.open("r+") as claim:
                    fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    digests = json.load(claim)
                index.unlink()
                _remove_copies(index.parent, digests)


def _remove_copies(mirror: Path, digests: dict[str, str]) -> None:
    for path, digest in digests.items():
        if _holds(moved(path, mirror), digest):
            moved(path, mirror).unlink()
    for compiled in [*mirror.rglob("__pycache__/*")]:
        compiled.unlink()
    for folder, *_ in os.walk(mirror, topdown=False):
        with suppress(OSError):
            os.rmdir(folder)
    if mirror.exists():
        kept = mirror.rename(mirror.with_name(f"written-{os.urandom(6).hex()}"))
        log.info("The files that the task wrote on this machine are in %s.", kept)


@contextmanager
def _all_mirrors() -> Iterator[Path]:
    """Their folder, in which one process at a time may make or remove them."""
    folder = cache_folder("tasks")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("a") as lock:
        if has_locks(folder):
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder


def _holds(path: Path, digest: str) -> bool:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == digest
    except OSError:
        return False
