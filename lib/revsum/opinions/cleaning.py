"""From the text that a reviewer left to the text that a model reads.

`plain` decides which reviews are empty or repeat another, so `spark/reviews.py` applies the same patterns, which
must therefore mean the same to Java and to Python. `clean` runs in Python alone, on the selected reviews.
"""

import html
import re
import unicodedata

from revsum.opinions.masking import mask

MARKUP = "|".join(
    [
        r"^[ \t\r\n]*(?:<!--[\s\S]*?)?Length:: [0-9:]+ Mins",  # Amazon's video player, script and all
        r"<script[ >][\s\S]{0,9999}?</script>",
        r"</?[a-zA-Z][a-zA-Z0-9]*(?: [^<>=]{0,99}=[^<>]{0,999})? ?/?>",
        r"\[\[VIDEOID:[0-9a-z]*\]\]",
        r"&nbsp;",
    ]
)
_ODD_SPACES = r"\x00-\x1f\x7f-\xa0\u2000-\u200b\u2028\u2029\u202f\u3000\ufeff"
SPACES = f"[ {_ODD_SPACES}]{{2,}}|[{_ODD_SPACES}]"
EMPTY_CELLS = ("", "nan", "null", "none", "n/a", "na", "#n/a", "<na>", "nat", "\\n")
MAX_CHARACTERS = 2000  # that a summary is written from
MAX_ORIGINAL_CHARACTERS = 20_000  # that aspects and alerts are looked for in; the longest review that Amazon takes

_REPAIRS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\[\[ASIN:\w+ ?([^\]]*)\]\]", r"\1"),
        (r"[\u2018\u2019]", "'"),
        (r"[\u201c\u201d]", '"'),
        (r"\\+(?=[\"'])", ""),
        (r"(?<=[a-z)]{2})([.!?]+)(?=[A-Z](?:[a-z' ]))", r"\1 "),  # hype.First
        (r"([!?])[!?]+", r"\1"),
        (r"\.{4,}", "..."),
    ]
]


def plain(text: str) -> str:
    """The text without markup, on one line; empty if it is how some export spells an empty cell."""
    text = re.sub(SPACES, " ", re.sub(MARKUP, " ", text)).strip(" ")
    return "" if text.lower() in EMPTY_CELLS else text


def unescape(text: str) -> str:
    """Some exports escape twice."""
    return html.unescape(html.unescape(text))


def clean(text: str) -> str:
    text = mask(plain(unicodedata.normalize("NFKC", unescape(text))))
    for pattern, replacement in _REPAIRS:
        text = pattern.sub(replacement, text)
    return text
