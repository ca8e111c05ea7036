"""What a model asks of the arithmetic under it, and what it offers to the search above it.

Activations are [rows, width] with no padding: a row is a source token in the encoder and a beam in the decoder.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from revsum.opinions.input_format import Segment

Source = Sequence[Segment]
Aside = Callable[[int, Tensor], Tensor]
"""Takes a decoder layer's place and its rows after the cross-attention, and gives the rows to go on with."""
VOCABULARY_BLOCK = 128
NO_TOKEN = -1
"""As an index, it is the spare end of the padded vocabulary."""


def padded_vocabulary(tokens: int) -> int:
    """The width of the logits: whole blocks, with at least one column to spare."""
    return (tokens // VOCABULARY_BLOCK + 1) * VOCABULARY_BLOCK


def padded_rows(rows: Sequence[Sequence[int]]) -> Tensor:
    return pad_sequence([torch.tensor(row, dtype=torch.long) for row in rows], True, NO_TOKEN)


class Shortlist(NamedTuple):
    """The tokens that each product of a batch may write."""

    tokens: Tensor  # [products, columns of the logits]
    columns: Tensor  # [products, padded vocabulary]; the last column for a token that is not listed
    layer: Any  # gives the logits of the rare tokens of all the products
    outputs: Tensor  # [products, rare columns], among that layer's


@dataclass
class Beams:
    """Where the beams of a batch stand. The caches never move: a beam finds its past through `ancestry`."""

    live: Tensor  # [live products], each one's place in the caches
    ancestry: Tensor  # [live products, beams, max tokens], the beam that wrote each position
    position: Tensor  # [1]
    memory: list[Any]  # the source's keys and values: one copy for all beams
    history: list[Any]  # the keys and values of the tokens written so far
    shortlist: Shortlist | None = None
    aside: Aside | None = None

    @classmethod
    def first(
        cls, products: int, beams: int, max_tokens: int, device: torch.device, memory: list[Any], history: list[Any]
    ) -> "Beams":
        ancestry = torch.arange(beams, device=device)[None, :, None].repeat(products, 1, max_tokens)
        return cls(torch.arange(products, device=device), ancestry, ancestry.new_zeros(1), memory, history)

    def own_past(self) -> Tensor:
        """[live products, beams, max tokens, beams]: whose token each beam has at each position so far."""
        return (self.ancestry[..., None] == self._range(1)) & (self._range(2) <= self.position)[:, None]

    def follow(self, parents: Tensor) -> None:
        """Moves on one token, in place: each beam takes the past of its parent."""
        inherited = self.ancestry.take_along_dim(parents[:, :, None], dim=1)
        self.ancestry.copy_(inherited.where(self._range(2) <= self.position, self.ancestry))
        self.position.add_(1)

    def keep(self, products: Tensor) -> None:
        self.live, self.ancestry = self.live[products], self.ancestry[products]

    def _range(self, dimension: int) -> Tensor:
        return torch.arange(self.ancestry.shape[dimension], device=self.ancestry.device)


class Arithmetic(Protocol):
    """One device's way to hold weights and caches, and to compute with them."""

    device: torch.device
    dtype: torch.dtype
    encoder_tokens: int
    """How many source tokens to encode at once."""

    def linear(self, weight: Tensor, bias: Tensor) -> Any: ...

    def project(self, layer: Any, x: Tensor) -> Tensor: ...

    def feed_forward(self, up: Any, down: Any, x: Tensor) -> Tensor: ...

    def attend_segments(self, qkv: Tensor, lengths: Sequence[int]) -> Tensor: ...

    def new_memory(self, lengths: Sequence[int]) -> Any: ...

    def remember(self, memory: Any, first: int, lengths: Sequence[int], kv: Tensor) -> None:
        """Stores the keys and values of the products from `first` on."""

    def attend_memory(self, q: Tensor, memory: Any, beams: Beams) -> Tensor: ...

    def new_history(self, products: int, beams: int, tokens: int) -> Any: ...

    def attend_history(self, qkv: Tensor, history: Any, beams: Beams) -> Tensor: ...


def project_rows(ops: Arithmetic, layer: Any, x: Tensor) -> Tensor:
    """`project` for transformers' layers, whose activations have dimensions in front."""
    return ops.project(layer, x.flatten(0, -2).contiguous()).view(*x.shape[:-1], -1)


def exact_dtype(ops: Arithmetic) -> torch.dtype:
    """For small layers. In fp64 the order of a sum, which follows the batch, is too slight to turn an answer."""
    return torch.float64 if ops.device.type == "cpu" else torch.float32


class Generator(Protocol):
    start: int
    bos: int | None
    eos: int

    def prefill(self, sources: Sequence[Source], beams: int, max_tokens: int) -> Beams: ...

    def shortlist(self, words: Sequence[Sequence[int]]) -> Shortlist | None:
        """For products that need only the common tokens and their own `words`. None if it has no such list."""

    def step(self, beams: Beams, tokens: Tensor) -> Tensor:
        """Logits [rows, padded vocabulary or the shortlist's columns]. The last is never a token, and always -inf."""
