"""From the reviews to read to drafts of a summary, with a neural model."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace

from revsum.config import Config
from revsum.engine.guide import ProseGuide
from revsum.engine.runner import Runner
from revsum.engine.search import Request
from revsum.errors import ConfigError
from revsum.models import store
from revsum.models.interfaces import Source
from revsum.models.weights import open_model
from revsum.opinions.aspects import mentions_any, mentions_first
from revsum.opinions.cleaning import clean
from revsum.opinions.input_format import QUERY_TOKENS
from revsum.opinions.selection import Reading
from revsum.opinions.words import singular

_SOURCE_TOKENS_PER_TOKEN = 4  # a summary that must outrun short reviews makes things up
_TOKENS_PER_ASPECT = 16
_WORD = re.compile(r"\w+")


class Writer:
    def __init__(self, adapter: store.Adapter, config: Config) -> None:
        shape, weights, self.layout = open_model(adapter, config.model.base)
        self.decoding = adapter.info.decoding(config.decoding)
        self._has_shortlist = self.decoding.shortlist and bool(adapter.info.vocabulary)
        longest = " ".join(["review"] * self.layout.review_tokens)
        if not self.layout.fitting([longest], self.decoding.max_tokens + QUERY_TOKENS * bool(adapter.info.lexicon)):
            raise ConfigError(
                f"The context of {adapter.info.base} has no room for a review; lower decoding.max_tokens."
            )
        self.runner = Runner(shape, weights, config.engine)
        pieces = self.layout.pieces()
        self.guide = ProseGuide(pieces, shape.vocabulary, shape.eos, self.runner.device)
        self.dictionary = {singular(piece.strip().lower()) for piece in pieces if piece.startswith(" ")}

    def fit(self, reading: Reading, written: int = 0) -> Reading:
        """Less the reviews that the model has no room for. Those about the query are the last to go."""
        texts = reading.texts
        order = sorted(range(len(texts)), key=lambda at: not mentions_any(texts[at], reading.query))
        beside = (written or self.decoding.max_tokens) + QUERY_TOKENS * bool(reading.query)
        kept = sorted(order[: self.layout.fitting([texts[at] for at in order], beside)])
        parts = {"texts": texts, "originals": reading.originals, "ids": reading.ids}
        return replace(reading, **{name: [part[at] for at in kept] for name, part in parts.items() if part})  # type: ignore[arg-type]

    def __call__(self, readings: Sequence[Reading]) -> list[list[str]]:
        """The drafts for each, best first. There are none where the model's output was not finite."""
        guide = self.guide if self.decoding.prose_rules else None
        found = self.runner.generate([self._request(reading) for reading in readings], self.decoding, guide)
        return [[self.layout.text(hypothesis.tokens) for hypothesis in hypotheses] for hypotheses in found]

    def loss(self, reading: Reading, summaries: Sequence[str]) -> tuple[float, int]:
        """The negative log-likelihood of the summaries, and their tokens."""
        targets = [self.layout.target(summary) for summary in summaries]
        request = self._request(self.fit(reading, max(map(len, targets))))
        return self.runner.loss(request.source, targets), sum(map(len, targets))

    def _request(self, reading: Reading) -> Request:
        query, source = reading.query, self.layout.source(reading.texts)
        shortest = min(self.decoding.min_tokens, sum(map(len, source)) // _SOURCE_TOKENS_PER_TOKEN)
        if query:
            shortest = min(shortest, _TOKENS_PER_ASPECT * (len(query) + 1))
            for index, text in enumerate(reading.texts):
                if len(source[index]) == self.layout.review_tokens:
                    (source[index],) = self.layout.source([mentions_first(clean(text), query)])
        wanted = self.layout.first_tokens([word for aspect in query for word in aspect.split()])
        source = self.layout.asking(source, query)
        return Request(source, shortest, wanted, self._words(source, reading) if self._has_shortlist else None)

    def _words(self, source: Source, reading: Reading) -> list[int]:
        """The tokens read, and those of each word of the reviews as it would stand in a sentence."""
        own = {word for text in [*reading.query, *map(clean, reading.texts)] for word in _WORD.findall(text)}
        spelt = [self.layout.spelt(form) for form in own | {word.lower() for word in own}]
        tokens = [*itertools.chain(*source, *spelt)]
        return [*tokens, *self.guide.kin(tokens)]
