"""An exception from a user's code, told without skerry's part in it."""

import sys
import traceback
from pathlib import Path

from skerry_common.errors import UserError
from skerry_worker.tasks.sources import is_own_path

_OUR_FOLDER = str(Path(__file__).parents[1])
_FRAMES_SHOWN = 12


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


def lacking(error: ImportError) -> UserError:
    """A module that is missing is the machine's fault, and never a network's."""
    return UserError(f"The task raised {one_line(error)}. Install it for {sys.executable}.")
