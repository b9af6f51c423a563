"""Linear algebra without BLAS, whose bits vary by machine."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry_common.arrays import Doubles
from skerry_common.kernels.compiling import kernel

Matrix = NDArray[Any]
_ITERATIONS = 20


@kernel
def _add_product(left: Matrix, right: Matrix, total: Matrix) -> None:
    for k in range(len(left)):
        for i in range(left.shape[1]):
            factor = left[k, i]
            if factor:
                for j in range(right.shape[1]):
                    total[i, j] += factor * right[k, j]


def inner(left: Matrix, right: Matrix) -> Matrix:
    """The transpose of `left` times `right`, in the precision of `right`."""
    total = np.zeros((left.shape[1], right.shape[1]), right.dtype)
    left, right = (np.require(each, right.dtype, ["C", "W"]) for each in (left, right))
    _add_product(left, right, total)
    return total


@kernel
def _eliminate(system: Doubles) -> None:
    """In place; the columns past the square are the sides."""
    count, width = system.shape
    for pivot in range(count):
        if system[pivot, pivot] < 1e-11:  # Only rounding tells it from those before: drop it.
            system[pivot, pivot] = 1e11
        for row in range(pivot + 1, count):
            factor = system[pivot, row] / system[pivot, pivot]
            for k in range(np.uint64(row), np.uint64(width)):
                system[row, k] -= factor * system[pivot, k]
    for side in range(count, width):
        for row in range(count - 1, -1, -1):
            for k in range(row + 1, count):
                system[row, side] -= system[row, k] * system[k, side]
            system[row, side] /= system[row, row]


def solve(square: Matrix, sides: Matrix) -> Doubles:
    """Of a symmetric, positive definite system, with a column for each side."""
    system = np.ascontiguousarray(np.hstack([square, sides]), np.float64)
    _eliminate(system)
    return system[:, len(square) :]


def main_axes(square: Matrix, count: int) -> Matrix:
    """Orthonormal columns that about span a symmetric matrix's leading eigenvectors."""
    axes: Matrix = np.random.default_rng(0).random((len(square), count)) - 0.5
    for _ in range(_ITERATIONS):
        axes = inner(square, axes)
        for k in range(count):
            axis = axes[:, k]
            axis /= np.sqrt((axis * axis).sum()) or 1
            axes[:, k + 1 :] -= axis[:, None] * inner(axis[:, None], axes[:, k + 1 :])
    return axes
