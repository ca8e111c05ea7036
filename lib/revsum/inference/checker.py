"""The checker on a device, and its two simpler answers: what a text says of an aspect, and what it reports."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import torch
from safetensors import SafetensorError
from torch import Tensor

from revsum.config import Config
from revsum.engine.runner import arithmetic
from revsum.errors import ModelError
from revsum.inference.evidence import Evidence
from revsum.models import checker, store
from revsum.models.encoder_decoder import Encoder, runs
from revsum.models.interfaces import exact_dtype
from revsum.models.shape import Shape
from revsum.opinions.cleaning import clean
from revsum.opinions.hazards import KINDS, is_suspect
from revsum.opinions.input_format import Segment
from revsum.opinions.passages import passages
from revsum.opinions.polarity import POLARITIES, located

_ALERT_FROM = 0.5
_TEXTS_AT_ONCE = 256


class Alert(NamedTuple):
    kind: str
    review: int
    """Its place among the reviews given."""
    quote: str


class Checker:
    def __init__(self, config: Config) -> None:
        info, vocabulary, content = store.read_checker(config.checks.model)
        try:
            shape, weights = Shape(**json.loads(info)["shape"]), checker.unpacked(content)
        except (KeyError, TypeError, SafetensorError):
            raise ModelError(f"The checker {config.checks.model} is damaged.") from None
        ops, _ = arithmetic(shape, config.engine)
        self._tokenizer = checker.open_tokenizer(vocabulary)
        embeddings = weights[checker.EMBEDDINGS].to(ops.device, ops.dtype)
        self._encoders = {name: Encoder(shape, weights, name, embeddings, ops) for name in checker.ENCODERS}
        self._dtype = exact_dtype(ops)
        self.heads = checker.Heads(shape.width).requires_grad_(False).to(ops.device, self._dtype)
        self.heads.load_state_dict({name: weights[f"heads.{name}"] for name in self.heads.state_dict()})

    def encode(self, texts: Iterable[str], name: str = checker.OPINIONS) -> dict[str, checker.Encoded]:
        encoder = self._encoders[name]

        def states(segments: list[Segment]) -> Tensor:
            parts = runs([len(segment) for segment in segments], encoder.ops.encoder_tokens)
            return torch.cat([encoder(segments[part]) for part in parts]).to(self._dtype)

        return checker.encode(texts, self._tokenizer, states)

    def evidence(self, reviews: Sequence[Sequence[str]], sentences: Sequence[str]) -> Evidence:
        return Evidence(self.heads, self.encode, reviews, sentences)

    def polarities(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[str, float]]:
        """For each text and aspect, the likeliest polarity and its probability."""
        found = []
        for batch in _batches(len(pairs)):
            aspects = [located(clean(text), aspect) for text, aspect in pairs[batch]]
            read = self.encode(text for text, _ in aspects)
            found += likeliest(self.heads.polarities([(read[text], span) for text, span in aspects]).softmax(-1))
        return found

    def alerts(self, reviews: Sequence[str]) -> list[Alert]:
        """One for each kind that a review reports, with the passage that says so most surely."""
        quotes = [(index, quote) for index, review in enumerate(reviews) for quote in passages(review)]
        suspects = [(index, quote, text) for index, quote in quotes if is_suspect(text := clean(quote))]
        confirmed = []
        for batch in _batches(len(suspects)):
            read = self.encode((text for *_, text in suspects[batch]), checker.ALERTS)
            shares = self.heads.hazards([read[text] for *_, text in suspects[batch]]).softmax(-1)[:, 1:]
            sure, kinds = shares.sum(-1).tolist(), shares.argmax(-1).tolist()
            for (index, quote, _), share, kind in zip(suspects[batch], sure, kinds, strict=True):
                if share >= _ALERT_FROM:
                    confirmed.append((round(share, 6), Alert(KINDS[kind], index, quote)))
        surest = {alert[:2]: alert for _, alert in sorted(confirmed)}
        return sorted(surest.values(), key=lambda alert: (KINDS.index(alert.kind), alert.review))


def likeliest(probabilities: Tensor) -> list[tuple[str, float]]:
    shares, picks = (part.tolist() for part in probabilities.max(-1))
    return [(POLARITIES[pick], round(share, 6)) for pick, share in zip(picks, shares, strict=True)]


def _batches(count: int) -> Iterator[slice]:
    return (slice(start, start + _TEXTS_AT_ONCE) for start in range(0, count, _TEXTS_AT_ONCE))
