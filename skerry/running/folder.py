"""Make a run's folder, and take it away again if nothing came of the run."""

import itertools
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from skerry_common.errors import UserError
from skerry_server.evolution.totals import Totals
from skerry_server.store.database import holds_run
from skerry_server.store.schema import BEST, DATABASE, LOCK
from skerry_server.store.store import Store

RUNS = Path("runs")


@contextmanager
def new_store(folder: Path, made: list[Path], totals: Totals) -> Iterator[Store]:
    """`made` are the folders that were made for it."""
    with closing(Store(folder)) as store:
        refuse_to_overwrite(folder)  # Now that no other process can begin a run there.
        try:
            yield store
        except BaseException as error:
            refused = isinstance(error, UserError) or totals.failures
            if (
                store.in_place
                and not totals.has_scored
                and (refused or not holds_run(store.folder))
            ):
                store.close()
                _discard(store.folder, made)
            raise


def refuse_to_overwrite(folder: Path) -> None:
    if holds_run(folder) or (folder / BEST).exists():
        raise UserError(
            f"{folder} already holds a run. Continue it with `skerry resume {folder}`, "
            "or choose another --out."
        )


def make_folder(out: str | None, task_name: str) -> tuple[Path, list[Path]]:
    """`out`, or else the first unused name in runs/; and all that were made for it."""
    stem, numbers = re.sub(r"[^\w-]+", "-", task_name).strip("-")[:60] or "run", itertools.count(1)
    while True:
        folder = Path(out) if out else RUNS / f"{stem}-{next(numbers)}"
        try:
            made = [path.absolute() for path in (folder, *folder.parents) if not path.exists()]
            folder.mkdir(parents=True, exist_ok=bool(out))
            return folder, made
        except OSError as error:
            if out or not isinstance(error, FileExistsError):
                raise UserError(
                    f"Cannot make the folder {folder}: {error.strerror}. Choose another with --out."
                ) from None


def _discard(folder: Path, made: list[Path]) -> None:
    with suppress(OSError):
        for name in DATABASE, LOCK:
            (folder / name).unlink(missing_ok=True)
        for path in made:
            path.rmdir()
