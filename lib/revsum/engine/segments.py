"""The encoder's attention on a CPU, within each segment. Each lane is a query, so no sum runs across lanes."""

import numpy as np
from numba import prange

from revsum.engine import lanes
from revsum.engine.kernels import Array, F, exp, inner, kernel
from revsum.engine.lanes import WIDTH, add_product, load, spread

_TOGETHER = 8


@kernel
def attend(qkv: Array, starts: Array, out: Array) -> None:
    """qkv is [tokens, 3, heads, size], and out is [tokens, heads, size]."""
    segments = len(starts) - 1
    for job in prange(segments * qkv.shape[2]):
        head, segment = divmod(np.int64(job), segments)
        _attend_head(qkv[starts[segment] : starts[segment + 1]], head, out[starts[segment] :])


@inner
def _attend_head(qkv: Array, head: int, out: Array) -> None:
    length, size = len(qkv), qkv.shape[3]
    rows, columns = -(-length // _TOGETHER) * _TOGETHER, -(-size // _TOGETHER) * _TOGETHER
    keys, values = np.zeros((rows, size), F), np.zeros((length, columns), F)
    for t in range(length):
        k, v = qkv[t, 1, head], qkv[t, 2, head]
        for c in range(size):
            keys[t, c] = k[c] * F(size**-0.5)
        for c in range(size):
            values[t, c] = v[c]
    queries, scores, mixed = np.zeros((size, WIDTH), F), np.empty((rows, WIDTH), F), np.empty((columns, WIDTH), F)
    tops = np.empty((rows, WIDTH), F)
    for first in range(0, length, WIDTH):
        count = min(WIDTH, length - first)
        for lane in range(count):
            q = qkv[first + lane, 0, head]
            for c in range(size):
                queries[c, lane] = q[c]
        _product(keys, queries, scores)
        top, total = load(scores, (0, 0)), lanes.zeros()
        for t in range(length):
            top = lanes.larger(top, load(scores, (t, 0)))
        for t in range(length):
            lanes.store(top, tops, (t, 0))
        flat, largest = scores.ravel(), tops.ravel()
        for j in range(length * WIDTH):
            flat[j] = exp(flat[j] - largest[j])
        for t in range(length):
            total = add_product(total, load(scores, (t, 0)), spread(F(1)))
        lanes.store(total, tops, (0, 0))
        _product(values.T, scores, mixed)
        for lane in range(count):
            row, inverse = out[first + lane, head], F(1) / tops[0, lane]
            for c in range(size):
                row[c] = mixed[c, lane] * inverse


@inner
def _product(left: Array, right: Array, out: Array) -> None:
    for i in range(0, len(left), _TOGETHER):
        a = b = c = d = e = f = g = h = lanes.zeros()
        own = left[i:]
        for k in range(left.shape[1]):
            x = load(right, (k, 0))
            a, b = add_product(a, x, spread(own[0, k])), add_product(b, x, spread(own[1, k]))
            c, d = add_product(c, x, spread(own[2, k])), add_product(d, x, spread(own[3, k]))
            e, f = add_product(e, x, spread(own[4, k])), add_product(f, x, spread(own[5, k]))
            g, h = add_product(g, x, spread(own[6, k])), add_product(h, x, spread(own[7, k]))
        for row in range(_TOGETHER):
            lanes.store((a, b, c, d, e, f, g, h)[row], out, (i + row, 0))
