"""Names for the arrays that recur, and their form on the wire and on disk."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indices = NDArray[np.int64]
Ints = NDArray[np.int32]
Flags = NDArray[np.bool_]
Seeds = NDArray[np.uint64]
Records = NDArray[Any]

# Every field is a multiple of its own size from the start, so no byte is padding.
NEURON = np.dtype(
    [
        ("x", "<f4"),
        ("y", "<f4"),
        ("bias", "<f4"),
        ("rate", "<f4"),
        ("bias_rate", "<f4"),
        ("momentum", "<f4"),
        ("function", "<u2"),
        ("age", "<u2"),
    ]
)
LINK = np.dtype(
    [("source", "<i4"), ("target", "<i4"), ("weight", "<f4"), ("delay", "<u2"), ("age", "<u2")]
)

# Nothing else is ever decoded, so no array can hold Python objects.
_DTYPES: dict[str, np.dtype[Any]] = {
    "neuron": NEURON,
    "link": LINK,
    **{name: np.dtype(name) for name in ("bool", "uint8", "int32", "int64", "uint64")},
    **{name: np.dtype(name) for name in ("float32", "float64")},
}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}


def from_array(value: object) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        raw = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
        return _NAMES[value.dtype], value.shape, raw.data
    raise NotImplementedError(type(value))


def _to_array(_: object, value: object) -> NDArray[Any]:
    name, shape, raw = msgspec.convert(value, tuple[str, list[int], memoryview])
    if name not in _DTYPES:
        raise ValueError("unknown array type")
    # A copy is aligned and writable; Numba would compile again for any other kind.
    return np.frombuffer(raw, _DTYPES[name]).reshape(shape).copy()


def encode(value: object) -> bytes:
    """msgpack, with each array as (type, shape, raw bytes)."""
    return msgspec.msgpack.encode(value, enc_hook=from_array)


def decode[T](data: bytes | memoryview, kind: type[T]) -> T:
    """Raises msgspec.DecodeError. The arrays' types, shapes and values are still unchecked."""
    return msgspec.msgpack.decode(data, type=kind, dec_hook=_to_array)
