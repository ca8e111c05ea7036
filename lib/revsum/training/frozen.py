"""Frozen linear layers in the engine's int8, forward and backward (as in SwitchBack, Wortsman et al. 2023)."""

from typing import Any

import torch
from torch import Tensor, nn

from revsum.engine.quantized import Quantized
from revsum.models.interfaces import project_rows
from revsum.models.linear import linear_layers
from revsum.models.shape import Shape


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, layer: "_Int8") -> Tensor:
        context.layer = layer
        return layer.project(layer.weight, x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.layer.project(context.layer.transposed, gradient), None


class _Int8:
    def __init__(self, weight: Tensor, bias: Tensor, ops: Quantized) -> None:
        self.ops = ops
        self.weight = ops.linear(weight, bias)
        self.transposed = ops.linear(weight.T.contiguous(), torch.zeros(weight.shape[1]))

    def __call__(self, x: Tensor) -> Any:
        return _Product.apply(x, self)

    def project(self, weight: Any, x: Tensor) -> Tensor:
        return project_rows(self.ops, weight, x.detach())


def quantize_frozen(stacks: nn.Module, shape: Shape) -> None:
    """Not for the output layer: its gradient is a long tail of small probabilities, which would round to nothing."""
    ops = Quantized(shape)
    for _, layer, weight, bias in linear_layers(stacks):
        if not layer.weight.requires_grad:
            layer.forward = _Int8(weight, bias, ops)
            layer.weight.data = torch.empty(0)
