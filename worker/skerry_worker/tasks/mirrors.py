"""Copies of a task's files, on a host that lacks them. Each lasts while some process uses it."""

import fcntl
import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from skerry_common.folders import cache_folder

_IN_USE = ".in-use"
_held: dict[Path, IO[str]] = {}  # Open for good: the system unlocks them however the process ends.


def mirror_of(files: dict[str, memoryview]) -> tuple[str, Path | None]:
    """A name for these files, and the folder of their copies unless they are all in place."""
    digests = {path: hashlib.sha256(content).digest() for path, content in files.items()}
    name = hashlib.sha256(repr(digests).encode()).hexdigest()[:24]
    if all(_holds(Path(path), content) for path, content in files.items()):
        return name, None
    with _all_mirrors() as folder:
        mirror = folder / name
        mirror.mkdir(mode=0o700, exist_ok=True)
        if mirror not in _held:
            _held[mirror] = (mirror / _IN_USE).open("a+")
            fcntl.flock(_held[mirror], fcntl.LOCK_SH)
        for path, content in files.items():
            if not _holds(copy := moved(path, mirror), content):
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(content)
    remove_unused_mirrors()
    return name, mirror


def moved(path: str, mirror: Path | None) -> Path:
    return mirror.joinpath(*Path(path).parts[1:]) if mirror else Path(path)


def remove_unused_mirrors() -> None:
    with suppress(OSError), _all_mirrors() as folder:
        for marker in [*folder.glob(f"*/{_IN_USE}")]:
            with suppress(BlockingIOError):
                with marker.open("a+") as claim:
                    fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(marker.parent, ignore_errors=True)


@contextmanager
def _all_mirrors() -> Iterator[Path]:
    """Their folder, in which one process at a time may make or remove them."""
    folder = cache_folder("tasks")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder


def _holds(path: Path, content: memoryview) -> bool:
    try:
        return path.stat().st_size == len(content) and path.read_bytes() == bytes(content)
    except OSError:
        return False
