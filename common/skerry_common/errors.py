"""The ways skerry stops short. The CLI prints each without a traceback."""


class UserError(ValueError):
    """The user's mistake; the message names the cause and the remedy. Exit status 2."""


class RunError(RuntimeError):
    """A run that cannot go on through no fault in what was asked. Exit status 1."""


class OutageError(RunError):
    """A trial that succeeded earlier now fails, so the fault lies with no network."""


def last_line(error: str) -> str:
    return error.strip().rpartition("\n")[2]
