"""The linear layers of one of transformers' models."""

from collections.abc import Iterator
from typing import Any

from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D


def linear_layers(model: nn.Module) -> Iterator[tuple[str, Any, Tensor, Tensor]]:
    """Each with its name, its weight [outputs, inputs] and its bias."""
    for name, layer in model.named_modules():
        if isinstance(layer, nn.Linear | Conv1D):
            weight = layer.weight.data if isinstance(layer, nn.Linear) else layer.weight.data.T.contiguous()
            yield name, layer, weight, weight.new_zeros(len(weight)) if layer.bias is None else layer.bias.data
