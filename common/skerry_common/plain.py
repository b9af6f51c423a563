"""A user's plain data as bytes, without a pickle."""

from typing import Any

import msgspec
import numpy as np
from msgspec.msgpack import Ext

from skerry_common.arrays import decode, encode
from skerry_common.errors import UserError

MAX_CONTEXT_BYTES = 2**20
_ARRAY, _TUPLE = range(2)


def packed(value: object) -> bytes:
    """Numbers, text, None, arrays, lists, tuples and dicts. Raises TypeError for all else."""
    try:
        return msgspec.msgpack.encode(_marked(value))
    except KeyError, OverflowError, RecursionError, UnicodeEncodeError:
        raise TypeError from None


def unpacked(data: bytes | memoryview) -> Any:
    return _READER.decode(data)


def readable(value: object) -> Any:
    """As JSON values, for people to read."""
    try:
        return msgspec.json.decode(msgspec.json.encode(value, enc_hook=np.ndarray.tolist))
    except TypeError:  # JSON allows few kinds of key.
        return repr(value)


def _marked(value: object) -> object:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, int | float | str | bytes):
        return value
    if isinstance(value, np.ndarray):
        return Ext(_ARRAY, encode(value))
    if isinstance(value, tuple):
        return Ext(_TUPLE, packed([*value]))
    if isinstance(value, list):
        return [*map(_marked, value)]
    if isinstance(value, dict):
        return {
            key if isinstance(key, tuple) else _marked(key): _marked(item)
            for key, item in value.items()
        }
    raise TypeError


def _unmarked(kind: int, data: memoryview) -> object:
    return decode(data, np.ndarray) if kind == _ARRAY else tuple(unpacked(data))


_READER = msgspec.msgpack.Decoder(ext_hook=_unmarked)


def checked(context: object, source: str) -> bytes:
    """A context, packed. `source` begins any refusal."""
    try:
        data = packed(context)
    except TypeError:
        raise UserError(
            f"{source} {' '.join(f'{context!r:.80}'.split())}, which is not plain data. Use only "
            "numbers, text, None, numeric arrays, lists, tuples and dicts."
        ) from None
    if len(data) > MAX_CONTEXT_BYTES:
        raise UserError(
            f"{source} {len(data):,} bytes, and the limit is {MAX_CONTEXT_BYTES:,}, since a "
            "context travels with each job. Keep large data in a global, and give its key."
        )
    return data
