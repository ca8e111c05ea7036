"""The head that predicts a sentence's word-projected AMR graph from the states of BART's encoder."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm

from revsum.models.shape import Shape
from revsum.opinions.graphs import RELATIONS
from revsum.opinions.input_format import InputFormat, Segment

_WIDTH, _REACH = 192, 12  # stored adapters have these


def word_segment(words: Sequence[str], layout: InputFormat) -> tuple[Segment, list[int]]:
    """The tokens of as many words as the model reads, and the place of each word's first."""
    (bos, eos), *_ = layout.source([""])
    spelt = [layout.spelt(word) for word in words]
    ends = [end for end in itertools.accumulate(map(len, spelt), initial=1) if end < layout.review_tokens]
    return [bos, *itertools.chain(*spelt[: len(ends) - 1]), eos], ends[:-1]


class Edges(nn.Module):
    """Scores each pair of words by itself, as Dozat and Manning (2018) do."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.roles = nn.Linear(shape.width, 4 * _WIDTH)
        self.distance = nn.Embedding(2 * _REACH + 1, _WIDTH)
        self.out = nn.Linear(_WIDTH, 1 + len(RELATIONS))
        nn.init.constant_(self.out.bias[0], -2.0)  # few pairs have an edge

    def forward(self, words: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of an edge [sources, targets], and of its relation [sources, targets, relations]."""
        source, target, left, right = self.roles(layer_norm(words, words.shape[-1:])).chunk(4, dim=-1)
        places = torch.arange(len(words), device=words.device)
        distance = self.distance((places - places[:, None]).clamp(-_REACH, _REACH) + _REACH)
        logits = self.out(gelu(source[:, None] + target + distance))
        return logits[..., 0] + left @ right.T * _WIDTH**-0.5, logits[..., 1:]
