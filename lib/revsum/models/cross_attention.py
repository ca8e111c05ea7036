"""A new cross-attention inside a trained decoder. Its gate starts shut, so that the model starts as it was."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

HEADS = 4
_GATE_PACE = 4  # how much faster than the other weights it opens


class CrossAttention(nn.Module):
    def __init__(self, width: int, source_width: int, inner: int) -> None:
        super().__init__()
        self.q, self.kv = nn.Linear(width, inner), nn.Linear(source_width, 2 * inner)
        self.out, self.gate = nn.Linear(inner, width, bias=False), nn.Parameter(torch.zeros(width))

    def remember(self, states: Tensor) -> Tensor:
        """From [sources, items, source width] to keys and values [sources, 2, heads, items, head width]."""
        kv = self.kv(layer_norm(states.to(self.gate.dtype), states.shape[-1:]))
        return torch.unflatten(kv, -1, (2, HEADS, -1)).permute(0, 2, 3, 1, 4)

    def forward(self, x: Tensor, memory: Tensor, real: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Takes x [sources, rows, width], and gives it updated, with the heads' mean weights [sources, rows, items].

        A source with no `real` item leaves its rows as they are.
        """
        given, (keys, values) = x.to(self.gate.dtype), memory.unbind(1)
        q = self.q(layer_norm(given, x.shape[-1:])).unflatten(-1, (HEADS, -1)).transpose(1, 2)
        weights = masked_softmax(q @ keys.mT * q.shape[-1] ** -0.5, real if real is None else real[:, None, None])
        size = given.detach().square().mean(-1, keepdim=True).sqrt()  # some models' states grow from layer to layer
        update = (_GATE_PACE * self.gate).tanh() * size * self.out((weights @ values).transpose(1, 2).flatten(2))
        return (given + update).to(x.dtype), weights.mean(1)


def masked_softmax(scores: Tensor, visible: Tensor | None) -> Tensor:
    """All zeros where nothing is visible."""
    return scores.softmax(-1) if visible is None else scores.where(visible, -1e4).softmax(-1) * visible


@contextlib.contextmanager
def hooked(hooks: Iterable[tuple[nn.Module, Callable[[Tensor], Any]]]) -> Iterator[None]:
    """Each function sees its module's output, and replaces it unless it returns None."""
    with contextlib.ExitStack() as stack:
        for module, hook in hooks:
            stack.enter_context(module.register_forward_hook(lambda _, __, output, hook=hook: hook(output)))
        yield
