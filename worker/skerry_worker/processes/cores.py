"""How many cores this process may really use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path


def usable_cores(root: Path = Path("/")) -> int:
    """The least of the affinity mask and every cgroup quota above this process."""
    cores = os.process_cpu_count() or 1
    return max(1, math.floor(min([cores, *_quotas(root)]) + 0.5))


def _quotas(root: Path) -> Iterator[float]:
    memberships = root / "proc/self/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else []:
        _, controllers, path = line.split(":", 2)
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        group = Path(path.lstrip("/"))
        # Version 1 may list "cpuacct,cpu" for a folder named "cpu,cpuacct".
        mount = ",".join(sorted(controllers.split(",")))
        for level, name in product([group, *group.parents], {controllers, mount}):
            folder = root / "sys/fs/cgroup" / name / level
            with suppress(OSError, ValueError):  # No such limit, or the quota is "max".
                quota, period = " ".join((folder / file).read_text() for file in files).split()
                if int(quota) > 0:
                    yield int(quota) / int(period)
