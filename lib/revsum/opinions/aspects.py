"""Aspects such as "battery life": whether a text mentions one, and which of a lexicon's it mentions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from revsum.config import AUTO
from revsum.opinions.cleaning import clean
from revsum.opinions.words import sentences, singular

_FREQUENT_ASPECTS, _FREQUENT_FROM = 6, 2
_BEFORE_A_THING = {"the", "its", "their", "this", "these", "good", "great", "excellent", "nice", "poor", "bad"}
_AFTER_A_THING = {"is", "was", "are", "were"}


def pattern(aspect: str) -> str:
    """Finds the aspect, singular or plural, in lower-case text. It means the same to Java and to Python."""
    *first, last = aspect.replace("-", " ").split()
    one = singular(last)
    forms = sorted({last, one, one + "s", one + "es", re.sub("y$", "ies", one)})
    phrase = "".join(re.escape(word) + "[ -]" for word in first) + f"(?:{'|'.join(map(re.escape, forms))})"
    return f"(?<![a-z0-9]){phrase}(?![a-z0-9])"


def mentions(text: str, aspect: str) -> bool:
    return bool(re.search(pattern(aspect), text.lower()))


def mentions_first(text: str, query: Sequence[str]) -> str:
    """The text with its sentences about the query in front, for a reader who will not get to its end."""
    return " ".join(sorted(sentences(text), key=lambda part: not any(mentions(part, aspect) for aspect in query)))


class Lexicon:
    """Aspects of one or two words."""

    def __init__(self, aspects: Iterable[str]) -> None:
        self._keys = set(map(_key, aspects))

    def __bool__(self) -> bool:
        return bool(self._keys)

    def find(self, text: str) -> list[str]:
        """Each aspect once, in order, as the text first spells it."""
        found: dict[str, str] = {}
        for aspect, _ in self._occurrences(text):
            found.setdefault(_key(aspect), aspect)
        return list(found.values())

    def frequent(self, texts: Sequence[str]) -> list[str]:
        """The aspects that most of the texts mention, each in its commonest spelling.

        One text at least must use it as the name of a thing: "the back", and not just "go back".
        """
        things = {_key(aspect) for text in texts for aspect, is_thing in self._occurrences(text) if is_thing}
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        for text in texts:
            for aspect in self.find(text):
                if _key(aspect) in things:
                    spellings[_key(aspect)][aspect] += 1
        ranked = sorted(spellings.values(), key=lambda counts: -counts.total())[:_FREQUENT_ASPECTS]
        return [counts.most_common(1)[0][0] for counts in ranked if counts.total() >= _FREQUENT_FROM]

    def _occurrences(self, text: str) -> Iterable[tuple[str, bool]]:
        tokens, at = re.findall(r"[a-z0-9]+|[^a-z0-9 -]", text.lower()), 0
        keys = [*map(singular, tokens), ""]
        while at < len(tokens):
            length = 2 if f"{keys[at]} {keys[at + 1]}" in self._keys else int(keys[at] in self._keys)
            if length:
                before, after = tokens[at - 1 : at], tokens[at + length : at + length + 1]
                is_thing = bool(_BEFORE_A_THING.intersection(before) or _AFTER_A_THING.intersection(after))
                yield " ".join(tokens[at : at + length]), is_thing
            at += length or 1


def answerable(query: Sequence[str], texts: Sequence[str], lexicon: Lexicon) -> list[str]:
    """The aspects to ask a model for. It would invent whatever it said of one that no review mentions."""
    if list(query) == [AUTO]:
        return lexicon.frequent([clean(text) for text in texts])
    return [aspect for aspect in query if any(mentions(text, aspect) for text in texts)]


def _key(aspect: str) -> str:
    return " ".join(map(singular, aspect.lower().split()))
