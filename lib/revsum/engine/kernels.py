"""The loops around the int8 matrix products, compiled by numba.

Each treats a row, or one head of one product, by itself and in a fixed order. That is what makes a summary
independent of its batch and of the number of threads. Importing this module needs no C compiler.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit, prange

from revsum.engine import lanes
from revsum.engine.lanes import WIDTH, add_product, load

Array = np.ndarray[Any, Any]
F = np.float32

LARGEST, RUN = 90, 32
"""No factor of a matrix product is beyond `LARGEST`, and the products of a run of so many add up within 16 bits."""

_LONGEST_RUN = 178  # as a vector; rounding makes it at most 181, and 181**2 < 2**15
_MIXED = 64  # values that a rotation mixes; more gains little
_OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy", "cache": True}
inner: Callable[[Any], Any] = njit(**_OPTIONS)
kernel: Callable[[Any], Any] = njit(parallel=True, nogil=True, **_OPTIONS)


@inner
def exp(x: np.float32) -> np.float32:
    """e**x for x <= 0 to within 1e-5, in a form that vectorises."""
    t = (x if x > F(-80) else F(-80)) * F(1 / math.log(2))
    whole = np.floor(t)
    f = t - whole
    power = F(1.0000026) + f * (F(0.69300383) + f * (F(0.24144276) + f * (F(0.05201146) + f * F(0.01353417))))
    return F(power * np.int32((np.int32(whole) + 127) << 23).view(F))


@inner
def largest_magnitude(x: Array) -> np.float32:
    bits = np.int32(0)  # compared as integers, which vectorises and lets a NaN win
    for j in range(len(x)):
        bits = max(bits, np.int32(F(x[j]).view(np.int32) & 0x7FFFFFFF))
    return np.int32(bits).view(F)


@inner
def _rotate(x: Array) -> np.float32:
    """A Hadamard transform in place, less the factor that it returns. Rotating both sides keeps a product the same.

    BART has a few activations far above the rest, which would take up all of int8's range; this spreads them out.
    """
    for j in range(len(x)):  # random signs, or what all the values have in common would pile up in a few
        square = np.uint32(np.uint32(j) * np.uint32(j))
        x[j] = np.uint32(F(x[j]).view(np.uint32) ^ (np.uint32(square * np.uint32(0x9E3779B1)) & 0x80000000)).view(F)
    span, mixed = len(x), 1
    while mixed < _MIXED and span % 32 == 0:
        ways = 4 if span % 64 == 0 else 2
        part = span // ways
        for start in range(0, len(x), span):
            for j in range(start, start + part, WIDTH):
                if ways == 4:
                    lanes.butterfly(x, (j, j + part, j + 2 * part, j + 3 * part))
                else:
                    lanes.butterfly(x, (j, j + part))
        span, mixed = part, mixed * ways
    return F(1 / math.sqrt(mixed))


@inner
def _quantize_factor(x: Array, out: Array) -> np.float32:
    """A row of either side of a matrix product. Overwrites `x`."""
    shrink = _rotate(x)
    step = max(largest_magnitude(x) / F(LARGEST), _longest_run(x) / F(_LONGEST_RUN)) + F(1e-30)
    inverse = F(1) / step
    for j in range(len(x)):
        out[j] = np.int32(np.rint(x[j] * inverse))
    return F(step * shrink)


@inner
def _longest_run(x: Array) -> np.float32:
    whole, longest = len(x) - len(x) % RUN, F(0)
    for j in range(whole, len(x)):
        longest += x[j] * x[j]
    for first in range(0, whole, RUN):
        squares = lanes.zeros()
        for j in range(0, RUN, WIDTH):
            squares = add_product(squares, load(x, (first + j,)), load(x, (first + j,)))
        longest = max(longest, lanes.total(squares))
    return F(np.sqrt(longest))


@inner
def _rescaled(sum_bits: np.float32, scale: np.float32, column_scale: np.float32, bias: np.float32) -> np.float32:
    return F(F(F(sum_bits).view(np.int32)) * scale * column_scale + bias)


@inner
def _gelu(x: np.float32) -> np.float32:
    """To within 2e-4, by a polynomial that was fitted to the normal distribution between -4 and 4."""
    z = x if x < F(4) else F(4)
    z = z if z > F(-4) else F(-4)
    t = z * z
    high = F(-8.1218534e-4) + t * (F(4.7763687e-5) + t * (F(-1.5888179e-6) + t * F(2.2588043e-8)))
    return F(x * (F(0.5) + z * (F(0.39787024) + t * (F(-0.064554384) + t * (F(8.7636795e-3) + t * high)))))


@kernel
def quantize(x: Array, out: Array, scales: Array) -> None:
    for i in prange(len(x)):
        scales[i] = _quantize_factor(x[i].copy(), out[i])


@kernel
def rescale(sums: Array, scales: Array, column_scales: Array, bias: Array) -> None:
    """Turns int32 sums into the layer's fp32 output, in place."""
    for i in prange(len(sums)):
        row, scale = sums[i].view(F), scales[i]
        for j in range(len(row)):
            row[j] = _rescaled(row[j], scale, column_scales[j], bias[j])


@kernel
def rescale_gelu_quantize(sums: Array, scales: Array, column_scales: Array, bias: Array, out: Array) -> None:
    """From one layer's int32 sums to the next one's int8 input; `scales` is updated in place."""
    for i in prange(len(sums)):
        row, scale = sums[i].view(F), scales[i]
        for j in range(len(row)):
            row[j] = _gelu(_rescaled(row[j], scale, column_scales[j], bias[j]))
        scales[i] = _quantize_factor(row, out[i])
