"""The int8 matrix product for processors that have AVX2 and no VNNI.

Their byte instruction saturates at 16 bits, so this widens both sides and uses `vpmaddwd`, which is exact. numba does
not find that instruction by itself, so the innermost loop is spelt out with llvmlite.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from llvmlite import ir
from numba import prange, types
from numba.core import cgutils
from torch import Tensor
from torch.nn.functional import pad

from revsum.engine.kernels import Array, kernel
from revsum.engine.lanes import intrinsic

_ROWS, _COLUMNS = 5, 16  # a tile: its sums take 10 of the 16 registers
_BLOCK = 32 * _ROWS  # rows that stay in the cache while the weights pass
_BYTES, _SHORTS, _SUMS = (ir.VectorType(ir.IntType(bits), lanes) for bits, lanes in ((8, 16), (16, 16), (32, 8)))


class Packed(NamedTuple):
    panels: Array  # int8 [outputs / 16, inputs / 2, 16, 2]
    outputs: int


def pack(weight: Tensor) -> Packed:
    """From int8 [outputs, inputs]."""
    padded = pad(weight, (0, weight.shape[1] % 2, 0, -len(weight) % _COLUMNS))
    return Packed(
        padded.view(len(padded) // _COLUMNS, _COLUMNS, -1, 2).transpose(1, 2).contiguous().numpy(), len(weight)
    )


def multiply(x: Tensor, weight: Packed) -> Tensor:
    wide = pad(x, (0, x.shape[1] % 2, 0, -len(x) % _ROWS)).short()
    sums = torch.empty(len(wide), len(weight.panels) * _COLUMNS, dtype=torch.int32)
    _multiply(wide.numpy().view(np.int32), weight.panels, sums.numpy())
    return sums[: len(x), : weight.outputs].contiguous()


@kernel
def _multiply(pairs: Array, panels: Array, sums: Array) -> None:
    for first in range(0, len(pairs), _BLOCK):
        for panel in prange(len(panels)):
            for row in range(first, min(first + _BLOCK, len(pairs)), _ROWS):
                _tile(pairs[row:], panels[panel], sums[row:, panel * _COLUMNS :])


@intrinsic
def _tile(_: Any, pairs: Any, panel: Any, sums: Any) -> Any:
    """Fills the top left tile of `sums`. Each int32 of `pairs` is two inputs."""
    return types.void(pairs, panel, sums), _emit_tile


def _emit_tile(context: Any, code: Any, signature: Any, values: Any) -> None:
    pairs, panel, sums = (
        context.make_array(kind)(context, code, v) for kind, v in zip(signature.args, values, strict=True)
    )

    def vector_at(array: Any, row: Any, offset: int, kind: Any) -> Any:
        start = code.mul(row, code.extract_value(array.strides, 0))
        return cgutils.pointer_add(code, array.data, code.add(start, start.type(offset)), kind.as_pointer())

    multiply_add = cgutils.get_or_insert_function(
        code.module, ir.FunctionType(_SUMS, [_SHORTS] * 2), "llvm.x86.avx2.pmadd.wd"
    )
    rows, halves = [cgutils.intp_t(row) for row in range(_ROWS)], range(2)
    totals = [[cgutils.alloca_once_value(code, _SUMS(None)) for _ in halves] for _ in rows]
    starts = [vector_at(pairs, row, 0, cgutils.int32_t) for row in rows]
    with cgutils.for_range(code, code.extract_value(panel.shape, 0)) as loop:
        weights = [code.sext(code.load(vector_at(panel, loop.index, 16 * h, _BYTES), align=1), _SHORTS) for h in halves]
        for start, row_totals in zip(starts, totals, strict=True):
            pair = code.insert_element(_SUMS(None), code.load(code.gep(start, [loop.index])), cgutils.int32_t(0))
            inputs = code.bitcast(code.shuffle_vector(pair, pair, _SUMS(None)), _SHORTS)
            for weight, total in zip(weights, row_totals, strict=True):
                code.store(code.add(code.load(total), code.call(multiply_add, [inputs, weight])), total)
    for row, row_totals in zip(rows, totals, strict=True):
        for half, total in enumerate(row_totals):
            code.store(code.load(total), vector_at(sums, row, 32 * half, _SUMS), align=4)
