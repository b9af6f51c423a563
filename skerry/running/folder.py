"""Make a run's folder, and take it away again if nothing came of the run."""

import itertools
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skerry_common.errors import UserError
from skerry_server.store.schema import DATABASE, LOCK

RUNS = Path("runs")


class NewFolder(NamedTuple):
    path: Path
    discard: Callable[[], None]


def make_folder(out: str | None, task_name: str) -> NewFolder:
    """`out`, or else the first unused name in runs/."""
    stem = re.sub(r"[^\w-]+", "-", task_name).strip("-")[:60] or "run"
    for number in itertools.count(1):
        folder = Path(out) if out else RUNS / f"{stem}-{number}"
        try:
            made = [path for path in (folder, *folder.parents) if not path.exists()]
            folder.mkdir(parents=True, exist_ok=bool(out))
            break
        except OSError as error:
            if out or not isinstance(error, FileExistsError):
                raise UserError(
                    f"Cannot make the folder {folder}: {error.strerror}. Choose another with --out."
                ) from None

    def discard() -> None:
        with suppress(OSError):
            for name in DATABASE, LOCK:
                (folder / name).unlink(missing_ok=True)
            for path in made:
                path.rmdir()

    return NewFolder(folder, discard)
