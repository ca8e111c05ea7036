"""BART's output layer: over the whole vocabulary, or over the common tokens and each product's own words."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from revsum.models.interfaces import NO_TOKEN, Arithmetic, Beams, Shortlist, padded_rows, padded_vocabulary

_FREQUENT = 4096  # BART numbers its tokens from the most frequent, after the special ones


class Head:
    def __init__(self, embeddings: Tensor, bias: Tensor, usual: Sequence[int], ops: Arithmetic) -> None:
        """The embeddings are padded, and the bias is not. With no `usual` tokens there is no shortlist."""
        self._ops, self._embeddings = ops, embeddings
        self._bias = pad(bias, (0, len(embeddings) - len(bias)), value=-torch.inf).to(ops.device)
        self._common = {token for token in (*range(_FREQUENT), *usual) if usual and 0 <= token < len(bias)}
        self._common_tokens = self._in_blocks([self._common])[0]

    def __call__(self, x: Tensor, beams: Beams) -> Tensor:
        if not (listed := beams.shortlist):
            return self._ops.project(self._whole_layer, x)
        of_all = self._ops.project(listed.layer, x).unflatten(0, (len(beams.live), -1))
        own = of_all.take_along_dim(listed.outputs[beams.live][:, None], dim=2).flatten(0, 1)
        return torch.cat([self._ops.project(self._common_layer, x), own], dim=1)

    def shortlist(self, words: Sequence[Sequence[int]]) -> Shortlist | None:
        """A product's columns are in an order of its own, so that its scores do not follow the batch."""
        if not self._common:
            return None
        rare = [set(tokens) - self._common for tokens in words]
        own, (of_all,) = self._in_blocks(rare), self._in_blocks([set().union(*rare)])
        tokens = torch.cat([self._common_tokens.expand(len(own), -1), own], dim=1)
        places = torch.arange(tokens.shape[1], dtype=torch.int32, device=tokens.device)
        columns = places.new_full((len(own), len(self._bias)), len(places) - 1)
        columns.scatter_(1, tokens, places.expand_as(tokens))[:, NO_TOKEN] = len(places) - 1
        return Shortlist(tokens, columns, self._layer(of_all), torch.searchsorted(of_all, own))

    def _in_blocks(self, rows: Sequence[set[int]]) -> Tensor:
        """Sorted, and filled up with the spare token."""
        tokens = padded_rows([sorted(row) for row in rows]).to(self._ops.device)
        return pad(tokens, (0, padded_vocabulary(tokens.shape[1]) - tokens.shape[1]), value=NO_TOKEN) % len(self._bias)

    @functools.cached_property
    def _whole_layer(self) -> Any:
        return self._layer(slice(None))

    @functools.cached_property
    def _common_layer(self) -> Any:
        return self._layer(self._common_tokens)

    def _layer(self, tokens: slice | Tensor) -> Any:
        return self._ops.linear(self._embeddings[tokens], self._bias[tokens])
