"""Keeps slow peer runs on disk. Delete a file to have it measured again."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("SKERRY_BENCH_CACHE", CHECKOUT / ".bench"))

Result = dict[str, Any]


def cached(peer: str, dataset: str, budget: float, seed: int, run: Callable[[], Result]) -> Result:
    """The stored result of this run, made by calling `run` if there is none yet."""
    path = CACHE / "results" / peer / f"{dataset}-budget{budget:.10g}-seed{seed}.json"
    if not path.exists():
        write_whole(path, json.dumps(run(), indent=1))
    result: Result = json.loads(path.read_text())
    return result


def better_of(kept: float, refitted: float) -> Result:
    """A refit on all training rows can help or harm, so a peer is given its better test error."""
    return {"error": min(kept, refitted), "error_kept": kept, "error_refitted": refitted}


def write_whole(path: Path, text: str) -> None:
    """Write so that a benchmark running beside this one never reads half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
