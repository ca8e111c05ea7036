"""What summarising a product gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field

FAULTS = UNSUPPORTED, CONTRADICTORY, AGAINST_RATINGS, ILL_FORMED = (
    "unsupported",
    "contradictory",
    "against_ratings",
    "ill_formed",
)


@dataclass(frozen=True)
class Sentence:
    text: str
    review_ids: tuple[str, ...]
    """The reviews that support it, the surest first. One that came with no id goes by its place, from "0"."""
    quote: str
    """From the first of them."""


@dataclass(frozen=True)
class Summary:
    text: str | None
    status: str
    """`ok`, or why `text` is None: `too_few_reviews`, `not_english` or `failed`."""
    reviews_read: int = 0
    error: str | None = None
    query: tuple[str, ...] = ()
    """The aspects that the model was asked for: those of the query that the reviews mention."""
    sentences: tuple[Sentence, ...] | None = field(default=None, compare=False)
    faults: Mapping[str, int] = field(default_factory=dict, compare=False)
    """The sentences of the model's best draft that could not be published, by the reason."""
    fell_back: bool = False
    """Too little was left of any draft, so the text is made of the reviews' own sentences."""
