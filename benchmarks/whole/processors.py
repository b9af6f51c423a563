"""The table of `kernels.py` with all this processor's instructions, and with AVX2 only."""

import os
from unittest.mock import patch

from benchmarks.whole.kernels import measure
from benchmarks.whole.measuring import call, header, row


def main() -> None:
    native = call(measure).result
    with patch.dict(os.environ, NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES=""):
        narrow = call(measure).result
    header("Kernel", "GFLOP/s", "Of peak", "AVX2 only", "Of its peak")
    for (name, rate, share), (_, narrow_rate, narrow_share) in zip(native, narrow, strict=True):
        row(name, f"{rate:.3g}", f"{share:.0%}", f"{narrow_rate:.3g}", f"{narrow_share:.0%}")
