"""Tran's (2023) two regularisers of the attention over a graph. docs/sentiment.md has the formulas."""

import torch
from torch import Tensor

from revsum.models.cross_attention import masked_softmax

_TINY = 1e-9


def word_attention(q: Tensor, k: Tensor, heads: int, visible: Tensor) -> Tensor:
    """The heads' mean weights [rows, tokens], which the fused kernel does not give."""
    queries, keys = (x.detach().unflatten(-1, (heads, -1)).transpose(0, 1) for x in (q, k))
    return masked_softmax(queries @ keys.mT * keys.shape[-1] ** -0.5, visible).mean(0)


def identical(on_nodes: Tensor, on_tokens: Tensor, aligned: Tensor) -> Tensor:
    """From weights [layers, rows, nodes] and [layers, rows, tokens], and aligned [rows, nodes, tokens]."""
    is_aligned = aligned.any(-1)
    theirs = torch.einsum("lrt,rnt->lrn", on_tokens, aligned.to(on_tokens.dtype))
    return (_shares(on_nodes * is_aligned) - _shares(theirs)).square().sum(-1).mean(0)


def entropy(on_nodes: Tensor) -> Tensor:
    return -(on_nodes * (on_nodes + _TINY).log()).sum(-1).mean(0)


def _shares(weights: Tensor) -> Tensor:
    return weights / weights.sum(-1, keepdim=True).clamp(min=_TINY)
