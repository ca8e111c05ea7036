"""Tokenised products, and the loss on a few of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from revsum.evaluation.gold import Example
from revsum.opinions.input_format import InputFormat, Segment

_SEGMENTS_PER_PASS = 8


@dataclass(frozen=True)
class Product:
    source: list[Segment]
    targets: list[Segment]

    @classmethod
    def of(cls, example: Example, layout: InputFormat) -> "Product":
        texts = [review["text"] for review in example.reviews]
        return cls(layout.source(texts), [layout.target(text) for text in example.references])


def summed_loss(model: Any, products: Sequence[Product]) -> tuple[Tensor, int]:
    """The negative log-likelihood of all targets, and their tokens. A product's targets share one encoder pass."""
    states = iter(_encode(model, [segment for product in products for segment in product.source]))
    memories = [torch.cat([next(states) for _ in product.source]) for product in products]
    memory, memory_mask = _pad([memory for memory, p in zip(memories, products, strict=True) for _ in p.targets], 0)
    targets = [[model.config.decoder_start_token_id, *target] for product in products for target in product.targets]
    tokens, mask = _pad_tokens(model, targets)
    hidden = model.get_decoder()(
        input_ids=tokens[:, :-1], encoder_hidden_states=memory, encoder_attention_mask=memory_mask, use_cache=False
    ).last_hidden_state
    real = mask[:, 1:]
    logits = model.lm_head(hidden[real]).float() + model.final_logits_bias
    return cross_entropy(logits, tokens[:, 1:][real], reduction="sum"), len(logits)


def _encode(model: Any, segments: list[Segment]) -> list[Tensor]:
    """Segments of like length go together, so that little is spent on padding."""
    by_length = sorted(range(len(segments)), key=lambda index: len(segments[index]))
    states = {}
    for start in range(0, len(segments), _SEGMENTS_PER_PASS):
        group = by_length[start : start + _SEGMENTS_PER_PASS]
        tokens, mask = _pad_tokens(model, [segments[index] for index in group])
        hidden = model.get_encoder()(input_ids=tokens, attention_mask=mask).last_hidden_state
        states.update({index: row[: len(segments[index])] for index, row in zip(group, hidden, strict=True)})
    return [states[index] for index in range(len(segments))]


def _pad_tokens(model: Any, rows: list[Segment]) -> tuple[Tensor, Tensor]:
    return _pad([torch.tensor(row, device=model.device) for row in rows], model.config.pad_token_id)


def _pad(rows: list[Tensor], value: int) -> tuple[Tensor, Tensor]:
    mask = pad_sequence([row.new_ones(len(row), dtype=torch.bool) for row in rows], batch_first=True)
    return pad_sequence(rows, batch_first=True, padding_value=value), mask
