"""English text as sentences and content words."""

import functools
import re

Span = tuple[int, int]

FUNCTION_WORDS = frozenset(
    re.findall(
        r"\S+",
        """
        a about after all also although am an and any are aren as at be because been before being both but by can
        cannot could couldn d did didn do does doesn don each for from had has hasn have haven he her here him his how
        however i if in into is isn it its just ll m may me might more most my no nor not of off on one only or other
        our out over re s she should so some such t than that the their them then there these they this those though
        to too up us ve very was wasn we were weren what when where which while who will with won would wouldn you your
        """,
    )
)

_ABBREVIATIONS = ("Mr", "Mrs", "Ms", "Dr", "St", "Mt", "vs", "[A-Z]", r"e\.g")
_NOT_AFTER_ABBREVIATION = "".join(rf"(?<!\b{word}\.)" for word in _ABBREVIATIONS)
SENTENCE_END = rf"(?:(?<=[.!?])|(?<=[.!?][\"')])){_NOT_AFTER_ABBREVIATION}"
_SENTENCE_BREAK = re.compile(rf"{SENTENCE_END} +(?=[\"'(]?[A-Z0-9])")


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_BREAK.split(text.strip()) if sentence]


def letters(text: str) -> str:
    """The same for a sentence in any case, spacing and punctuation."""
    return re.sub(r"\W", "", text.lower())


def words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.lower())


def content_words(text: str) -> list[str]:
    """In order, each as its `singular`."""
    return [singular(word) for word in words(text) if word not in FUNCTION_WORDS]


@functools.lru_cache(maxsize=1 << 16)
def singular(word: str) -> str:
    """Rough, but the same for the two forms of most words."""
    if len(word) > 4 and word.endswith(("ies", "sses", "ches", "shes", "xes")):
        return word[:-3] + "y" if word.endswith("ies") else word[:-2]
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith("ss") else word
