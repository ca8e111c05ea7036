"""The ways to multiply int8 matrices. All are exact, so they differ only in speed and in memory."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from revsum.engine import avx2

_EXACT_TERMS = 1024  # 1024 * 127 * 127 < 2**24, so fp32 adds this many int8 products without rounding


class Multiplier(NamedTuple):
    prepare: Callable[[Tensor], Any]
    """From a weight [outputs, inputs] to the form that `multiply` takes."""
    multiply: Callable[[Tensor, Any], Tensor]
    """From int8 rows and a prepared weight to int32 sums."""


def available() -> list[Multiplier]:
    """Those that this processor can run, the fastest first."""
    ways = [
        (_has_vnni(), Multiplier(Tensor.t, torch._int_mm)),
        (torch.cpu._is_avx2_supported(), Multiplier(avx2.pack, avx2.multiply)),
        (True, Multiplier(lambda weight: weight.float().T, _in_fp32)),
    ]
    return [way for usable, way in ways if usable]


def _has_vnni() -> bool:
    """Without VNNI, PyTorch's product is slow, or saturates at 16 bits."""
    if not (torch.backends.mkldnn.is_available() and torch.cpu._is_vnni_supported()):
        return False
    full = torch.full((64, 256), 127, dtype=torch.int8)
    return bool((torch._int_mm(full, full.T) == 256 * 127 * 127).all())


def _in_fp32(x: Tensor, weight: Tensor) -> Tensor:
    parts = zip(x.float().split(_EXACT_TERMS, dim=1), weight.split(_EXACT_TERMS), strict=True)
    sums: Tensor = functools.reduce(Tensor.add_, ((left @ right).int() for left, right in parts))
    return sums
