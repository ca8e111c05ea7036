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
QUERIES = 5
"""Beams that share one pass over a product's keys and values."""

_MIXED = 64  # values that a rotation mixes; more gains little
_OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy", "cache": True}
_inner: Callable[[Any], Any] = njit(**_OPTIONS)
kernel: Callable[[Any], Any] = njit(parallel=True, nogil=True, **_OPTIONS)


@_inner
def _exp(x: np.float32) -> np.float32:
    """e**x for x <= 0 to within 1e-5, in a form that vectorises."""
    t = (x if x > F(-80) else F(-80)) * F(1 / math.log(2))
    whole = np.floor(t)
    f = t - whole
    power = F(1.0000026) + f * (F(0.69300383) + f * (F(0.24144276) + f * (F(0.05201146) + f * F(0.01353417))))
    return F(power * np.int32((np.int32(whole) + 127) << 23).view(F))


@_inner
def _to_bf16(x: np.float32) -> np.uint16:
    return np.uint16((F(x).view(np.uint32) + 0x8000) >> 16)


@_inner
def _from_bf16(bits: np.uint16) -> np.float32:
    return np.uint32(np.uint32(bits) << 16).view(F)


@_inner
def _largest_magnitude(x: Array) -> np.float32:
    bits = np.int32(0)  # compared as integers, which vectorises and lets a NaN win
    for j in range(len(x)):
        bits = max(bits, np.int32(F(x[j]).view(np.int32) & 0x7FFFFFFF))
    return np.int32(bits).view(F)


@_inner
def _rotate(x: Array) -> np.float32:
    """A Hadamard transform in place, less the factor that it returns. Rotating both sides keeps a product the same.

    BART has a few activations far above the rest, which would take up all of int8's range; this spreads them out.
    """
    span, mixed = len(x), 1
    while mixed < _MIXED and span % 32 == 0:
        for start in range(0, len(x), span):
            for j in range(start, start + span // 2, WIDTH):
                lanes.butterfly(x, j, j + span // 2)
        span, mixed = span // 2, mixed * 2
    return F(1 / math.sqrt(mixed))


@_inner
def _quantize_factor(x: Array, out: Array) -> np.float32:
    """A row of either side of a matrix product. Overwrites `x`."""
    shrink = _rotate(x)
    return F(_quantize_row(x, out) * shrink)


@_inner
def _quantize_row(x: Array, out: Array) -> np.float32:
    scale: np.float32 = _largest_magnitude(x) / F(127) + F(1e-30)
    inverse = F(1) / scale
    for j in range(len(x)):
        out[j] = np.int32(np.rint(x[j] * inverse))
    return scale


@_inner
def _softmax(x: Array) -> None:
    top = np.int32(-0x80000000)
    for j in range(len(x)):
        bits = F(x[j]).view(np.int32)
        top = max(top, np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF)))  # an integer that sorts as the float does
    largest, total = np.int32(top ^ ((top >> 31) & 0x7FFFFFFF)).view(F), 0
    for j in range(len(x)):
        x[j] = _exp(x[j] - largest)
        total += int(np.int32(x[j] * F(2**30)))  # whole numbers add up alike in any order
    inverse = F(2**30) / F(total)
    for j in range(len(x)):
        x[j] *= inverse


@_inner
def _rescale_row(sums: Array, scale: np.float32, column_scales: Array, bias: Array) -> Array:
    out = sums.view(F)
    for j in range(len(out)):
        out[j] = F(F(out[j]).view(np.int32)) * scale * column_scales[j] + bias[j]
    return out


@kernel
def quantize(x: Array, out: Array, scales: Array) -> None:
    for i in prange(len(x)):
        scales[i] = _quantize_factor(x[i].copy(), out[i])


@kernel
def rescale(sums: Array, scales: Array, column_scales: Array, bias: Array) -> None:
    """Turns int32 sums into the layer's fp32 output, in place."""
    for i in prange(len(sums)):
        _rescale_row(sums[i], scales[i], column_scales, bias)


@kernel
def rescale_gelu_quantize(sums: Array, scales: Array, column_scales: Array, bias: Array, out: Array) -> None:
    """From one layer's int32 sums to the next one's int8 input; `scales` is updated in place."""
    for i in prange(len(sums)):
        row = _rescale_row(sums[i], scales[i], column_scales, bias)
        for j in range(len(row)):
            z = abs(row[j]) * F(math.sqrt(0.5))  # erfc by Abramowitz and Stegun, 7.1.25
            t = F(1) / (F(1) + F(0.47047) * z)
            tail = F(0.5) * t * (F(0.3480242) + t * (F(-0.0958798) + t * F(0.7478556))) * _exp(-z * z)
            row[j] *= F(1) - tail if row[j] > 0 else tail
        scales[i] = _quantize_factor(row, out[i])


