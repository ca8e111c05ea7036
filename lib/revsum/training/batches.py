"""A tokenised product, and the loss on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, dropout

from revsum.models.encoder_decoder import POSITION_OFFSET, runs
from revsum.opinions.input_format import InputFormat, Segment
from revsum.training.lessons import Lesson


class Target(NamedTuple):
    tokens: Segment
    reads: list[int]


@dataclass(frozen=True)
class Product:
    """Each segment is encoded once, however many targets read it."""

    segments: list[Segment]
    targets: list[Target]

    @classmethod
    def of(cls, lessons: Sequence[Lesson], layout: InputFormat) -> "Product":
        texts = list(dict.fromkeys(text for lesson in lessons for text in lesson.sources))
        segments, targets = layout.source(texts), []
        for lesson in lessons:
            query = layout.query(lesson.query)
            reads = [*map(texts.index, lesson.sources), *range(len(segments), len(segments) + len(query))]
            targets.append(Target(layout.target(lesson.target), reads))
            segments += query
        return cls(segments, targets)


def summed_loss(model: Any, product: Product) -> tuple[Tensor, int]:
    """The negative log-likelihood of all the product's targets, and their tokens."""
    logits = model.lm_head(decoded(model, product)).float() + model.final_logits_bias
    labels = torch.tensor([token for target in product.targets for token in target.tokens], device=model.device)
    return cross_entropy(logits, labels, reduction="sum"), len(labels)


def decoded(model: Any, product: Product) -> Tensor:
    """The state that predicts each token of the targets, end to end. Nothing is padded."""
    segments, targets, device = product.segments, product.targets, model.device
    memory = encoded(model.get_encoder(), segments)
    reads = torch.tensor([[index in target.reads for index in range(len(segments))] for target in targets])
    shifted = [[model.config.decoder_start_token_id, *target.tokens[:-1]] for target in targets]
    visible = reads[owners(shifted)][:, owners(segments)].to(device)[None, None]
    return _run(model.get_decoder(), shifted, encoder_hidden_states=memory, encoder_attention_mask=visible)[0]


def encoded(encoder: Any, segments: Sequence[Segment]) -> Tensor:
    """[1, tokens, width]. The attention between the segments of a row is wasted, so a narrow model gets short rows."""
    parts = runs([len(segment) for segment in segments], encoder.config.d_model // 2)
    return torch.cat([_run(encoder, segments[part]) for part in parts], dim=1)


def _run(stack: Any, rows: Sequence[Segment], **cross_attention: Tensor) -> Tensor:
    """BART's encoder or decoder on rows laid end to end, each with its own positions and blind to the others."""
    positions = stack.embed_positions.weight
    own = own_rows(rows).to(positions.device)
    mask = (own.tril() if cross_attention else own)[None, None]
    x = stack.embed_tokens(torch.tensor([[token for row in rows for token in row]], device=positions.device))
    x = stack.layernorm_embedding(x + torch.cat([positions[POSITION_OFFSET:][: len(row)] for row in rows]))
    x = dropout(x, stack.dropout, stack.training)
    for layer in stack.layers:
        x = layer(x, mask, **cross_attention)
    return torch.as_tensor(x)


def own_rows(rows: Sequence[Segment]) -> Tensor:
    """[tokens, tokens]: whether two are of one row."""
    return owners(rows)[:, None] == owners(rows)


def owners(rows: Sequence[Segment]) -> Tensor:
    """The row of each token."""
    return torch.repeat_interleave(torch.tensor([len(row) for row in rows]))
