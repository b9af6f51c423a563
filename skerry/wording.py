"""Figures and endings, as the terminal, the report and notebooks put them."""

import os
import shlex
import subprocess
from collections.abc import Mapping

# Words as they are typed in this system's shell.
command_line = subprocess.list2cmdline if os.name == "nt" else shlex.join
ENDINGS = {
    "solved": "Solved",
    "target": "Reached the target score",
    "generations": "Reached the limit on generations",
    "evaluations": "Reached the limit on evaluations",
    "time": "Reached the time limit",
    "stalled": "Stopped improving",
    "stopped": "Stopped",
    "interrupted": "Interrupted and saved",
}
# Tracker's outputs, by their names in a network file.
ANT_ACTIONS = {
    "move": "move forward",
    "left": "turn left",
    "right": "turn right",
    "no-op": "do nothing",
}


def number(value: float) -> str:
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e12 else f"{value:,.5g}"


def measured(measures: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {number(value)}" for name, value in measures.items())


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.{2 if seconds < 1 else 1}f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def capitalised(unit: str) -> str:
    """Unlike `str.capitalize`, it leaves RMSE as it is."""
    return unit[0].upper() + unit[1:]


def size(neurons: int, links: int) -> str:
    return f"{neurons:,} hidden neuron{'s' * (neurons != 1)} and {links:,} link{'s' * (links != 1)}"
