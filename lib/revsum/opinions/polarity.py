"""What a text says of an aspect: the three answers, the template that asks, and where in the text to look."""

import re

from revsum.opinions.aspects import pattern
from revsum.opinions.words import Span, sentences

POLARITIES = ("positive", "neutral", "negative")
_LONGEST = 400  # characters; the models learn from single sentences


def template(aspect: str) -> str:
    """A polarity completes it."""
    return f"The sentiment polarity of {aspect} is"


def located(text: str, aspect: str) -> tuple[str, Span]:
    """The text to read, and the aspect's place in it. One that the text only implies is put in front."""
    finder = re.compile(rf"(?<!\w){re.escape(aspect)}(?!\w)|{pattern(aspect.lower())}", re.IGNORECASE)
    if len(text) > _LONGEST:
        text = next(filter(finder.search, sentences(text)), text)
    if not (found := finder.search(text)):
        return f"{aspect}: {text}", (0, len(aspect))
    start = max(0, found.end() - _LONGEST)
    return text[start:], (found.start() - start, found.end() - start)
