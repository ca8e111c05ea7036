"""What a text says of an aspect: the three answers, the template that asks, and where in the text to look."""

import re

from revsum.opinions.aspects import pattern
from revsum.opinions.words import Span, sentences

POLARITIES = ("positive", "neutral", "negative")
_LONGEST = 400  # characters; the models learn from single sentences


def template(aspect: str) -> str:
    """A polarity completes it."""
    return f"The sentiment polarity of {aspect} is"


def excerpt(text: str, aspect: str) -> str:
    """Of a long text, the first sentence that names the aspect."""
    return text if len(text) <= _LONGEST else next(filter(_finder(aspect).search, sentences(text)), text)


def located(text: str, aspect: str) -> tuple[str, Span]:
    """The text to read, and the aspect's place in it. One that the text only implies is put in front."""
    text = excerpt(text, aspect)
    if not (found := _finder(aspect).search(text)):
        return f"{aspect}: {text}", (0, len(aspect))
    start = max(0, found.end() - _LONGEST)
    return text[start:], (found.start() - start, found.end() - start)


def _finder(aspect: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(aspect)}(?!\w)|{pattern(aspect.lower())}", re.IGNORECASE)
