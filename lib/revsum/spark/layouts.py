"""Which column of a file holds which field, by the names that the well-known layouts use."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from revsum.config import Columns
from revsum.errors import InputError

_REVIEWS = {
    "product_id": ["product_id", "parent_asin", "asin", "business_id"],
    "text": ["text", "reviewText", "review_body"],
    "review_id": ["review_id"],
    "rating": ["rating", "overall", "star_rating", "stars"],
    "title": ["title", "summary", "review_headline"],
    "date": ["date", "timestamp", "unixReviewTime", "review_date", "reviewTime"],
    "product_name": ["product_name", "product_title"],
}
_FINE_FOOD = {"review_id": "Id", "rating": "Score", "date": "Time"}  # in another file these may mean anything
_PRODUCTS = {"product_id": _REVIEWS["product_id"], "product_name": [*_REVIEWS["product_name"], "title", "name"]}


@dataclass(frozen=True)
class Layout:
    aliases: Mapping[str, Sequence[str]]
    required: Sequence[str]
    given: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def reviews(cls, columns: Columns) -> "Layout":
        return cls(_REVIEWS, ["product_id", "text"], columns.model_dump(exclude_none=True))

    @classmethod
    def products(cls) -> "Layout":
        return cls(_PRODUCTS, list(_PRODUCTS))

    def fits(self, names: Sequence[str]) -> bool:
        return set(self.required) <= set(self._find(names))

    def columns(self, names: Sequence[str], origin: object) -> dict[str, int]:
        """The index in `names` of each field that is there."""
        found = self._find(names)
        listed = ", ".join(name[:40] for name in names[:40] if name)
        for name, column in self.given.items():
            if name not in found and column != "none":
                raise InputError(f"{origin} has no column '{column}' (input.columns.{name}); it has: {listed}.")
        if missing := [name for name in self.required if name not in found]:
            advice = "add " + " ".join(f"--set input.columns.{name}=NAME" for name in missing)
            advice = advice if self.aliases is _REVIEWS else "it needs product_id and product_name"
            raise InputError(f"{origin} has no column known as {' or '.join(missing)} among: {listed}; {advice}.")
        for index in found.values():
            if names.count(names[index]) > 1:
                raise InputError(f"{origin} has two columns called '{names[index]}'.")
        return found

    def _find(self, names: Sequence[str]) -> dict[str, int]:
        aliases = dict(self.aliases)
        if {"productid", "score", "time"} <= {name.strip().lower() for name in names}:
            aliases |= {name: [*aliases[name], column] for name, column in _FINE_FOOD.items() if name in aliases}
        keys = [_key(name) for name in names]
        found: dict[str, int] = {}
        for name in sorted(aliases, key=lambda name: name not in self.given):
            for alias in [self.given[name]] if name in self.given else aliases[name]:
                matches = (
                    [names.index(alias)] if alias in names else [i for i, k in enumerate(keys) if k == _key(alias)]
                )
                if matches and (name in self.given or matches[0] not in found.values()):
                    found.setdefault(name, matches[0])
        return found


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
