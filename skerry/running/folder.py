"""Make a run's folder. A run never overwrites another."""

import itertools
import re
from pathlib import Path

from skerry_common.errors import UserError

RUNS = Path("runs")


def unused_name(task_name: str) -> Path:
    stem = re.sub(r"[^\w-]+", "-", task_name).strip("-")[:60] or "run"
    for number in itertools.count(1):
        folder = RUNS / f"{stem}-{number}"
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        except OSError as error:
            raise _unwritable(folder, error) from None
        break
    return folder


def claim(folder: Path) -> Path:
    if (folder / "run.sqlite").exists() or (folder / "best.json").exists():
        raise UserError(
            f"{folder} already holds a run. Continue it with `skerry resume {folder}`, "
            "or choose another --out."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unwritable(folder, error) from None
    return folder


def _unwritable(folder: Path, error: OSError) -> UserError:
    return UserError(
        f"Cannot make the folder {folder}: {error.strerror}. Choose another with --out."
    )
