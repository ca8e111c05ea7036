"""Which of a product's reviews the model reads. `spark/reviews.py` is the same rule for Spark; a test ties the two.

Reviews are ranked by a hash of their text within each star rating, and each rating gets its share of the places.
So the choice does not depend on order, and seldom changes when one review joins many. Under a query the
aspects go first: they take turns to pick a review that mentions them.
"""

import hashlib
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from revsum.config import Selection
from revsum.errors import InputError
from revsum.opinions.aspects import mentions
from revsum.opinions.cleaning import EMPTY_CELLS, MAX_CHARACTERS, MAX_ORIGINAL_CHARACTERS, plain
from revsum.opinions.language import is_english

OK, TOO_FEW_REVIEWS, NOT_ENGLISH, FAILED = "ok", "too_few_reviews", "not_english", "failed"
LIKED_FROM, DISLIKED_BELOW = 4.0, 3.25

Review = str | Mapping[str, Any]


@dataclass(frozen=True)
class Reading:
    """All that a summary depends on."""

    texts: list[str]
    leaning: int = 0
    """1 if the ratings of these reviews are good, -1 if they are poor, 0 if they are mixed or missing."""
    query: Sequence[str] = ()
    originals: Sequence[str] = ()
    """The texts as their reviewers left them, to quote from."""
    ids: Sequence[str] = field(default=(), compare=False)


@dataclass(frozen=True)
class _Review:
    review_id: str
    text: str
    rating: float
    date: Any
    original: str
    place: int

    @property
    def stars(self) -> int:
        return max(1, math.floor(self.rating + 0.5)) if self.rating else 0

    def order(self) -> tuple[str, str, float, str]:
        return self.review_id, self.text, self.rating, "" if self.original == self.text else self.original


def select(reviews: Iterable[Review], settings: Selection) -> tuple[str, Reading]:
    """The product's status, and what to read: nothing, unless the status is `ok`."""
    distinct: dict[str, _Review] = {}
    for review in sorted(_latest_versions(itertools.starmap(_parse, enumerate(reviews))), key=_Review.order):
        if review.text:
            distinct.setdefault(hashlib.md5(review.text.lower().encode()).hexdigest(), review)
    texts = {key: review.text[:MAX_CHARACTERS] for key, review in sorted(distinct.items())}
    texts, strata = {key: text for key, text in texts.items() if is_english(text.lower())}, defaultdict(list)
    for key in texts:
        strata[distinct[key].stars].append(key)
    turns = _turns(texts, settings.named_aspects)
    places = sorted(
        (turns[key], (rank + 0.5) / len(keys), key) for keys in strata.values() for rank, key in enumerate(keys)
    )
    if len(places) < settings.min_reviews:
        return TOO_FEW_REVIEWS if len(distinct) < settings.min_reviews else NOT_ENGLISH, Reading([])
    chosen = sorted(key for *_, key in places[: settings.max_reviews])
    read = [distinct[key] for key in chosen]
    originals, ids = [one.original for one in read], [one.review_id or str(one.place) for one in read]
    return OK, Reading([texts[key] for key in chosen], _leaning(read), settings.query, originals, ids)


def text_of(review: Review | None) -> str:
    text = review.get("text", review) if isinstance(review, Mapping) else review
    if not isinstance(text, str) and _cell(text):
        raise InputError(f"A review is a string or a mapping with `text`, not {str(review)[:80]}.")
    # Half of a surrogate pair becomes "?", as it does in Spark.
    return text.encode(errors="replace").decode() if isinstance(text, str) else ""


def _turns(texts: Mapping[str, str], aspects: Sequence[str]) -> dict[str, float]:
    turns = dict.fromkeys(texts, math.inf)
    for aspect in aspects:
        for turn, key in enumerate(key for key, text in texts.items() if mentions(text, aspect)):
            turns[key] = min(turns[key], turn)
    return turns


def _leaning(reviews: list[_Review]) -> int:
    stars = [review.stars for review in reviews if review.stars]
    mean = sum(stars) / len(stars) if stars else math.nan
    return (mean >= LIKED_FROM) - (mean < DISLIKED_BELOW)


def _latest_versions(reviews: Iterable[_Review]) -> list[_Review]:
    by_id = defaultdict(list)
    for review in reviews:
        by_id[review.review_id].append(review)
    unnamed = by_id.pop("", [])
    return unnamed + [min(same, key=_latest_first) if same[1:] else same[0] for same in by_id.values()]


def _latest_first(review: _Review) -> tuple[float, tuple[str, str, float, str]]:
    import pandas as pd

    date = pd.to_datetime(review.date, utc=True, errors="coerce")
    return math.inf if pd.isna(date) else -date.value, review.order()


def _parse(place: int, review: Review | None) -> _Review:
    fields = review if isinstance(review, Mapping) else {}
    text, rating = text_of(review), _cell(fields.get("rating"))
    try:
        number = float(rating or 0)
    except ValueError:
        number = math.nan
    if not 0 <= number <= 5:
        raise InputError(f"A rating is a number from 1 to 5, not '{rating}'.")
    original = text[:MAX_ORIGINAL_CHARACTERS]
    return _Review(_cell(fields.get("review_id")), plain(text), number, fields.get("date"), original, place)


def _cell(value: object) -> str:
    text = str(value).strip()
    return "" if text.lower() in EMPTY_CELLS else text
