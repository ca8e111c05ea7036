"""The decoder's attention on a CPU: over the source, kept in int8, and over the tokens written, kept in bf16."""

import numpy as np
from numba import prange

from revsum.engine import lanes
from revsum.engine.kernels import Array, F, exp, inner, kernel, largest_magnitude
from revsum.engine.lanes import WIDTH, add_pairs, add_product, load

PANEL = 2 * WIDTH
"""The source's keys and values are matrices in panels of so many columns, with each two rows interleaved."""

_QUERIES = 3  # beams that share one pass over them
_SHORT = 32767
_ALL_WEIGHTS = 2**23  # times 127, it fits in 32 bits


@inner
def padded(size: int) -> int:
    return -(-size // PANEL) * PANEL


@kernel
def remember(kv: Array, out: Array, scales: Array) -> None:
    """One product's kv [tokens, 2, heads, size] as int8 [heads, 2, panels], with `scales` [2, heads, size]."""
    tokens, _, heads, size = kv.shape
    for job in prange(2 * heads):
        part, head = divmod(np.int64(job), heads)
        step, whole = scales[part, head], np.zeros((padded(tokens), padded(size)), np.int8)
        largest = np.zeros(size, np.int32)  # as in `largest_magnitude`
        for t in range(tokens):
            bits = kv[t, part, head].view(np.int32)
            for c in range(size):
                largest[c] = max(largest[c], np.int32(bits[c] & 0x7FFFFFFF))
        step[:] = largest.view(F) / F(127) + F(1e-30)
        inverse = F(1) / step
        for t in range(tokens):
            row = kv[t, part, head]
            for c in range(size):
                whole[t, c] = np.int32(np.rint(row[c] * inverse[c]))
        if part:
            _in_panels(whole, out[head, part].reshape(-1, padded(tokens) // 2, PANEL, 2))
        else:
            _transposed_in_panels(
                whole.view(np.int16), out[head, part].view(np.int16).reshape(-1, padded(size) // 2, PANEL)
            )


@inner
def _in_panels(matrix: Array, out: Array) -> None:
    for panel in range(len(out)):
        for pair in range(out.shape[1]):
            first, second, both = (
                matrix[2 * pair, panel * PANEL :],
                matrix[2 * pair + 1, panel * PANEL :],
                out[panel, pair],
            )
            for column in range(PANEL):
                both[column, 0], both[column, 1] = first[column], second[column]


@inner
def _transposed_in_panels(pairs: Array, out: Array) -> None:
    for panel in range(len(out)):
        for pair in range(out.shape[1]):
            for column in range(PANEL):
                out[panel, pair, column] = pairs[panel * PANEL + column, pair]


@kernel
def attend_memory(q: Array, kv: Array, scales: Array, starts: Array, lengths: Array, live: Array, out: Array) -> None:
    """q and out are [live products, beams, heads, size]; product p's int8 block is kv[starts[p]:starts[p + 1]]."""
    _, beams, heads, _ = q.shape
    for job in prange(len(live) * heads):
        head, row = divmod(np.int64(job), len(live))  # by head first, so that threads share long and short products
        p = live[row]
        block = kv[starts[p] : starts[p + 1]].reshape(heads, 2, -1)[head]
        for beam in range(0, beams, _QUERIES):
            _attend_source(q[row, beam : beam + _QUERIES], head, block, scales[p], lengths[p], out[row, beam:])


@inner
def _attend_source(q: Array, head: int, block: Array, scales: Array, length: int, out: Array) -> None:
    """Queries and weights are rounded to 16 bits, so both products are sums of whole numbers."""
    beams, _, size = q.shape
    queries, weights = np.zeros((_QUERIES, padded(size)), np.int16), np.zeros((_QUERIES, padded(length)), np.int16)
    steps, scaled = np.empty(_QUERIES, F), np.empty(size, F)
    for b in range(beams):
        for c in range(size):
            scaled[c] = q[b, head, c] * scales[0, head, c]
        steps[b] = largest_magnitude(scaled) / F(_SHORT) + F(1e-30)
        _as_shorts(scaled, F(1) / steps[b], queries[b])
    scores = _product(queries, block[0])
    for b in range(beams):
        own = scores[b, :length]
        total = _exponentials(own, steps[b] * F(size**-0.5))
        factor = min(F(_SHORT - 1), F(_ALL_WEIGHTS) / total)
        _as_shorts(own, factor, weights[b])
        steps[b] = F(1) / (factor * total) + F(0) * steps[b]  # a query that is not finite must show
    mixed = _product(weights, block[1])
    for b in range(beams):
        for c in range(size):
            out[b, head, c] = mixed[b, c] * steps[b] * scales[1, head, c]


@inner
def _as_shorts(x: Array, factor: np.float32, out: Array) -> None:
    for j in range(len(x)):
        out[j] = np.int32(np.rint(x[j] * factor))


@inner
def _product(rows: Array, matrix: Array) -> Array:
    pairs = rows.view(np.int32)
    panels = matrix.reshape(-1, pairs.shape[1], 2, 2 * WIDTH)
    out = np.empty((_QUERIES, len(panels) * PANEL), F)
    for panel in range(len(panels)):
        a0 = a1 = a2 = b0 = b1 = b2 = lanes.whole_zeros()
        for k in range(pairs.shape[1]):
            a, b = (panel, k, 0, 0), (panel, k, 1, 0)
            a0, b0 = add_pairs(a0, pairs[0, k], panels, a), add_pairs(b0, pairs[0, k], panels, b)
            a1, b1 = add_pairs(a1, pairs[1, k], panels, a), add_pairs(b1, pairs[1, k], panels, b)
            a2, b2 = add_pairs(a2, pairs[2, k], panels, a), add_pairs(b2, pairs[2, k], panels, b)
        for row in range(_QUERIES):
            lanes.store((a0, a1, a2)[row], out, (row, panel * PANEL))
            lanes.store((b0, b1, b2)[row], out, (row, panel * PANEL + WIDTH))
    return out


@inner
def _exponentials(x: Array, factor: np.float32) -> np.float32:
    """The softmax of `factor * x` in place, less the division by the total that it returns."""
    top = np.int32(-0x80000000)
    for j in range(len(x)):
        bits = F(x[j]).view(np.int32)
        top = max(top, np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF)))  # an integer that sorts as the float does
    largest, total = np.int32(top ^ ((top >> 31) & 0x7FFFFFFF)).view(F), 0
    for j in range(len(x)):
        x[j] = exp((x[j] - largest) * factor)
        total += int(np.int32(x[j] * F(2**30)))  # whole numbers add up alike in any order
    return F(F(total) / F(2**30))


@kernel
def attend_history(qkv: Array, cache: Array, ancestry: Array, live: Array, position: int, out: Array) -> None:
    """qkv is [live products, beams, 3, heads, size]; cache is bf16 [tokens, products, beams, 2, heads, size]."""
    for row in prange(len(live)):
        _attend_own_past(qkv[row], cache, live[row], ancestry[row], position + 1, out[row])


@inner
def _attend_own_past(qkv: Array, cache: Array, p: int, ancestry: Array, length: int, out: Array) -> None:
    beams, _, heads, size = qkv.shape
    for b in range(beams):
        source, target = qkv[b, 1:].ravel(), cache[length - 1, p, b].ravel()
        for j in range(len(source)):
            target[j] = _to_bf16(source[j])
    weights, totals = np.empty((beams, heads, length), F), np.empty((beams, heads), F)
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
                weights[b, h, t] = total
    for b in range(beams):
        for h in range(heads):
            totals[b, h] = F(1) / _exponentials(weights[b, h], F(size**-0.5))
    for t in range(length):
        for b in range(beams):
            mixed, v = out[b], cache[t, p, ancestry[b, t], 1]
            for h in range(heads):
                weight = weights[b, h, t] * totals[b, h]
                for c in range(size):
                    mixed[h, c] += weight * _from_bf16(v[h, c])


@inner
def _to_bf16(x: np.float32) -> np.uint16:
    return np.uint16((F(x).view(np.uint32) + 0x8000) >> 16)


@inner
def _from_bf16(bits: np.uint16) -> np.float32:
    return np.uint32(np.uint32(bits) << 16).view(F)
