"""A million rows of 50 columns through `skerry run`: time to start, time kept, and memory.

usage: python -m benchmarks.large_table [SECONDS] [WORKERS] [COLUMNS OF TEXT]
"""

import json
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from time import perf_counter

ROWS, COLUMNS = 1_000_000, 50


def write_table(path: Path, texts: int) -> None:
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(0)
    rows = rng.normal(size=(ROWS, COLUMNS - 1 - texts))
    words = {f"text {k}": np.char.add("kind ", np.arange(3 + k).astype(str)) for k in range(texts)}
    columns = {name: rng.choice(choices, ROWS) for name, choices in words.items()}
    labels = np.where(rows[:, 0] * rows[:, 1] + rows[:, 2] > 0, "yes", "no")
    pl.DataFrame(rows).with_columns(**columns, label=labels).write_csv(path, float_precision=6)


def main(seconds: str = "20", workers: str = "2", texts: str = "0") -> None:
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as writer:
        path = Path(folder, "large.csv")
        # A child's peak is counted once it has ended, so the writer's stays out of the figure.
        writer.submit(write_table, path, int(texts)).result()
        command = [sys.executable, "-m", "skerry", "run", str(path), "--target", "label", "--json"]
        command += ["--seed", "1", "--time", seconds, "--workers", workers]
        command += ["--out", f"{folder}/run"]
        began = perf_counter()
        result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        whole = perf_counter() - began
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
        print(f"{path.stat().st_size >> 20} MB file; largest process {peak:.2f} GiB")
        print(f"{whole:.1f} s in all, {result['seconds']:.2f} s of search")
        print(f"accuracy {result['score']:.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
