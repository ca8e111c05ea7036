"""Text to token ids and back, the same for training and for inference."""

from collections.abc import Sequence
from pathlib import Path

from tokenizers import Tokenizer

from revsum.opinions.cleaning import clean

Segment = list[int]


class InputFormat:
    """Each review is a segment, `<s> text </s>`, that the encoder reads by itself."""

    def __init__(self, tokenizer_file: Path, review_tokens: int) -> None:
        self.tokenizer = Tokenizer.from_file(str(tokenizer_file))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True  # "</s>" in a review is text
        self.review_tokens = review_tokens

    def source(self, reviews: Sequence[str]) -> list[Segment]:
        return [self._encode(clean(review), self.review_tokens) for review in reviews]

    def query(self, aspects: Sequence[str]) -> list[Segment]:
        """A query is one more segment."""
        return [self._encode("Aspects: " + " | ".join(aspects), 128)] if aspects else []

    def target(self, summary: str) -> Segment:
        return self._encode(clean(summary), 256)

    def first_tokens(self, words: Sequence[str]) -> list[int]:
        """The token that each word starts with, in the middle of a sentence."""
        return [self._encode(f" {word}", 3)[1] for word in words]

    def text(self, tokens: Sequence[int]) -> str:
        return str(self.tokenizer.decode(list(tokens), skip_special_tokens=True)).strip()

    def pieces(self) -> list[str]:
        """The text of each token, by id."""
        return list(self.tokenizer.decode_batch([[token] for token in range(self.tokenizer.get_vocab_size())]))

    def _encode(self, text: str, limit: int) -> Segment:
        *tokens, end = self.tokenizer.encode(text).ids
        return [*tokens[: limit - 1], end]
