"""From the reviews to read to drafts of a summary, with a neural model."""

from collections.abc import Sequence

from revsum.config import Config
from revsum.engine.guide import ProseGuide
from revsum.engine.runner import Runner
from revsum.engine.search import Request
from revsum.models import store
from revsum.models.weights import Weights, read_shape
from revsum.opinions.aspects import mentions_first
from revsum.opinions.cleaning import clean
from revsum.opinions.input_format import InputFormat
from revsum.opinions.selection import Reading
from revsum.opinions.words import singular

_SOURCE_TOKENS_PER_TOKEN = 4  # a summary that must outrun short reviews makes things up
_TOKENS_PER_ASPECT = 16


class Writer:
    def __init__(self, base: store.BaseFiles, adapter: store.Adapter, config: Config) -> None:
        shape = read_shape(base)
        self.decoding = config.decoding
        self.runner = Runner(shape, Weights(base, adapter), config.engine)
        self.layout = InputFormat(base[store.TOKENIZER], min(adapter.info.review_tokens, shape.positions))
        pieces = self.layout.pieces()
        self.guide = ProseGuide(pieces, shape.vocabulary, shape.eos, self.runner.device)
        self.dictionary = {singular(piece.strip().lower()) for piece in pieces if piece.startswith(" ")}

    def __call__(self, readings: Sequence[Reading]) -> list[list[str]]:
        """The drafts for each, best first. There are none where the model's output was not finite."""
        guide = self.guide if self.decoding.prose_rules else None
        found = self.runner.generate([self._request(reading) for reading in readings], self.decoding, guide)
        return [[self.layout.text(hypothesis.tokens) for hypothesis in hypotheses] for hypotheses in found]

    def loss(self, reading: Reading, summaries: Sequence[str]) -> tuple[float, int]:
        """The negative log-likelihood of the summaries, and their tokens."""
        targets = [self.layout.target(summary) for summary in summaries]
        return self.runner.loss(self._request(reading).source, targets), sum(map(len, targets))

    def _request(self, reading: Reading) -> Request:
        query, source = reading.query, self.layout.source(reading.texts)
        shortest = min(self.decoding.min_tokens, sum(map(len, source)) // _SOURCE_TOKENS_PER_TOKEN)
        if not query:
            return Request(source, shortest)
        for index, text in enumerate(reading.texts):
            if len(source[index]) == self.layout.review_tokens:
                (source[index],) = self.layout.source([mentions_first(clean(text), query)])
        wanted = self.layout.first_tokens([word for aspect in query for word in aspect.split()])
        return Request(source + self.layout.query(query), min(shortest, _TOKENS_PER_ASPECT * (len(query) + 1)), wanted)
