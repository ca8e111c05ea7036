"""A product's `aspects` and `alerts`, from the reviews that Spark picked out among all of its own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from revsum.opinions.aspects import mentions
from revsum.opinions.cleaning import clean
from revsum.opinions.passages import passages
from revsum.opinions.polarity import POLARITIES

if TYPE_CHECKING:
    from revsum.inference.checker import Checker

Record = Mapping[str, Any]
Polarities = Callable[[Sequence[tuple[str, str]]], list[tuple[str, float]]]


def aspects(topics: Sequence[Record], polarities: Polarities) -> list[Record]:
    """A topic has a `name`, its `mentions`, and the `texts` of a sample of them."""
    texts = {text for topic in topics for text in topic["texts"]}
    quotes = {text: [(quote, clean(quote)) for quote in passages(text)] for text in texts}
    asked = [
        (quote, topic["name"])
        for topic in topics
        for text in topic["texts"]
        for quote in [quote for quote, cleaned in quotes[text] if mentions(cleaned, topic["name"])][:1]
    ]
    answers = list(zip(polarities(asked), asked, strict=True))
    found: list[Record] = []
    for topic in topics:
        own = [(polarity, share, quote) for (polarity, share), (quote, name) in answers if name == topic["name"]]
        counts = Counter(polarity for polarity, *_ in own)
        if own:  # there is none where the word stood only in links
            *_, quote = max((counts[polarity], share, quote) for polarity, share, quote in own)
            tally = {polarity: counts[polarity] for polarity in POLARITIES}
            found.append({"name": topic["name"], "mentions": topic["mentions"], **tally, "quote": quote})
    return found


def alerts(suspects: Sequence[Record], checker: Checker) -> list[Record]:
    """A suspect has a `review_id` and a `text`."""
    return [
        {"kind": alert.kind, "review_id": suspects[alert.review]["review_id"], "quote": alert.quote}
        for alert in checker.alerts([suspect["text"] for suspect in suspects])
    ]
