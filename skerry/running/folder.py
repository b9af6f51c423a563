"""Make a run's folder, and take it away again if nothing came of the run."""

import itertools
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from skerry_common.errors import UserError
from skerry_server.evolution.ledger import Ledger
from skerry_server.store.schema import BEST, DATABASE, LOCK, holds_run
from skerry_server.store.store import Store

RUNS = Path("runs")


@contextmanager
def new_store(out: str | None, ledger: Ledger) -> Iterator[Store]:
    """In `out`, or else under the first unused name in runs/."""
    folder, made = _make(out, ledger.brief.name)
    with closing(Store(folder)) as store:
        refuse_to_overwrite(folder)  # Now that no other process can begin a run there.
        try:
            yield store
        except BaseException as error:
            refused = isinstance(error, UserError) or ledger.failures or not holds_run(folder)
            if refused and not ledger.champion:
                store.close()
                _discard(folder, made)
            raise


def refuse_to_overwrite(folder: Path) -> None:
    if holds_run(folder) or (folder / BEST).exists():
        raise UserError(
            f"{folder} already holds a run. Continue it with `skerry resume {folder}`, "
            "or choose another --out."
        )


def _make(out: str | None, task_name: str) -> tuple[Path, list[Path]]:
    """The folder, and all those that were made for it."""
    stem, numbers = re.sub(r"[^\w-]+", "-", task_name).strip("-")[:60] or "run", itertools.count(1)
    while True:
        folder = Path(out) if out else RUNS / f"{stem}-{next(numbers)}"
        try:
            made = [path for path in (folder, *folder.parents) if not path.exists()]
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