@kernel
def remember(kv: Array, out: Array, scales: Array) -> None:
    """One product's keys and values [tokens, channels] as int8 [channels, tokens or more], scaled by channel."""
    for block in prange(kv.shape[1] // 16):
        _remember_channels(kv, block * 16, out, scales)


@_inner
def _remember_channels(kv: Array, first: int, out: Array, scales: Array) -> None:
    columns = np.empty((16, len(kv)), F)
    for t in range(len(kv)):
        row = kv[t, first:]
        for c in range(16):
            columns[c, t] = row[c]
    for c in range(16):
        scales[first + c] = _quantize_row(columns[c], out[first + c])


@kernel
def attend_memory(
    q: Array, kv: Array, scales: Array, starts: Array, lengths: Array, live: Array, heads: int, out: Array
) -> None:
    """q and out are [live products, beams, width]; product p's int8 block is kv[starts[p]:starts[p + 1]]."""
    width = q.shape[2]
    size = width // heads
    for job in prange(len(live) * heads):
        head, row = divmod(np.int64(job), len(live))  # by head first, so that threads share long and short products
        p, k, v = live[row], head * size, width + head * size
        block = kv[starts[p] : starts[p + 1]].reshape(2 * width, -1)
        for beam in range(0, q.shape[1], QUERIES):
            weights = _score(q[row, beam : beam + QUERIES], k, scales[p, k:], block[k : k + size], lengths[p])
            _mix(weights, block[v : v + size], scales[p, v:], out[row, beam : beam + QUERIES], k)


@_inner
def _score(q: Array, offset: int, scales: Array, keys: Array, length: int) -> Array:
    size, padded = keys.shape
    scaled, scores = np.zeros((QUERIES, size), F), np.zeros((QUERIES, padded), F)
    for b in range(len(q)):
        for c in range(size):
            scaled[b, c] = q[b, offset + c] * scales[c] * F(size**-0.5)
    for c in range(0, size, 4):
        k0, k1, k2, k3 = keys[c], keys[c + 1], keys[c + 2], keys[c + 3]
        q0, q1, q2 = _four(scaled[0], c), _four(scaled[1], c), _four(scaled[2], c)
        q3, q4 = _four(scaled[3], c), _four(scaled[4], c)
        for t in range(padded):
            k = F(k0[t]), F(k1[t]), F(k2[t]), F(k3[t])
            scores[0, t] = _add_dot(scores[0, t], q0, k)
            scores[1, t] = _add_dot(scores[1, t], q1, k)
            scores[2, t] = _add_dot(scores[2, t], q2, k)
            scores[3, t] = _add_dot(scores[3, t], q3, k)
            scores[4, t] = _add_dot(scores[4, t], q4, k)
    for b in range(len(q)):
        scores[b, length:] = -1e30
        _softmax(scores[b])
    return scores


@_inner
def _four(x: Array, at: int) -> tuple[F, F, F, F]:
    return x[at], x[at + 1], x[at + 2], x[at + 3]


@_inner
def _add_dot(start: np.float32, a: tuple[F, F, F, F], b: tuple[F, F, F, F]) -> np.float32:
    return start + a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@_inner
def _mix(weights: Array, values: Array, scales: Array, out: Array, offset: int) -> None:
    for c in range(0, len(values), 2):
        a0 = a1 = a2 = a3 = a4 = b0 = b1 = b2 = b3 = b4 = lanes.zeros()
        for t in range(0, values.shape[1], WIDTH):
            a, b = load(values, (c, t)), load(values, (c + 1, t))
            a0, b0 = _add_both(a0, b0, a, b, load(weights, (0, t)))
            a1, b1 = _add_both(a1, b1, a, b, load(weights, (1, t)))
            a2, b2 = _add_both(a2, b2, a, b, load(weights, (2, t)))
            a3, b3 = _add_both(a3, b3, a, b, load(weights, (3, t)))
            a4, b4 = _add_both(a4, b4, a, b, load(weights, (4, t)))
        for beam in range(len(out)):
            out[beam, offset + c] = lanes.total((a0, a1, a2, a3, a4)[beam]) * scales[c]
            out[beam, offset + c + 1] = lanes.total((b0, b1, b2, b3, b4)[beam]) * scales[c + 1]


@_inner
def _add_both(first: Any, second: Any, a: Any, b: Any, weight: Any) -> tuple[Any, Any]:
    return add_product(first, weight, a), add_product(second, weight, b)


@kernel
def attend_history(qkv: Array, cache: Array, ancestry: Array, live: Array, position: int, out: Array) -> None:
    """qkv is [live products, beams, 3, heads, size]; cache is bf16 [tokens, products, beams, 2, heads, size]."""
    for row in prange(len(live)):
        _attend_own_past(qkv[row], cache, live[row], ancestry[row], position + 1, out[row])


@_inner
def _attend_own_past(qkv: Array, cache: Array, p: int, ancestry: Array, length: int, out: Array) -> None:
    beams, _, heads, size = qkv.shape
    for b in range(beams):
        source, target = qkv[b, 1:].ravel(), cache[length - 1, p, b].ravel()
        for j in range(len(source)):
            target[j] = _to_bf16(source[j])
    weights = np.empty((beams, heads, length), F)
    for t in range(length):
        for b in range(beams):
            q, k = qkv[b, 0], cache[t, p, ancestry[b, t], 0]
            for h in range(heads):
                sums = lanes.zeros()
                for c in range(0, size - WIDTH + 1, WIDTH):
                    sums = add_product(sums, load(q, (h, c)), load(k, (h, c)))
                total = lanes.total(sums)
                for c in range(size - size % WIDTH, size):
                    total += q[h, c] * _from_bf16(k[h, c])
                weights[b, h, t] = total * F(size**-0.5)
    for row in weights.reshape(-1, length):
        _softmax(row)
    for t in range(length):
        for b in range(beams):
            mixed, v = out[b], cache[t, p, ancestry[b, t], 1]
            for h in range(heads):
                weight = weights[b, h, t]
                for c in range(size):
                    mixed[h, c] += weight * _from_bf16(v[h, c])
