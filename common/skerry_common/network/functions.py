"""The threshold functions, from exactly rounded arithmetic alone. Every result is finite."""

from skerry_common.arrays import Floats
from skerry_common.genome.genomes import Function
from skerry_common.kernels.compiling import inline
from skerry_common.kernels.lanes import Lanes, absolute, fma, load, maximum, minimum

MAX_VALUE = 1e9  # No input or activation is larger.
TANH_REACH = 4.96  # The approximant passes 1 a little beyond this.


@inline
def clip(value: Lanes, bound: float) -> Lanes:
    return minimum(maximum(value, -bound), bound)


@inline
def tanh(x: Lanes) -> Lanes:
    """The Padé [7/6] approximant: within 1e-4 of tanh, and never outside [-1, 1]."""
    x = clip(x, TANH_REACH)
    s = x * x
    above = x * fma(s, fma(s, s + 378.0, 17325.0), 135135.0)
    return above / fma(s, fma(s, fma(s, 28.0, 3150.0), 62370.0), 135135.0)


@inline
def activate(function: int, total: Lanes, tape: Floats, before: int) -> Lanes:
    """A neuron's value, from the sum of its inputs and its own last value in row `before`."""
    if function == Function.TANH:
        return tanh(total)
    if function == Function.RELU:
        return minimum(maximum(total, 0.0), MAX_VALUE)
    if function == Function.MEMORY:
        # The input is its own gate: near 0 the neuron holds its value, near ±1 it is overwritten.
        written = tanh(total)
        return fma(1.0 - absolute(written), load(tape, before), written)
    total = clip(total, MAX_VALUE)
    if function == Function.IDENTITY:
        return total
    if function == Function.BUMP:
        return 1.0 / fma(total, total, 1.0)
    sigmoid = fma(tanh(total * 0.5), 0.5, 0.5)
    return sigmoid if function == Function.SIGMOID else total * sigmoid
