"""The separate claims in a sentence of a summary."""

import itertools
import re

from revsum.opinions.words import Span, content_words

_TURN = re.compile(
    r"[,;]? (?=(?:but|though|although|yet|whereas)\b)|; "
    r"|, (?=(?:while|so|which|however|and (?:the|it|its|they|their|there|this|some|many))\b)"
)
_HEDGE = re.compile(r"(?i)\b(?:some|sometimes|others?|few|several|one|occasional\w*|at times|may|might|can be|mixed)\b")


def clauses(sentence: str) -> list[Span]:
    ends = [0, *(place for turn in _TURN.finditer(sentence) for place in turn.span()), len(sentence)]
    spans = itertools.islice(itertools.pairwise(ends), 0, None, 2)
    return [(start, end) for start, end in spans if content_words(sentence[start:end])] or [(0, len(sentence))]


def is_hedged(claim: str) -> bool:
    """It reports what holds for some, and so cannot contradict what holds for others."""
    return bool(_HEDGE.search(claim))


def is_negated(text: str) -> bool:
    return bool(re.search(r"(?i)\b(?:not|no|never|cannot)\b|n['\u2019]t\b|\b(?:do|does|did|is|was|ca|wo)nt\b", text))


def recommends(text: str) -> bool:
    """For or against."""
    return bool(re.search(r"(?i)\brecc?omm?end", text))
