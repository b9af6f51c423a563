"""Runs that are limited by CPU time, which other work on the machine does not shorten."""

from time import process_time
from typing import Any

import skerry

SEARCH_SHARE = 0.9  # The rest of the time is for the refit.


def evolved(task: object, seconds: float = 60, **options: Any) -> tuple[skerry.Result, float]:
    """A run in this process, and its CPU seconds. Without other limits it may also stall."""
    began = process_time()
    result = skerry.evolve(
        task,
        workers=0,
        callback=lambda _: process_time() - began > SEARCH_SHARE * seconds,
        **options,
    )
    return result, process_time() - began
