"""A review in pieces to quote: each about a sentence, and verbatim but for its masked personal details."""

import re
from collections.abc import Sequence

from revsum.opinions.aspects import query_first
from revsum.opinions.cleaning import MARKUP, MAX_ORIGINAL_CHARACTERS, unescape
from revsum.opinions.masking import mask
from revsum.opinions.words import SENTENCE_END

_BREAK = re.compile(
    rf"{SENTENCE_END}\s+"
    r"|(?<=[a-z)]{2}[.!?])(?=[A-Z][a-z' ])"  # hype.First
    r"|\r?\n[ \r]*(?![a-z ])"  # but not a line that is merely wrapped
)
_PIECE = re.compile(r"\S.{0,399}$|\S.{150,399}[,;]|\S.{0,399}(?=\s)|\S{1,400}", re.DOTALL)


def passages(review: str) -> list[str]:
    text = re.sub(MARKUP, lambda found: " " if found[0] == "&nbsp;" else "\n\n", review[:MAX_ORIGINAL_CHARACTERS])
    pieces = (piece.strip() for part in _BREAK.split(_masked(text)) for piece in _PIECE.findall(part))
    return [piece for piece in pieces if re.search(r"\w", piece)]


def opening(review: str, characters: int, query: Sequence[str] = ()) -> list[str]:
    """The passages that start within so many characters, once those about the query are put first."""
    found = []
    for passage in query_first(passages(review), query):
        if characters > 0:
            found.append(passage)
        characters -= len(passage) + 1
    return found


def _masked(text: str) -> str:
    """A detail can hide behind an HTML escape, so a review with any detail loses its escapes too."""
    unescaped = unescape(text)
    return text if (masked := mask(unescaped)) == unescaped else masked
