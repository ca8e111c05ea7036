"""What a model asks of the arithmetic under it, and what it offers to the search above it.

Activations are [rows, width] with no padding: a row is a source token in the encoder and a beam in the decoder.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor

from revsum.opinions.input_format import Segment

Source = Sequence[Segment]
Aside = Callable[[int, Tensor], Tensor]
"""Takes a decoder layer's place and its rows after the cross-attention, and gives the rows to go on with."""
VOCABULARY_BLOCK = 128


def padded_vocabulary(tokens: int) -> int:
    """The width of the logits: whole blocks, with at least one column to spare."""
    return (tokens // VOCABULARY_BLOCK + 1) * VOCABULARY_BLOCK


@dataclass
class Beams:
    """Where the beams of a batch stand. The caches never move: a beam finds its past through `ancestry`."""

    live: Tensor  # [live products], each one's place in the caches
    ancestry: Tensor  # [live products, beams, max tokens], the beam that wrote each position
    memory: list[Any]  # the source's keys and values: one copy for all beams
    history: list[Any]  # the keys and values of the tokens written so far
    position: int = 0
    aside: Aside | None = None

    @classmethod
    def first(
        cls, products: int, beams: int, max_tokens: int, device: torch.device, memory: list[Any], history: list[Any]
    ) -> "Beams":
        ancestry = torch.arange(beams, device=device)[None, :, None].repeat(products, 1, max_tokens)
        return cls(torch.arange(products, device=device), ancestry, memory, history)

    def own_past(self) -> Tensor:
        """[live products, beams, positions so far, beams]: whose token each beam has at each position."""
        beams = torch.arange(self.ancestry.shape[1], device=self.ancestry.device)
        return self.ancestry[:, :, : self.position + 1, None] == beams

    def follow(self, parents: Tensor, keep: Tensor | None) -> None:
        """Moves on one token: each beam takes the past of its parent, and only the products in `keep` go on."""
        self.ancestry = self.ancestry.take_along_dim(parents[:, :, None], dim=1)
        if keep is not None:
            self.live, self.ancestry = self.live[keep], self.ancestry[keep]
        self.position += 1
        self.ancestry[:, :, self.position] = torch.arange(parents.shape[1], device=parents.device)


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

    def step(self, beams: Beams, tokens: Tensor) -> Tensor:
        """Logits [rows, padded vocabulary]. The last is never a token, and always -inf."""
