"""Arithmetic in fp32, bf16 or fp16 with PyTorch's own kernels, on any device."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from revsum.models.interfaces import Beams
from revsum.models.shape import Shape

Linear = tuple[Tensor, Tensor]


class Memory(NamedTuple):
    kv: Tensor  # [2, products, heads, longest source, head width]
    real: Tensor  # [products, longest source]


class Floating:
    def __init__(self, shape: Shape, device: torch.device, dtype: torch.dtype) -> None:
        self.device, self.dtype = device, dtype
        self.heads, self.head_width = shape.heads, shape.width // shape.heads
        self.encoder_tokens = 32768 if device.type == "cuda" else 1024

    def linear(self, weight: Tensor, bias: Tensor) -> Linear:
        return weight.to(self.device, self.dtype), bias.to(self.device, self.dtype)

    def project(self, layer: Linear, x: Tensor) -> Tensor:
        return functional.linear(x, *layer)

    def feed_forward(self, up: Linear, down: Linear, x: Tensor) -> Tensor:
        return self.project(down, functional.gelu(self.project(up, x)))

    def attend_segments(self, qkv: Tensor, lengths: Sequence[int]) -> Tensor:
        real = self._real(lengths)
        q, k, v = self._padded(qkv, real)
        return _attend(q, k, v, real[:, None, None])[real]

    def new_memory(self, lengths: Sequence[int]) -> Memory:
        return Memory(self._zeros(2, len(lengths), self.heads, max(lengths), self.head_width), self._real(lengths))

    def remember(self, memory: Memory, first: int, lengths: Sequence[int], kv: Tensor) -> None:
        products = slice(first, first + len(lengths))
        memory.kv[:, products] = self._padded(kv, memory.real[products])

    def attend_memory(self, q: Tensor, memory: Memory, beams: Beams) -> Tensor:
        (queries,) = self._by_head(_in_cache_order(q.unflatten(0, (len(beams.live), -1)), beams, len(memory.real)))
        k, v = memory.kv
        return _attend(queries, k, v, memory.real[:, None, None])[beams.live].flatten(0, 1)

    def new_history(self, products: int, beams: int, tokens: int) -> Tensor:
        return self._zeros(2, products, self.heads, tokens, beams, self.head_width)

    def attend_history(self, qkv: Tensor, history: Tensor, beams: Beams) -> Tensor:
        """Over the whole cache, with a mask, so that every step has the same shapes."""
        products = history.shape[1]
        split = self._by_head(_in_cache_order(qkv.unflatten(0, (len(beams.live), -1)), beams, products))
        history.index_copy_(3, beams.position, split[1:, :, :, None])
        own = _in_cache_order(beams.own_past(), beams, products).flatten(2)
        k, v = history.flatten(3, 4)
        return _attend(split[0], k, v, own[:, None])[beams.live].flatten(0, 1)

    def _padded(self, x: Tensor, real: Tensor) -> Tensor:
        spread = self._zeros(*real.shape, x.shape[1])
        spread[real] = x
        return self._by_head(spread)

    def _by_head(self, x: Tensor) -> Tensor:
        """[batch, tokens, parts * width] as [parts, batch, heads, tokens, head width]."""
        return x.view(*x.shape[:2], -1, self.heads, self.head_width).permute(2, 0, 3, 1, 4)

    def _real(self, lengths: Sequence[int]) -> Tensor:
        return (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).to(self.device)

    def _zeros(self, *size: int) -> Tensor:
        return torch.zeros(size, dtype=self.dtype, device=self.device)


def _attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
    return functional.scaled_dot_product_attention(q, k, v, attn_mask=mask).transpose(1, 2).flatten(2)


def _in_cache_order(x: Tensor, beams: Beams, products: int) -> Tensor:
    """Finished products keep their place, with ones: that costs less than moving the caches."""
    return x if len(x) == products else x.new_ones(products, *x.shape[1:]).index_copy_(0, beams.live, x)
