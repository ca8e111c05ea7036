"""Aspect sentiment by generation: BART scores one filled template for each polarity."""

from collections.abc import Sequence

import torch
from torch import Tensor

from revsum.config import Engine
from revsum.engine.runner import Runner
from revsum.models import store
from revsum.models.weights import Weights, read_shape
from revsum.opinions.input_format import InputFormat
from revsum.opinions.polarity import POLARITIES, template


class Templates:
    def __init__(self, name: str, settings: Engine) -> None:
        adapter = store.read_adapter(name, "sentiment")
        base, _ = store.fetch_base(adapter.info.base, adapter.info.revision)
        self.runner = Runner(read_shape(base), Weights(base, adapter), settings)
        self.layout = InputFormat(base[store.TOKENIZER], adapter.info.review_tokens)

    def probabilities(self, pairs: Sequence[tuple[str, str]]) -> Tensor:
        """[pairs, polarities], from a text and an aspect each."""
        sources = [self.layout.source([text]) for text, _ in pairs]
        prompts = [self.layout.target(template(aspect))[:-1] for _, aspect in pairs]
        return torch.stack(self.runner.next_logits(sources, prompts, self.layout.first_tokens(POLARITIES))).softmax(-1)
