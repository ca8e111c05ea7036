"""Personal details in a review, replaced by what they are: [email], [link], [phone], [number] or [address]."""

import functools
import re
from typing import Any

_NUMBERS = re.compile(
    r"""
    (?P<before>\b(?:order|invoice|receipt|tracking|confirmation|booking|reservation|reference|account|card|visa
        |mastercard|amex|ticket|claim|case|rma)\b
        (?:\W{0,3}(?:(?:numbers?|num|no|id|code|ending|ends)\b|\#)(?:\W{1,3}(?:is|was|in|with)\b)?\W{0,4}
        |(?<=order)\W{1,2}(?=[a-z-]{0,4}\d[\d-]{4})))
    (?=[a-z-]{0,8}\d)(?!\d+[gtm]b)(?:\d{4}(?:\ \d{3,6}){2,4}|[a-z\d][a-z\d-]{2,40}[a-z\d])\b
    |\b[\dD]\d\d-\d{7}-\d{7}\b  # Amazon's orders
    |\b[2-6]\d{3}(?P<gap>[ .-])\d{4,6}(?P=gap)\d{4,5}(?:(?P=gap)\d{4}|(?<=\d{5}))\b  # cards
    |(?<![+\w])\d{12,}\b|\b1Z[a-z\d]{16}\b
    """,
    re.IGNORECASE | re.VERBOSE,
)
_ADDRESS = re.compile(
    r"(?<![\w-])\d{1,5} (?:(?:[A-Z][a-z]*\.?|\d+(?:st|nd|rd|th)) ){1,3}"
    r"(?:Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Terrace|Court|Ct|Drive)\b(?<!Hard Drive)(?<!Flash Drive)"
    r"(?:,? (?:Apt|Apartment|Suite|Unit)\.? ?\w+)?"
)
_SURE_LINK = re.compile(r"(?i)^www\.|\.(?:com|net|org|info|biz|edu|gov|co\.uk)$|\.(?:com|net|org|[a-z]{2})[/?]\w")
_CALLING = re.compile(r"(?i)\b(?:call|phone|tel|text|number|reach|contact|fax|cell|mobile)\w*\b.{0,20}$")


def mask(text: str) -> str:
    if re.search(r"@|://|\w\.[A-Za-z]{2}", text):
        text = _replace(text, _links(text))
    if re.search(r"\d", text):
        text = _ADDRESS.sub("[address]", _NUMBERS.sub(r"\g<before>[number]", text))
    if re.search(r"(?:\d\W{0,3}){7}", text):
        for region in ("US", "GB"):  # for numbers without a country code
            text = _replace(text, _phones(text, region))
        text = re.sub(r"\b\d{9,}\b", "[number]", text)
    return text


def _links(text: str) -> list[tuple[int, int, str]]:
    """A bare "fine.it" is more often two glued sentences than a link."""
    return [
        (link.index, link.last_index, "[email]" if link.schema == "mailto:" else "[link]")
        for link in _linkifier().match(text) or ()
        if link.schema or _SURE_LINK.search(link.raw)
    ]


@functools.cache
def _linkifier() -> Any:
    from linkify_it import LinkifyIt

    return LinkifyIt(options={"fuzzy_link": True}).tlds("[a-z]{2,24}", True)


def _phones(text: str, region: str) -> list[tuple[int, int, str]]:
    """A short one needs a word such as "call" before it, or "ISO 100-3200" would be one."""
    from phonenumbers import Leniency, PhoneNumberMatcher

    return [
        (found.start, found.end, "[phone]")
        for found in PhoneNumberMatcher(text, region, leniency=Leniency.POSSIBLE)
        if (sum(map(str.isdigit, found.raw_string)) >= 10 and (region == "US" or found.raw_string[0] in "(0"))
        or found.raw_string.startswith("+")
        or _CALLING.search(text[max(0, found.start - 40) : found.start])
    ]


def _replace(text: str, spans: list[tuple[int, int, str]]) -> str:
    for start, end, label in reversed(spans):
        text = text[:start] + label + text[end:]
    return text
