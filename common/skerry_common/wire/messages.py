"""Every message, and the limits on them. docs/protocol.md tells the order they come in.

Trials and outcomes travel as bytes inside a message, so a supervisor relays them unread.
"""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from skerry_common import PYTHON, __version__

MAX_MESSAGE_BYTES = 64 * 2**20  # The largest genome takes 27 MB.
MAX_JOB_BYTES = 4 * 2**20  # Unless the job is a single genome.
CHUNK_BYTES = 2**19
MAX_PROCESSES = 4096  # Under one supervisor.
MAX_TEXT = 20_000

# Shipped code is bytecode, and other versions of skerry may score differently.
BUILD = f"skerry {__version__} on Python {PYTHON}"

Name = Annotated[str, Meta(max_length=255, pattern=r"\A[ -~]*\Z")]
Text = Annotated[str, Meta(max_length=MAX_TEXT)]
Number = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Seconds = Annotated[float, Meta(ge=0, le=1e12)]

# Why a process died: by its own doing, by a signal from outside, at the time limit, because it
# failed a trial that had succeeded before, or for a reason that has nothing to do with its job.
Cause = Literal["crash", "kill", "timeout", "outage", "unrelated"]


class Message(Struct, tag=str.lower, gc=False):
    pass


class Hello(Message):
    build: Name
    host: Name
    pid: Number


class Fetch(Message):
    """Asks for the next chunk of the packed task."""


class Unfit(Message):
    """The task cannot run on this host."""

    reason: Text


class Ready(Message):
    worker: Number
    name: Name = ""
    host: Name = ""


class Done(Message):
    worker: Number
    job: Number
    seconds: Seconds
    outcome: bytes


class Skipped(Message):
    """The answer to a job that was cancelled before it began."""

    worker: Number
    job: Number


class Compiling(Message):
    """Sent some times a second, while a job waits for a kernel."""

    worker: Number


class Died(Message):
    """None of this worker's jobs will be answered. `job` is the one that it was running."""

    worker: Number
    job: Number | None = None
    cause: Cause = "unrelated"
    reason: Text = ""
    replaced: bool = True


class Fatal(Message):
    """No trial of this task can succeed anywhere."""

    worker: Number
    reason: Text


class AskStatus(Message):
    pass


class Visit(Message):
    """Between peer servers, either way. The last two are encoded genomes, or empty."""

    server: Number  # Random, and new with each start.
    name: Name
    task: Name
    identity: Name
    champion: bytes = b""
    emigrants: bytes = b""


class Welcome(Message):
    digest: Name  # Of the packed task.
    size: Number
    timeout: Seconds


class Refused(Message):
    reason: Text


class Chunk(Message):
    data: bytes


class Job(Message):
    worker: Number
    job: Number
    trials: bytes


class Call(Message):
    """Only from a run to its own processes: a pickled function of the task, which gives bytes."""

    worker: Number
    job: Number
    function: bytes


class Cancel(Message):
    worker: Number
    job: Number


class Ping(Message):
    """Does nothing: failing to send it is how a server learns that a host is gone."""


class Finish(Message):
    pass


class Status(Message):
    json: bytes


Order = Job | Call | Cancel
Report = Ready | Done | Skipped | Compiling | Died | Fatal
ToServer = Hello | Fetch | Unfit | AskStatus | Visit | Report
FromServer = Welcome | Refused | Chunk | Ping | Finish | Status | Order

pack = msgspec.msgpack.Encoder().encode
_DECODER: msgspec.msgpack.Decoder[Any] = msgspec.msgpack.Decoder(ToServer | FromServer)


def unpack(data: bytes | bytearray | memoryview) -> Message | None:
    """None for anything that is not a well-formed message."""
    try:
        message: Message = _DECODER.decode(data)
    except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
        return None
    return message


def as_text(text: str) -> str:
    """Fit to send and to print: the end of a long text, without control characters."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text[-MAX_TEXT:])


def as_name(name: str) -> str:
    return ascii(name)[1:-1][:255]
