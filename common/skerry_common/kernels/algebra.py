"""Linear algebra without BLAS, whose bits vary by machine. Every sum is in a fixed order."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry_common.arrays import Doubles, Floats
from skerry_common.kernels.compiling import kernel
from skerry_common.kernels.lanes import (
    STRIP,
    WIDTH,
    fma,
    lane_array,
    lane_sum,
    load,
    load_strip,
    store_strip,
)

Matrix = NDArray[Any]  # Of either precision.


def gram(rows: Floats | Doubles) -> Doubles:
    """rows @ rows.T, in single precision."""
    count, chunks = len(rows), -(-rows.shape[1] // WIDTH)
    padded = lane_array(count + 3, chunks)
    padded.reshape(count + 3, -1)[:count, : rows.shape[1]] = rows
    products = np.empty((count, count))
    _gram(padded.reshape(-1, WIDTH), chunks, lane_array(4), products)
    return products


@kernel
def _gram(rows: Floats, chunks: int, sums: Floats, products: Doubles) -> None:
    """One read of a row serves four others."""
    for first in range(0, len(products), 4):
        last, at = min(first + 4, len(products)), first * chunks
        for j in range(last):
            for strip in range(WIDTH // STRIP):
                a = b = c = d = load_strip(rows, len(rows) - 1, strip)  # Zeros.
                for k in range(chunks):
                    other = load_strip(rows, j * chunks + k, strip)
                    a = fma(load_strip(rows, at + k, strip), other, a)
                    b = fma(load_strip(rows, at + chunks + k, strip), other, b)
                    c = fma(load_strip(rows, at + 2 * chunks + k, strip), other, c)
                    d = fma(load_strip(rows, at + 3 * chunks + k, strip), other, d)
                store_strip(sums, 0, strip, a)
                store_strip(sums, 1, strip, b)
                store_strip(sums, 2, strip, c)
                store_strip(sums, 3, strip, d)
            for i in range(first, last):
                products[i, j] = products[j, i] = lane_sum(load(sums, i - first))


def product(left: Doubles, right: Doubles) -> Doubles:
    """left @ right, for a vector or a matrix on the left."""
    result: Doubles = inner(np.atleast_2d(left).T, np.asarray(right, np.float64))
    return result if left.ndim == 2 else result[0]


def inner(left: Matrix, right: Matrix) -> Matrix:
    """left.T @ right, in the precision of `right`."""
    result = np.zeros((left.shape[1], right.shape[1]), right.dtype)
    left, right = (np.require(each, right.dtype, ["C", "W"]) for each in (left, right))
    _inner(left, right, result)
    return result


@kernel
def _inner(left: Matrix, right: Matrix, result: Matrix) -> None:
    for j in range(len(right)):
        for i in range(left.shape[1]):
            share = left[j, i]
            if share:
                for k in range(right.shape[1]):
                    result[i, k] += share * right[j, k]


def solve(matrix: Doubles, ridge: Doubles | float, sides: Doubles) -> tuple[Doubles, Doubles]:
    """Each row of `sides`, times the inverse of a Gram matrix plus a diagonal; and the pivots."""
    system = np.hstack([matrix, sides.T])
    places = np.arange(len(matrix))
    system[places, places] += ridge
    _eliminate(system, 1e-8 * system[places, places] + 1e-300)
    return system[:, len(matrix) :].T.copy(), system[places, places]


@kernel
def _eliminate(system: Doubles, least: Doubles) -> None:
    count, width = system.shape
    for pivot in range(count):
        if system[pivot, pivot] < least[pivot]:  # Only rounding tells it from the others: drop it.
            system[pivot, pivot] = 1e16 * least[pivot]
        for row in range(pivot + 1, count):
            factor = system[pivot, row] / system[pivot, pivot]
            for k in range(np.uint64(row), np.uint64(width)):
                system[row, k] -= factor * system[pivot, k]
    for pivot in range(count - 1, -1, -1):
        for k in range(np.uint64(count), np.uint64(width)):
            system[pivot, k] /= system[pivot, pivot]
        for row in range(pivot):
            factor = system[row, pivot]
            for k in range(np.uint64(count), np.uint64(width)):
                system[row, k] -= factor * system[pivot, k]


def total(values: Doubles) -> Doubles:
    """Along the last axis."""
    sums: Doubles = np.cumsum(values, axis=-1, dtype=np.float64)[..., -1]
    return sums


def dot(a: Doubles, b: Doubles) -> float:
    return float(total(a * b))


def log(value: float) -> float:
    """Maths libraries differ in a double's last bit; single precision hides that."""
    return float(np.float32(math.log(value)))


def exp(value: float) -> float:
    return float(np.float32(math.exp(value)))
