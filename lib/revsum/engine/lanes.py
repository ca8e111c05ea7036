"""A vector of fp32 or whole lanes for numba kernels, which makes a long sum fast and leaves its order fixed.

The compiler vectorises a sum only if it may reorder it, and then a kernel that was just compiled rounds otherwise than
the same kernel from the cache.
"""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

intrinsic: Callable[[Any], Any] = extending.intrinsic
WIDTH = 16 if torch.cpu._is_avx512_supported() else 8
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)


class _Lanes(types.Type):
    pass


_LANES, _WHOLE_LANES = _Lanes("Lanes"), _Lanes("WholeLanes")
register_model(_Lanes)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS if kind == _LANES else _INTEGERS)
)


@intrinsic
def zeros(_: Any) -> Any:
    return _LANES(), lambda *_: _FLOATS(None)


@intrinsic
def whole_zeros(_: Any) -> Any:
    return _WHOLE_LANES(), lambda *_: _INTEGERS(None)


def _pointer(context: Any, code: Any, signature: Any, values: Any, lanes: int) -> Any:
    """To a vector in a contiguous array. The last two arguments are that array, and a tuple that indexes it."""
    array, index = signature.args[-2:]
    kinds = zip(cgutils.unpack_tuple(code, values[-1]), index, strict=True)
    place = [context.cast(code, value, kind, types.intp) for value, kind in kinds]
    first = cgutils.get_item_pointer(context, code, array, context.make_array(array)(context, code, values[-2]), place)
    return code.bitcast(first, ir.VectorType(context.get_data_type(array.dtype), lanes).as_pointer())


def in_every_lane(code: Any, value: Any, lanes: int = WIDTH) -> Any:
    first = code.insert_element(ir.VectorType(value.type, lanes)(None), value, cgutils.int32_t(0))
    return code.shuffle_vector(first, first, picks([0] * lanes))


def picks(places: Iterable[int]) -> Any:
    listed = list(places)
    return ir.VectorType(cgutils.int32_t, len(listed))(listed)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """From fp32, or from bf16 held as uint16."""

    def emit(context: Any, code: Any, signature: Any, values: Any) -> Any:
        found = code.load(_pointer(context, code, signature, values, WIDTH), align=1)
        if array.dtype == types.uint16:
            return code.bitcast(code.shl(code.zext(found, _INTEGERS), _INTEGERS([16] * WIDTH)), _FLOATS)
        return found

    return _LANES(array, index), emit


@intrinsic
def store(_: Any, sums: Any, array: Any, index: Any) -> Any:
    """As fp32."""

    def emit(context: Any, code: Any, signature: Any, values: Any) -> None:
        floats = values[0] if sums == _LANES else code.sitofp(values[0], _FLOATS)
        code.store(floats, _pointer(context, code, signature, values, WIDTH), align=4)

    return types.void(sums, array, index), emit


@intrinsic
def add_pairs(_: Any, sums: Any, pair: Any, array: Any, index: Any) -> Any:
    """Each whole lane gains the dot product of its two int8 in `array` with the two int16 in `pair`."""

    def emit(context: Any, code: Any, signature: Any, values: Any) -> Any:
        wide, shorts = (ir.VectorType(ir.IntType(bits), 2 * WIDTH) for bits in (32, 16))
        left = code.bitcast(in_every_lane(code, values[1]), shorts)
        right = code.load(_pointer(context, code, signature, values, 2 * WIDTH), align=1)
        products = code.mul(code.sext(left, wide), code.sext(right, wide))  # with the next line, one instruction
        halves = (code.shuffle_vector(products, products, picks(range(odd, 2 * WIDTH, 2))) for odd in (0, 1))
        return code.add(values[0], code.add(*halves))

    return _WHOLE_LANES(sums, pair, array, index), emit


@intrinsic
def add_product(_: Any, sums: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, code: Any, signature: Any, values: Any) -> Any:
        return code.fadd(values[0], code.fmul(*values[1:], flags=["contract"]), flags=["contract"])

    return _LANES(sums, left, right), emit


@intrinsic
def spread(_: Any, value: Any) -> Any:
    return _LANES(types.float32), lambda context, code, signature, values: in_every_lane(code, values[0])


@intrinsic
def larger(_: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, code: Any, signature: Any, values: Any) -> Any:
        return code.select(code.fcmp_ordered(">", *values), *values)

    return _LANES(left, right), emit


@intrinsic
def butterfly(_: Any, row: Any, places: Any) -> Any:
    """A Hadamard transform, in place, of the fp32 lanes at a tuple of two or four places in a contiguous row."""

    def emit(context: Any, code: Any, signature: Any, values: Any) -> None:
        data = context.make_array(row)(context, code, values[0]).data
        indexes = cgutils.unpack_tuple(code, values[1])
        pointers = [code.bitcast(code.gep(data, [index]), _FLOATS.as_pointer()) for index in indexes]
        found = [code.load(pointer, align=4) for pointer in pointers]
        for _ in range(len(found).bit_length() - 1):
            found = [op(*pair) for op in (code.fadd, code.fsub) for pair in zip(found[::2], found[1::2], strict=True)]
        for vector, pointer in zip(found, pointers, strict=True):
            code.store(vector, pointer, align=4)

    return types.void(row, places), emit


@intrinsic
def total(_: Any, sums: Any) -> Any:
    def emit(context: Any, code: Any, signature: Any, values: Any) -> Any:
        (vector,) = values
        while half := vector.type.count // 2:
            halves = [picks(range(first, first + half)) for first in (0, half)]
            vector = code.fadd(*(code.shuffle_vector(vector, vector, places) for places in halves))
        return code.extract_element(vector, cgutils.int32_t(0))

    return types.float32(sums), emit
