"""A run's whole state as rows of bytes. The last two are kept, so one may be damaged."""

import hashlib
import logging
import secrets
import sqlite3
import struct
from collections.abc import Iterator
from compression import zstd
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Raw, Struct

from skerry_common.arrays import decode, from_array
from skerry_common.genome.checking import MalformedError, check_genomes, require
from skerry_common.genome.genomes import Genomes
from skerry_common.task import TaskSpec
from skerry_common.trials import Trials
from skerry_server.evolution.state import RunState
from skerry_server.store.schema import VERSION, damaged

log = logging.getLogger("skerry")
_PART_BYTES = 2**22
_LARGE_BYTES = 2**16
_BIN_32 = struct.Struct(">BI")  # How msgpack begins that many bytes or more.
_CHECKSUM = -1  # The part that holds the SHA-256 of the others.


def make_room(database: sqlite3.Connection) -> None:
    """In a transaction of its own, so that the next can reuse the pages without a journal."""
    with database:
        database.execute("DELETE FROM checkpoints WHERE id < (SELECT max(id) FROM checkpoints)")


def write_checkpoint(database: sqlite3.Connection, state: RunState) -> None:
    # Siblings differ only in their weights, so a brood shrinks several times over.
    pieces, checksum = _pieces(state), hashlib.sha256()
    compressor = zstd.ZstdCompressor(level=1)

    def parts() -> Iterator[bytes]:
        for piece in pieces:
            for start in range(0, len(piece), _PART_BYTES):
                yield compressor.compress(piece[start : start + _PART_BYTES])
        yield compressor.flush()

    ((last,),) = database.execute("SELECT coalesce(max(id), 0) FROM checkpoints")
    insert = "INSERT INTO checkpoints VALUES (?, ?, ?)"
    for number, part in enumerate(filter(None, parts())):
        checksum.update(part)
        database.execute(insert, (last + 1, number, part))
    database.execute(insert, (last + 1, _CHECKSUM, checksum.digest()))


def _pieces(state: RunState) -> list[bytes | memoryview]:
    """What `encode` would give, without a copy of the large arrays, such as a brood's links."""
    gap, large = secrets.token_bytes(16), []

    def leave_gap(value: object) -> object:
        if not isinstance(value, np.ndarray) or value.nbytes < _LARGE_BYTES:
            return from_array(value)
        name, shape, raw = from_array(value)
        large.append(raw)
        return name, shape, Raw(_BIN_32.pack(0xC6, len(raw)) + gap)

    rest = msgspec.msgpack.encode(state, enc_hook=leave_gap).split(gap)
    return [*chain.from_iterable(zip(rest, [*large, b""], strict=True))]


def read_checkpoint(database: sqlite3.Connection, folder: Path) -> tuple[int, RunState | None]:
    """The latest that is whole, with its id. None if today's searches cannot continue it."""
    if database.execute("PRAGMA user_version").fetchone() != (VERSION,):
        return 0, None
    numbers = database.execute("SELECT DISTINCT id FROM checkpoints ORDER BY id DESC").fetchall()
    for (number,) in numbers:
        query = "SELECT CAST(bytes AS BLOB) FROM checkpoints WHERE id = ? ORDER BY part"
        checksum, *parts = (part or b"" for (part,) in database.execute(query, [number]))
        content = b"".join(parts)
        if hashlib.sha256(content).digest() == checksum:
            if number != numbers[0][0]:
                log.warning("The last checkpoint in %s is damaged. Using the one before.", folder)
            return number, _decoded(content, folder)
    raise damaged(folder, "no checkpoint matches its checksum")


def _decoded(content: bytes, folder: Path) -> RunState | None:
    try:
        state = decode(zstd.decompress(content), RunState)
        _check(state, state.totals.spec)
    except (MalformedError, zstd.ZstdError) as error:
        raise damaged(folder, error) from None
    except msgspec.DecodeError, RecursionError:
        return None
    return state


def _check(value: object, spec: TaskSpec) -> None:
    """Every genome, wherever an algorithm keeps it."""
    if isinstance(value, Genomes):
        check_genomes(value, spec.inputs, spec.outputs, spec.memory)
    elif isinstance(value, Struct) and not isinstance(value, TaskSpec):
        _check(msgspec.structs.astuple(value), spec)
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            _check(item, spec)
    if isinstance(value, Trials):
        counts = {value.seeds.shape, (sum(count for _, count in value.orders),)}
        require(counts == {(value.genomes.size,)}, "a brood's columns differ in length")
