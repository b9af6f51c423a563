"""What tasks in plain Python share: seeding, checking what comes back, and reporting failures."""

import inspect
import math
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from skerry_common.arrays import Doubles
from skerry_common.errors import UserError
from skerry_common.network.network import networks
from skerry_common.network.stepping import new_ends
from skerry_common.task import Brief
from skerry_worker.tasks.sources import is_own_path

_OUR_FOLDER = str(Path(__file__).parents[1])
_FRAMES_SHOWN = 12


def name_of(function: Any) -> str:
    function = getattr(function, "func", function)
    return str(getattr(function, "__name__", type(function).__name__))


def accepts(function: Callable[..., Any], count: int) -> bool:
    """Whether it can be called with that many arguments."""
    try:
        inspect.signature(function).bind(*range(count))
    except (TypeError, ValueError):
        return False
    return True


def as_number(value: Any) -> float | None:
    """None unless it is one real number, which may be wrapped in an array or a tensor."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if hasattr(value, "__float__") and not isinstance(value, str | bytes | np.complexfloating):
        with suppress(TypeError, ValueError, RuntimeError, OverflowError):
            return float(value)
    return None


def users_traceback(error: BaseException) -> str:
    """The traceback without skerry's own frames."""
    report = traceback.TracebackException.from_exception(error)
    theirs = [frame for frame in report.stack if not frame.filename.startswith(_OUR_FOLDER)]
    report.stack = traceback.StackSummary.from_list(theirs[-_FRAMES_SHOWN:])
    return "".join(report.format()).rstrip()


def one_line(error: BaseException) -> str:
    """The error, and the last place where it passed through the user's own code."""
    text = " ".join(f"{type(error).__name__}: {error}".split())[:300].rstrip(".")
    frames = traceback.extract_tb(error.__traceback__)
    places = [f for f in frames if Path(f.filename).is_file() and is_own_path(f.filename)]
    return (
        f"{text} ({Path(places[-1].filename).name}, line {places[-1].lineno})" if places else text
    )


def takes_rng(function: Callable[..., Any], plain_arguments: int) -> bool:
    """Whether it needs one more argument, or has an optional one that is named `rng`."""
    if not accepts(function, plain_arguments + 1):
        return False
    names = list(inspect.signature(function).parameters)
    return names[plain_arguments:][:1] == ["rng"] or not accepts(function, plain_arguments)


def checked_best(best: object) -> float | None:
    number = as_number(best)
    if best is not None and (number is None or not math.isfinite(number)):
        raise UserError(f"best is {best!r:.60}. Give the score that solves the task, or None.")
    return number


def lacking(error: ImportError) -> UserError:
    """A module that is missing is the machine's fault, and never a network's."""
    return UserError(f"The task raised {one_line(error)}. Install it for {sys.executable}.")


def ready_ends(brief: Brief) -> Doubles:
    """The task's `new_ends`. One step loads the kernels, before the run's clock starts."""
    ends = new_ends(brief.interface)
    next(networks(brief.bare_genome(), brief.interface, ends)).step(np.zeros(brief.inputs))
    return ends
