"""The int8 matrix product for processors that have AVX2 and no VNNI.

Their byte instruction multiplies unsigned by signed bytes into 16 bits. The bounds that `kernels.quantize` keeps let a
whole run of products add up there exactly, so that only one sum in 32 is widened. The inputs are made unsigned by
adding a constant, and each run starts from minus its part of that; in between, a sum may wrap around.

numba does not find these instructions by itself, so the innermost loop is spelt out with llvmlite.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from llvmlite import ir
from numba import prange, types
from numba.core import cgutils
from torch import Tensor
from torch.nn.functional import pad

from revsum.engine.kernels import LARGEST, RUN, Array, kernel
from revsum.engine.lanes import in_every_lane, intrinsic, picks

_ROWS, _COLUMNS = 6, 16  # a tile: its sums take 12 of the 16 registers
_STEPS = RUN // 2  # a step takes two inputs from each of two runs
_BLOCK_BYTES = 200_000  # of the inputs, which stay in the cache while the weights pass
_BYTES, _SHORTS, _SUMS = (ir.VectorType(ir.IntType(bits), 256 // bits) for bits in (8, 16, 32))


class Packed(NamedTuple):
    panels: Array  # int8 [outputs / 16, pairs of runs, the starting sums and then each step, 16 outputs * 4]
    outputs: int


def pack(weight: Tensor) -> Packed:
    """From int8 [outputs, inputs]."""
    padded = pad(weight, (0, -weight.shape[1] % (2 * RUN), 0, -len(weight) % _COLUMNS))
    panels = np.empty((len(padded) // _COLUMNS, padded.shape[1] // (2 * RUN), 1 + _STEPS, 4 * _COLUMNS), np.int8)
    _pack(padded.numpy(), panels)
    return Packed(panels, len(weight))


def multiply(x: Tensor, weight: Packed) -> Tensor:
    panels, pairs_of_runs = weight.panels.shape[:2]
    if short := -x.shape[1] % (2 * RUN):
        x = pad(x, (0, short))
    tiles = np.empty((-(-len(x) // _ROWS), pairs_of_runs, _ROWS, _STEPS), np.uint32)
    sums = torch.empty(len(tiles) * _ROWS, panels * _COLUMNS, dtype=torch.int32)
    _multiply(x.numpy().view(np.uint16), tiles, weight.panels, sums.numpy())
    return sums[: len(x), : weight.outputs].contiguous()


@kernel
def _pack(weight: Array, panels: Array) -> None:
    for panel in prange(len(panels)):
        shorts = panels[panel].view(np.int16)
        for column in range(_COLUMNS):
            row = weight[panel * _COLUMNS + column]
            pairs = row.view(np.int16)
            for run in range(len(row) // RUN):
                lane, total = 2 * column + run % 2, 0
                for step in range(_STEPS):
                    shorts[run // 2, 1 + step, lane] = pairs[run * _STEPS + step]
                    total += row[run * RUN + 2 * step] + row[run * RUN + 2 * step + 1]
                shorts[run // 2, 0, lane] = -LARGEST * total


@kernel
def _multiply(pairs: Array, tiles: Array, panels: Array, sums: Array) -> None:
    for tile in prange(len(tiles)):
        for row in range(_ROWS):
            given = pairs[min(tile * _ROWS + row, len(pairs) - 1)]
            for runs in range(tiles.shape[1]):
                _interleave(given[runs * RUN :], tiles[tile, runs, row])
    block = max(1, _BLOCK_BYTES // tiles[0].nbytes)
    for first in range(0, len(tiles), block):
        for panel in prange(len(panels)):
            for tile in range(first, min(first + block, len(tiles))):
                _tile(tiles, tile, panels, np.int64(panel), sums)


@intrinsic
def _interleave(_: Any, pairs: Any, out: Any) -> Any:
    """Two runs, two inputs from each in turn, and made unsigned."""

    def emit(context: Any, code: Any, signature: Any, values: Any) -> None:
        shorts, whole = ir.VectorType(ir.IntType(16), RUN), ir.VectorType(ir.IntType(8), 2 * RUN)
        source, target = (
            context.make_array(kind)(context, code, v).data for kind, v in zip((pairs, out), values, strict=True)
        )
        both = code.load(code.bitcast(source, shorts.as_pointer()), align=1)
        mixed = code.shuffle_vector(
            both, both, picks(step + run * _STEPS for step in range(_STEPS) for run in range(2))
        )
        unsigned = code.add(code.bitcast(mixed, whole), whole([LARGEST] * 2 * RUN))
        code.store(unsigned, code.bitcast(target, whole.as_pointer()), align=1)

    return types.void(pairs, out), emit


@intrinsic
def _tile(_: Any, tiles: Any, tile: Any, panels: Any, panel: Any, sums: Any) -> Any:
    return types.void(tiles, tile, panels, panel, sums), _emit_tile


def _emit_tile(context: Any, code: Any, signature: Any, values: Any) -> None:
    tiles, panels, sums = (context.make_array(signature.args[at])(context, code, values[at]) for at in (0, 2, 4))
    tile, panel, size = values[1], values[3], cgutils.intp_t

    def at(array: Any, index: Any, *offsets: tuple[Any, int], kind: Any) -> Any:
        """A pointer into array[index]. Each offset is a count and its size in bytes."""
        place = code.mul(index, code.extract_value(array.strides, 0))
        for count, length in offsets:
            place = code.add(place, code.mul(size(count) if isinstance(count, int) else count, size(length)))
        return cgutils.pointer_add(code, array.data, place, kind.as_pointer())

    def instruction(name: str, given: Any, result: Any) -> Any:
        return cgutils.get_or_insert_function(
            code.module, ir.FunctionType(result, [given] * 2), f"llvm.x86.avx2.{name}"
        )

    multiply_add, widen = instruction("pmadd.ub.sw", _BYTES, _SHORTS), instruction("pmadd.wd", _SHORTS, _SUMS)
    cells = [(row, half) for row in range(_ROWS) for half in range(2)]
    top = code.mul(tile, size(_ROWS))
    totals = {(r, h): at(sums, code.add(top, size(r)), (panel, 4 * _COLUMNS), (h, 32), kind=_SUMS) for r, h in cells}
    running = {cell: cgutils.alloca_once(code, _SHORTS) for cell in cells}
    for total in totals.values():
        code.store(_SUMS(None), total, align=4)
    with cgutils.for_range(code, code.extract_value(panels.shape, 1)) as runs:
        of_weights, of_inputs = (runs.index, (1 + _STEPS) * 4 * _COLUMNS), (runs.index, _STEPS * 4 * _ROWS)
        for row, half in cells:
            code.store(code.load(at(panels, panel, of_weights, (half, 32), kind=_SHORTS), align=1), running[row, half])
        # A count that the compiler cannot know, or it unrolls the loop and runs out of registers.
        with cgutils.for_range(code, code.sub(code.extract_value(panels.shape, 2), size(1))) as step:
            places = [at(panels, panel, of_weights, (step.index, 64), (2 + h, 32), kind=_BYTES) for h in range(2)]
            weights = [code.load(place, align=1) for place in places]
            for row in range(_ROWS):
                four = code.load(at(tiles, tile, of_inputs, (step.index, 4), (row, 4 * _STEPS), kind=cgutils.int32_t))
                inputs = code.bitcast(in_every_lane(code, four, _SUMS.count), _BYTES)
                for half, weight in enumerate(weights):
                    own = running[row, half]
                    code.store(code.add(code.load(own), code.call(multiply_add, [inputs, weight])), own)
        for cell, total in totals.items():
            wide = code.call(widen, [code.load(running[cell]), _SHORTS([1] * 16)])
            code.store(code.add(code.load(total, align=4), wide), total, align=4)
