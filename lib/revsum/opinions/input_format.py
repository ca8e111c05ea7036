"""Text to token ids and back, the same for training and for inference."""

import functools
import itertools
from collections.abc import Sequence
from pathlib import Path

from tokenizers import Tokenizer

from revsum.errors import ModelError
from revsum.opinions.cleaning import clean
from revsum.opinions.words import Span

Segment = list[int]
QUERY_TOKENS, _TARGET_TOKENS = 128, 256
_COLON = ":"


def colon_token(tokenizer: Tokenizer) -> int:
    if (token := tokenizer.token_to_id(_COLON)) is None:
        raise ModelError("The base's tokenizer has no token for a colon.")
    return token


class InputFormat:
    """Each review is a segment, `<s> text </s>`, that the encoder reads by itself."""

    def __init__(self, tokenizer_file: Path, review_tokens: int) -> None:
        self.tokenizer = Tokenizer.from_file(str(tokenizer_file))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True  # "</s>" in a review is text
        self.review_tokens = review_tokens
        self.spelt = functools.lru_cache(maxsize=1 << 16)(self._spelt)

    def source(self, reviews: Sequence[str]) -> list[Segment]:
        return [self._encode(clean(review), self.review_tokens) for review in reviews]

    def query(self, aspects: Sequence[str]) -> list[Segment]:
        """A query is one more segment."""
        return [self._encode("Aspects: " + " | ".join(aspects), QUERY_TOKENS)] if aspects else []

    def asking(self, source: Sequence[Segment], aspects: Sequence[str]) -> list[Segment]:
        """All that the model reads."""
        return [*source, *self.query(aspects)]

    def fitting(self, reviews: Sequence[str], beside: int) -> int:
        """How many of the first reviews the model has room for, beside so many tokens of a query and a summary."""
        return len(reviews)

    def target(self, summary: str) -> Segment:
        return self._encode(clean(summary), _TARGET_TOKENS)

    def first_tokens(self, words: Sequence[str]) -> list[int]:
        return [self.spelt(word)[0] for word in words]

    def offsets(self, text: str) -> list[Span]:
        """Of the tokens in the segment of a clean text."""
        *tokens, end = self.tokenizer.encode(text).offsets
        return [*tokens[: self.review_tokens - 1], end]

    def text(self, tokens: Sequence[int]) -> str:
        return str(self.tokenizer.decode(list(tokens), skip_special_tokens=True)).strip()

    def pieces(self) -> list[str]:
        """The text of each token, by id. Some tokenizers would drop its leading space if it stood first."""
        colon = colon_token(self.tokenizer)
        pairs = self.tokenizer.decode_batch([[colon, token] for token in range(self.tokenizer.get_vocab_size())])
        return [pair.removeprefix(_COLON) for pair in pairs]

    def _spelt(self, text: str) -> Segment:
        """Its tokens in the middle of a sentence."""
        return list(self.tokenizer.encode(f"{_COLON} {text}", add_special_tokens=False).ids[1:])

    def _encode(self, text: str, limit: int) -> Segment:
        *tokens, end = self.tokenizer.encode(text).ids
        return [*tokens[: limit - 1], end]


class PromptFormat(InputFormat):
    """For a causal model: a line for each review and for the query, "Summary of the reviews:", and the summary."""

    def __init__(self, tokenizer_file: Path, review_tokens: int, positions: int, eos: int) -> None:
        super().__init__(tokenizer_file, review_tokens)
        self._positions, self._eos = positions, eos
        self._line_break = self.tokenizer.encode("\n", add_special_tokens=False).ids[-1:]
        self._delimiter = self._spelt("Summary of the reviews")  # its colon is the token that a search starts from
        self._opening = self.tokenizer.encode(_COLON).ids[:-1]  # a start token, if the model has one

    def asking(self, source: Sequence[Segment], aspects: Sequence[str]) -> list[Segment]:
        """The reviews, and then the question."""
        return [[*self._opening, *itertools.chain(*source)], [*itertools.chain(*self.query(aspects)), *self._delimiter]]

    def fitting(self, reviews: Sequence[str], beside: int) -> int:
        room = self._positions - len(self._opening) - len(self._delimiter) - beside
        return sum(total <= room for total in itertools.accumulate(map(len, self.source(reviews))))

    def target(self, summary: str) -> Segment:
        return [*self._spelt(clean(summary))[: _TARGET_TOKENS - 1], self._eos]

    def _encode(self, text: str, limit: int) -> Segment:
        return [*self._spelt(text)[: limit - 1], *self._line_break]
