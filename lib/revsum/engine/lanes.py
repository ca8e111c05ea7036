"""A vector of fp32 lanes for numba kernels, which makes a long sum fast and leaves its order fixed.

The compiler vectorises a sum only if it may reorder it, and then a kernel that was just compiled rounds otherwise than
the same kernel from the cache.
"""

from collections.abc import Callable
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


_LANES = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


@intrinsic
def zeros(_: Any) -> Any:
    return _LANES(), lambda *_: _FLOATS(None)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The values from `index`, a tuple, along a contiguous array of fp32, of int8, or of bf16 held as uint16."""

    def emit(context: Any, code: Any, signature: Any, values: Any) -> Any:
        kinds = zip(cgutils.unpack_tuple(code, values[1]), index, strict=True)
        place = [context.cast(code, value, kind, types.intp) for value, kind in kinds]
        first = cgutils.get_item_pointer(
            context, code, array, context.make_array(array)(context, code, values[0]), place
        )
        vector = ir.VectorType(context.get_data_type(array.dtype), WIDTH)
        found = code.load(code.bitcast(first, vector.as_pointer()), align=1)
        if array.dtype == types.uint16:
            return code.bitcast(code.shl(code.zext(found, _INTEGERS), _INTEGERS([16] * WIDTH)), _FLOATS)
        return code.sitofp(found, _FLOATS) if array.dtype == types.int8 else found

    return _LANES(array, index), emit


@intrinsic
def add_product(_: Any, sums: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, code: Any, signature: Any, values: Any) -> Any:
        return code.fadd(values[0], code.fmul(*values[1:], flags=["contract"]), flags=["contract"])

    return _LANES(sums, left, right), emit


@intrinsic
def butterfly(_: Any, row: Any, first: Any, second: Any) -> Any:
    """Replaces the fp32 lanes at two places of a contiguous row by their sum and their difference."""

    def emit(context: Any, code: Any, signature: Any, values: Any) -> None:
        data = context.make_array(row)(context, code, values[0]).data
        places = [code.bitcast(code.gep(data, [index]), _FLOATS.as_pointer()) for index in values[1:]]
        left, right = (code.load(place, align=4) for place in places)
        code.store(code.fadd(left, right), places[0], align=4)
        code.store(code.fsub(left, right), places[1], align=4)

    return types.void(row, first, second), emit


@intrinsic
def total(_: Any, sums: Any) -> Any:
    def emit(context: Any, code: Any, signature: Any, values: Any) -> Any:
        (vector,) = values
        while half := vector.type.count // 2:
            picks = [ir.VectorType(cgutils.int32_t, half)(list(range(first, first + half))) for first in (0, half)]
            vector = code.fadd(*(code.shuffle_vector(vector, vector, pick) for pick in picks))
        return code.extract_element(vector, cgutils.int32_t(0))

    return types.float32(sums), emit
