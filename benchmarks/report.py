"""What the report and the live page cost a run.

usage: python -m benchmarks.report [PAIRS]

The page is stood in for by a thread that polls as its script does, and whose own work counts too.
"""

import io
import re
import sys
import threading
import time
from contextlib import closing, redirect_stderr, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

import skerry
from skerry.report.page import write_report

# With too few steps to finish the trail, the run never ends early.
ANT = {"seed": 1, "workers": 0, "set": {"task.steps": 100}}


def poll(errors: io.StringIO, updates: list[int], ended: threading.Event) -> None:
    stamp = ""
    while not ended.wait(1):
        if found := re.search(r"http://([^/]+)(\S+)", errors.getvalue()):
            with closing(HTTPConnection(found[1])) as page, suppress(OSError, HTTPException):
                page.request("GET", f"{found[2]}content.json?{stamp}")
                answer = page.getresponse().read()
                if (found := re.search(rb'"stamp":"(.*?)"', answer)) and found[1].decode() != stamp:
                    stamp = found[1].decode()
                    updates.append(len(answer))


def run(task: str, options: dict, watched: bool) -> tuple[float, float, int]:
    """The search's seconds, other threads' CPU time as a share of its own, and the updates."""
    errors, ended, updates, clocks = io.StringIO(), threading.Event(), [], []
    threading.Thread(target=poll, args=(errors, updates, ended)).start()

    def read_clocks(_: object) -> None:
        clocks.append((time.thread_time(), time.process_time(), len(updates)))

    with TemporaryDirectory() as out, redirect_stderr(errors):
        result = skerry.evolve(task, out=out, dashboard=watched, callback=read_clocks, **options)
    ended.set()
    own, whole, count = np.subtract(clocks[-1], clocks[0])
    return result.seconds, whole / own - 1, int(count)


def main() -> None:
    pairs = int(sys.argv[1]) if len(sys.argv) > 1 else 4
    with TemporaryDirectory() as out:
        skerry.evolve("tracker", out=out, generations=200, **ANT)
        seconds = []
        for _ in range(5):
            began = time.perf_counter()
            size = write_report(Path(out)).stat().st_size
            seconds.append(time.perf_counter() - began)
    print(f"The report takes {median(seconds) * 1e3:.0f} ms and {size / 1e6:.1f} MB.")
    ratios = []
    for pair in range(pairs):
        order = (False, True) if pair % 2 else (True, False)
        runs = {seen: run("tracker", ANT | {"evaluations": 20_000_000}, seen) for seen in order}
        (alone, _, _), (watched, share, updates) = runs[False], runs[True]
        ratios.append(watched / alone)
        print(
            f"{alone:.2f} s alone, {watched:.2f} s watched: {updates} updates, {share:.2%} of CPU"
        )
    print(f"Watched over alone: median {median(ratios):.3f}, {min(ratios):.3f}–{max(ratios):.3f}.")


if __name__ == "__main__":
    main()
