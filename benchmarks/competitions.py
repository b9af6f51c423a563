"""MASE and intervals on series of the M1 and M3 competitions, beside AutoETS and AutoTheta.

skerry gets one network for a whole group, from a file with dates, and forecasts the competition's
horizon. It runs with its defaults in one process until it stops by itself, or for 60 s of CPU time.
With `alone`, each of the first 50 series gets a run of its own, of at most 1 s.

    python -m benchmarks.competitions [tuning|sealed] [together|alone] [GROUP...]
"""

import sys

import numpy as np
import polars as pl

import skerry
from benchmarks.budgets import evolved
from benchmarks.peers import competitions as peers
from benchmarks.suites.competitions import GROUPS, Case, cases
from benchmarks.suites.sealing import SEEDS

ALONE = 50


def measure(some: list[Case], seed: int, seconds: float) -> np.ndarray:
    """A row for each series: its MASE and coverage, and the run's links and CPU seconds."""
    frames = []
    for k, case in enumerate(some):
        months = np.datetime64("1970-01") + 12 // case.season * np.arange(len(case.past))
        frames.append(pl.DataFrame({"id": k, "date": months.astype("M8[D]"), "y": case.past}))
    data, steps = pl.concat(frames), f"1..{len(some[0].future)}"
    # The competitions' series have no codes for missing values.
    options = {"target": "y", "sequence": "id", "set": {"task.missing": "NA"}}
    result, spent = evolved(data, seconds, forecast=steps, seed=seed, **options)
    made = skerry.forecast(result.network, data).select("y", "y low", "y high").to_numpy()
    pairs = zip(some, made.reshape(len(some), -1, 3).swapaxes(1, 2), strict=True)
    return np.array([(c.mase(y), c.covered(*ends), result.links, spent) for c, (y, *ends) in pairs])


def main(part: str = "tuning", way: str = "together", *groups: str) -> None:
    print(
        "| Group | skerry | By seed | AutoETS | AutoTheta | Held | Theirs | Links | CPU seconds |"
    )
    for group in groups or GROUPS:
        some = cases(group, part)[: ALONE if way == "alone" else None]
        if way == "alone":
            runs = np.array([np.vstack([measure([case], 0, 1) for case in some])])
        else:
            runs = np.array([measure(some, seed, 60) for seed in SEEDS])
        mase, held, links, seconds = runs.mean(axis=(0, 1))
        theirs = peers.result(group, part).values()
        figures = [
            f"{mase:.3f}",
            ", ".join(f"{each:.3f}" for each in runs[..., 0].mean(axis=1)),
            *(f"{np.mean(each['mase'][: len(some)]):.3f}" for each in theirs),
            f"{held:.1%}",
            ", ".join(f"{np.mean(each['covered'][: len(some)]):.0%}" for each in theirs),
        ]
        print(
            "|", " | ".join([group, *figures, f"{links:,.0f}", f"{seconds:.0f}"]), "|", flush=True
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
