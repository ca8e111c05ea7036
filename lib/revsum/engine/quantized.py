"""Arithmetic in int8 on a CPU: weights scaled by output channel, activations by row."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numba
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from revsum.engine import kernels, multipliers
from revsum.engine.kernels import Array
from revsum.models.interfaces import Beams
from revsum.models.shape import Shape

_LANES = 32


class Linear(NamedTuple):
    weight: Any  # as the multiplier wants it
    scales: Array
    bias: Array


class Memory(NamedTuple):
    kv: Array  # int8; each product's block is [2 * width, its tokens rounded up to whole vectors]
    scales: Array  # [products, 2 * width]
    starts: Array
    lengths: Array


class Quantized:
    device, dtype = torch.device("cpu"), torch.float32
    encoder_tokens = 1024

    def __init__(self, shape: Shape) -> None:
        self.width, self.heads = shape.width, shape.heads
        self._prepare, self._multiply = multipliers.available()[0]
        threads = torch.get_num_threads()
        numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
        torch.set_num_threads(threads)  # the two share OpenMP, which numba's start sets to all the cores

    def linear(self, weight: Tensor, bias: Tensor) -> Linear:
        whole, scales = _quantize(weight)
        return Linear(self._prepare(whole), scales, bias.numpy())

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


def _quantize(x: Tensor) -> tuple[Tensor, Array]:
    whole, scales = torch.empty(x.shape, dtype=torch.int8), np.empty(len(x), np.float32)
    kernels.quantize(x.numpy(), whole.numpy(), scales)
    return whole, scales
