"""Arithmetic in int8 on a CPU: weights scaled by output channel, activations by row."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numba
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from revsum.engine import kernels
from revsum.engine.kernels import Array
from revsum.models.interfaces import Beams
from revsum.models.weights import Shape

_EXACT_TERMS = 1024  # 1024 * 127 * 127 < 2**24, so fp32 adds this many int8 products without rounding
_LANES = 32


class Linear(NamedTuple):
    weight: Tensor  # [inputs, outputs], whole numbers
    scales: Array
    bias: Array


class Memory(NamedTuple):
    kv: Array  # int8; each product's block is [2 * width, its tokens rounded up to whole vectors]
    scales: Array  # [products, 2 * width]
    starts: Array
    lengths: Array


@functools.cache
def multiplies_int8() -> bool:
    """Whether PyTorch has a fast int8 product here, and an exact one: without VNNI, sums saturate at 16 bits."""
    if not (torch.backends.mkldnn.is_available() and torch.cpu._is_vnni_supported()):
        return False
    full = torch.full((64, 256), 127, dtype=torch.int8)
    return bool((torch._int_mm(full, full.T) == 256 * 127 * 127).all())


class Quantized:
    device, dtype = torch.device("cpu"), torch.float32
    encoder_tokens = 1024

    def __init__(self, shape: Shape, native: bool) -> None:
        """Unless `native`, the same integer products are done in fp32: slower, and with the same result."""
        self.width, self.heads, self.native = shape.width, shape.heads, native
        numba.set_num_threads(min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]

    def linear(self, weight: Tensor, bias: Tensor) -> Linear:
        whole, scales = _quantize(weight)
        return Linear((whole if self.native else whole.float()).T, scales, bias.numpy())

    def project(self, layer: Linear, x: Tensor) -> Tensor:
        return self._finish(layer, *_quantize(x))

    def feed_forward(self, up: Linear, down: Linear, x: Tensor) -> Tensor:
        whole, scales = _quantize(x)
        sums = self._multiply(whole, up.weight)
        hidden = torch.empty_like(sums, dtype=torch.int8)
        kernels.rescale_gelu_quantize(sums.numpy(), scales, up.scales, up.bias, hidden.numpy())
        return self._finish(down, hidden, scales)

    def attend_segments(self, qkv: Tensor, lengths: Sequence[int]) -> Tensor:
        by_head = qkv.view(1, len(qkv), 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        attended = [scaled_dot_product_attention(*segment.unbind()) for segment in by_head.split(list(lengths), dim=3)]
        return torch.cat([segment[0].transpose(0, 1) for segment in attended]).flatten(1)

    def new_memory(self, lengths: Sequence[int]) -> Memory:
        starts = np.cumsum([0, *(-(-length // _LANES) * _LANES * 2 * self.width for length in lengths)])
        scales = np.empty((len(lengths), 2 * self.width), np.float32)
        return Memory(np.zeros(starts[-1], np.int8), scales, starts, np.array(lengths))

    def remember(self, memory: Memory, first: int, lengths: Sequence[int], kv: Tensor) -> None:
        for product, rows in enumerate(kv.split(list(lengths)), first):
            block = memory.kv[memory.starts[product] : memory.starts[product + 1]].reshape(2 * self.width, -1)
            kernels.remember(rows.numpy(), block, memory.scales[product])

    def attend_memory(self, q: Tensor, memory: Memory, beams: Beams) -> Tensor:
        out, shape = torch.empty_like(q), (len(beams.live), -1, self.width)
        queries, live = q.numpy().reshape(shape), beams.live.numpy()
        kernels.attend_memory(queries, *memory, live, self.heads, out.numpy().reshape(shape))
        return out

    def new_history(self, products: int, beams: int, tokens: int) -> Array:
        return np.empty((tokens, products, beams, 2, self.heads, self.width // self.heads), np.uint16)

    def attend_history(self, qkv: Tensor, history: Array, beams: Beams) -> Tensor:
        split = qkv.numpy().reshape(*beams.ancestry.shape[:2], 3, self.heads, -1)
        out = np.zeros_like(split[:, :, 0], order="C")
        kernels.attend_history(split, history, beams.ancestry.numpy(), beams.live.numpy(), beams.position, out)
        return torch.from_numpy(out).view(len(qkv), -1)

    def _finish(self, layer: Linear, whole: Tensor, scales: Array) -> Tensor:
        sums = self._multiply(whole, layer.weight)
        kernels.rescale(sums.numpy(), scales, layer.scales, layer.bias)
        return sums.view(torch.float32)

    def _multiply(self, x: Tensor, weight: Tensor) -> Tensor:
        if self.native:
            sums: Tensor = torch._int_mm(x, weight)
        else:
            parts = zip(x.float().split(_EXACT_TERMS, dim=1), weight.split(_EXACT_TERMS), strict=True)
            sums = functools.reduce(Tensor.add_, ((left @ right).int() for left, right in parts))
        return sums


def _quantize(x: Tensor) -> tuple[Tensor, Array]:
    whole, scales = torch.empty(x.shape, dtype=torch.int8), np.empty(len(x), np.float32)
    kernels.quantize(x.numpy(), whole.numpy(), scales)
    return whole, scales
