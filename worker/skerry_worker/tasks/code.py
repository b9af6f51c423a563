"""A user's code and data files, ready to open on a machine that has neither."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from skerry_common.errors import UserError
from skerry_worker.tasks.fingerprint import Survey, fingerprint
from skerry_worker.tasks.packing import Packed, pack, unpack
from skerry_worker.tasks.seeding import Seeder

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

MAX_BYTES = 2**29
MAX_FILES = 20_000

_began_as: dict[str, str] = {}  # From a fingerprint after a run in this process to that before.


class UserCode:
    """Holds the things themselves until it is pickled."""

    def __init__(self, *things: Any, files: Paths = ()) -> None:
        self._survey = Survey(*things)
        self._contents: tuple[tuple[Any, ...], list[Any]] | None = things, self._survey.generators
        named = [files] if isinstance(files, str | os.PathLike) else files
        self._data = _read_all([_locate(Path(path), self._survey.home) for path in named])
        contents = [(Path(path).name, content) for path, content in self._data.items()]
        self.fingerprint = fingerprint(self._survey.fingerprint, contents)
        self.travelled = False

    def afresh(self) -> UserCode:
        return UserCode(*self.open(), files=[*self._data])

    def open(self) -> tuple[Any, ...]:
        return self._opened()[0]

    @cached_property
    def seeder(self) -> Seeder:
        return Seeder(self._opened()[1])

    @property
    def identity(self) -> str:
        """The fingerprint, but for what the code has itself changed here, such as a counter."""
        return _began_as.get(self.fingerprint, self.fingerprint)

    def note_own_changes(self) -> None:
        if not self.travelled:
            with suppress(UserError):  # Its files are gone.
                _began_as[self.afresh().fingerprint] = self.identity

    def _opened(self) -> tuple[tuple[Any, ...], list[Any]]:
        if self._contents is None:
            self._contents = unpack(self._packed)
        return self._contents

    def __getstate__(self) -> dict[str, Any]:
        sent = {"_packed": self._packed, "fingerprint": self.fingerprint}
        return {**sent, "_contents": None, "travelled": True}

    @cached_property
    def _packed(self) -> Packed:
        return pack(self._contents, self._survey, self._data)


def _locate(path: Path, home: str) -> Path:
    for place in path, home / path:
        if place.exists():
            return Path(os.path.abspath(place))
    raise UserError(f"The task's files include {path}, which does not exist. Check files=.")


def _read_all(paths: list[Path]) -> dict[str, bytes]:
    contents: dict[str, bytes] = {}
    size = 0
    for path in paths:
        for file in path.rglob("*") if path.is_dir() else [path]:
            if not file.is_file() or "__pycache__" in file.parts:
                continue
            size += file.stat().st_size
            if size > MAX_BYTES or len(contents) >= MAX_FILES:
                raise UserError(
                    f"The task's files pass {MAX_BYTES >> 20} MB or {MAX_FILES:,} files at {file}. "
                    "Put large data on the workers' machines, and load it in setup."
                )
            try:
                contents[str(file)] = file.read_bytes()
            except OSError as error:
                raise UserError(f"Cannot read {file}: {error.strerror}. Check files=.") from None
    return dict(sorted(contents.items()))
