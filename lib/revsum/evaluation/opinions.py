"""Files of sentences with the polarity of their aspects: SemEval's and MAMS's XML, or APARN's JSON."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from revsum.errors import InputError
from revsum.evaluation.gold import read_text
from revsum.opinions.polarity import POLARITIES
from revsum.opinions.words import letters

_UNUSED = ("conflict", "anecdotes/miscellaneous")


class Opinion(NamedTuple):
    text: str
    aspect: str
    polarity: str

    @property
    def key(self) -> str:
        """The same for a sentence in any of the sets, however it was tokenised."""
        return letters(self.text)


def read_opinions(file: Path) -> list[Opinion]:
    """An XML file gives its aspect categories, or its terms if it has none."""
    text = read_text(file)
    try:
        found = list(_from_xml(text) if text.lstrip().startswith("<") else _from_json(text))
    except (ElementTree.ParseError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{file} is not a file of aspects with polarities ({type(error).__name__}: {error})."
        ) from None
    opinions = [one for one in found if one.polarity not in _UNUSED and one.aspect not in _UNUSED]
    for opinion in opinions:
        if opinion.polarity not in POLARITIES:
            raise InputError(f"{file} has the unknown polarity '{opinion.polarity}' in: {opinion.text[:80]}")
    if not opinions:
        raise InputError(f"{file} holds no aspects.")
    return opinions


def _from_xml(text: str) -> Iterator[Opinion]:
    root = ElementTree.fromstring(text.strip())
    tag, name = ("aspectTerm", "term") if root.find(".//aspectCategory") is None else ("aspectCategory", "category")
    for sentence in root.iter("sentence"):
        for aspect in sentence.iter(tag):
            yield Opinion(sentence.findtext("text", ""), aspect.attrib[name], aspect.attrib["polarity"].lower())


def _from_json(text: str) -> Iterator[Opinion]:
    from nltk.tokenize.treebank import TreebankWordDetokenizer  # takes a second to import

    def joined(tokens: list[str]) -> str:
        return str(TreebankWordDetokenizer().detokenize(tokens, convert_parentheses=True))

    for record in json.loads(text):
        for aspect in record["aspects"]:
            yield Opinion(joined(record["token"]), joined(aspect["term"]), aspect["polarity"].lower())
