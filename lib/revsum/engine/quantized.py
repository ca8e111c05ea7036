"""Arithmetic in int8 on a CPU: weights scaled by output channel, activations by row."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from revsum.engine import attention, kernels, multipliers, segments
from revsum.engine.kernels import Array
from revsum.engine.teams import use_threads
from revsum.models.interfaces import Beams
from revsum.models.shape import Shape


class Linear(NamedTuple):
    weight: Any  # as the multiplier wants it
    scales: Array
    bias: Array


class Memory(NamedTuple):
    kv: Array  # int8, a block for each product
    scales: Array  # [products, 2, heads, head width]
    starts: Array
    lengths: Array


class Quantized:
    device, dtype = torch.device("cpu"), torch.float32
    encoder_tokens = 1024

    def __init__(self, shape: Shape) -> None:
        self.heads, self.head_width = shape.heads, shape.width // shape.heads
        self._prepare, self._multiply = multipliers.available()[0]
        use_threads(torch.get_num_threads())

    def linear(self, weight: Tensor, bias: Tensor) -> Linear:
        whole, scales = quantize(weight)
        return Linear(self._prepare(whole), scales, bias.numpy())

    def project(self, layer: Linear, x: Tensor) -> Tensor:
        return self._finish(layer, *quantize(x))

    def feed_forward(self, up: Linear, down: Linear, x: Tensor) -> Tensor:
        whole, scales = quantize(x)
        sums = self._multiply(whole, up.weight)
        hidden = torch.empty_like(sums, dtype=torch.int8)
        kernels.rescale_gelu_quantize(sums.numpy(), scales, up.scales, up.bias, hidden.numpy())
        return self._finish(down, hidden, scales)

    def attend_segments(self, qkv: Tensor, lengths: Sequence[int]) -> Tensor:
        split = qkv.numpy().reshape(len(qkv), 3, self.heads, -1)
        out = np.empty_like(split[:, 0], order="C")
        segments.attend(split, np.cumsum([0, *lengths]), out)
        return torch.from_numpy(out).view(len(qkv), -1)

    def new_memory(self, lengths: Sequence[int]) -> Memory:
        per_token = 2 * self.heads * attention.padded(self.head_width)
        starts = np.cumsum([0, *(attention.padded(length) * per_token for length in lengths)])
        scales = np.empty((len(lengths), 2, self.heads, self.head_width), np.float32)
        return Memory(np.empty(starts[-1], np.int8), scales, starts, np.array(lengths))

    def remember(self, memory: Memory, first: int, lengths: Sequence[int], kv: Tensor) -> None:
        for product, rows in enumerate(kv.view(len(kv), 2, self.heads, -1).split(list(lengths)), first):
            block = memory.kv[memory.starts[product] : memory.starts[product + 1]].reshape(self.heads, 2, -1)
            attention.remember(rows.numpy(), block, memory.scales[product])

    def attend_memory(self, q: Tensor, memory: Memory, beams: Beams) -> Tensor:
        out, shape = torch.empty_like(q), (len(beams.live), -1, self.heads, self.head_width)
        attention.attend_memory(q.numpy().reshape(shape), *memory, beams.live.numpy(), out.numpy().reshape(shape))
        return out

    def new_history(self, products: int, beams: int, tokens: int) -> Array:
        return np.empty((tokens, products, beams, 2, self.heads, self.head_width), np.uint16)

    def attend_history(self, qkv: Tensor, history: Array, beams: Beams) -> Tensor:
        split = qkv.numpy().reshape(*beams.ancestry.shape[:2], 3, self.heads, -1)
        out = np.zeros_like(split[:, :, 0], order="C")
        attention.attend_history(split, history, beams.ancestry.numpy(), beams.live.numpy(), int(beams.position), out)
        return torch.from_numpy(out).view(len(qkv), -1)

    def _finish(self, layer: Linear, whole: Tensor, scales: Array) -> Tensor:
        sums = self._multiply(whole, layer.weight)
        kernels.rescale(sums.numpy(), scales, layer.scales, layer.bias)
        return sums.view(torch.float32)


def quantize(x: Tensor) -> tuple[Tensor, Array]:
    whole, scales = torch.empty(x.shape, dtype=torch.int8), np.empty(len(x), np.float32)
    kernels.quantize(x.numpy(), whole.numpy(), scales)
    return whole, scales
