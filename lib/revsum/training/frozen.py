"""Frozen linear layers in the engine's int8, forward and backward (as in SwitchBack, Wortsman et al. 2023)."""

from typing import Any

import torch
from torch import Tensor, nn

from revsum.engine.quantized import Quantized
from revsum.models.weights import Shape


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, layer: "_Int8") -> Tensor:
        context.layer = layer
        return layer.project(layer.weight, x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.layer.project(context.layer.transposed, gradient), None


class _Int8:
    def __init__(self, layer: nn.Linear, ops: Quantized) -> None:
        self.ops = ops
        self.weight = ops.linear(layer.weight.data, layer.bias.data)
        self.transposed = ops.linear(layer.weight.data.T.contiguous(), torch.zeros(layer.in_features))

    def __call__(self, x: Tensor) -> Any:
        return _Product.apply(x, self)

    def project(self, weight: Any, x: Tensor) -> Tensor:
        return self.ops.project(weight, x.detach().flatten(0, -2).contiguous()).view(*x.shape[:-1], -1)


def quantize_frozen(stacks: nn.Module, shape: Shape) -> None:
    """Not for the output layer: its gradient is a long tail of small probabilities, which would round to nothing."""
    ops = Quantized(shape)
    for layer in stacks.modules():
        if isinstance(layer, nn.Linear) and not layer.weight.requires_grad:
            layer.forward = _Int8(layer, ops)  # type: ignore[method-assign,assignment]
            layer.weight.data = torch.empty(0)
