"""Aspects such as "battery life": whether a text mentions one, and which of a lexicon's it mentions."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from revsum.config import AUTO
from revsum.opinions.cleaning import clean
from revsum.opinions.vocabulary import VAGUE
from revsum.opinions.words import sentences, singular

_FREQUENT_ASPECTS, _FREQUENT_FROM = 6, 2
BEFORE_A_THING = {"the", "its", "their", "this", "these", "good", "great", "excellent", "nice", "poor", "bad"}
AFTER_A_THING = {"is", "was", "are", "were"}


@functools.lru_cache(maxsize=4096)
def pattern(aspect: str) -> str:
    """Finds the aspect, singular or plural, in lower-case text. It means the same to Java and to Python."""
    spellings = (re.escape(form).replace("\\ ", "[ -]") for form in _forms(aspect))
    return f"(?<![a-z0-9])(?:{'|'.join(spellings)})(?![a-z0-9])"


def _forms(aspect: str) -> list[str]:
    *first, last = aspect.replace("-", " ").split()
    one = singular(last)
    return [" ".join([*first, form]) for form in sorted({last, one, one + "s", one + "es", re.sub("y$", "ies", one)})]


def names_by_form(lexicon: Sequence[str]) -> dict[str, str]:
    """An aspect goes by the first of its spellings in the lexicon."""
    names: dict[str, str] = {}
    for aspect in (aspect for aspect in lexicon if _key(aspect) not in VAGUE):
        name = names.get(aspect, aspect)
        names.update({form: name for form in _forms(aspect) if form not in names})
    return names


def any_of(phrases: Iterable[str]) -> str:
    """A pattern for the longest of the phrases that matches, as a tree: a flat list would be tried one by one."""
    rests = defaultdict(list)
    for phrase in sorted(phrases):
        rests[phrase[:1]].append(phrase[1:])
    branches = [re.escape(first) + any_of(rest) for first, rest in rests.items() if first]
    if "" not in rests and len(branches) == 1:
        return branches[0]
    return f"(?:{'|'.join(branches)}){'?' * ('' in rests)}" if branches else ""


def mentions(text: str, aspect: str) -> bool:
    return bool(re.search(pattern(aspect), text.lower()))


def mentions_any(text: str, query: Sequence[str]) -> bool:
    return any(mentions(text, aspect) for aspect in query)


def mentions_first(text: str, query: Sequence[str]) -> str:
    """The text with its sentences about the query in front, for a reader who will not get to its end."""
    return " ".join(query_first(sentences(text), query))


def query_first(parts: Iterable[str], query: Sequence[str]) -> list[str]:
    return sorted(parts, key=lambda part: not mentions_any(part, query))


class Lexicon:
    """Aspects of one or two words."""

    def __init__(self, aspects: Iterable[str]) -> None:
        self._keys = set(map(_key, aspects)) - VAGUE

    def __bool__(self) -> bool:
        return bool(self._keys)

    def find(self, text: str) -> list[str]:
        """Each aspect once, in order, as the text first spells it."""
        found, _ = self._scan(text)
        return list(found.values())

    def frequent(self, texts: Iterable[str]) -> list[str]:
        """The aspects that most of the texts mention, each in its commonest spelling.

        One text at least must use it as the name of a thing: "the back", and not just "go back".
        """
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        things: set[str] = set()
        for found, named in map(self._scan, texts):
            things |= named
            for key, aspect in found.items():
                spellings[key][aspect] += 1
        ranked = sorted((spellings[key] for key in spellings if key in things), key=lambda counts: -counts.total())
        return [
            counts.most_common(1)[0][0] for counts in ranked[:_FREQUENT_ASPECTS] if counts.total() >= _FREQUENT_FROM
        ]

    def _scan(self, text: str) -> tuple[dict[str, str], set[str]]:
        """The first spelling of each aspect by its key, and the keys of those that name a thing."""
        tokens, at = re.findall(r"[a-z0-9]+|[^a-z0-9 -]", text.lower()), 0
        keys = [*map(singular, tokens), ""]
        found: dict[str, str] = {}
        things = set()
        while at < len(tokens):
            length = 2 if f"{keys[at]} {keys[at + 1]}" in self._keys else int(keys[at] in self._keys)
            if length:
                key = " ".join(keys[at : at + length])
                found.setdefault(key, " ".join(tokens[at : at + length]))
                before, after = tokens[at - 1 : at], tokens[at + length : at + length + 1]
                if BEFORE_A_THING.intersection(before) or AFTER_A_THING.intersection(after):
                    things.add(key)
            at += length or 1
        return found, things


def answerable(query: Sequence[str], texts: Sequence[str], lexicon: Lexicon) -> list[str]:
    """The aspects to ask a model for. It would invent whatever it said of one that no review mentions."""
    if list(query) == [AUTO]:
        return lexicon.frequent(map(clean, texts))
    return [aspect for aspect in query if any(mentions(text, aspect) for text in texts)]


def _key(aspect: str) -> str:
    return " ".join(map(singular, aspect.lower().split()))
