"""Files of sentences with the polarity of their aspects: SemEval's and MAMS's XML, APARN's JSON, or plain records."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple
from xml.etree import ElementTree

from revsum.errors import InputError
from revsum.evaluation.gold import json_records, read_text
from revsum.evaluation.graphs import from_edges, from_penman
from revsum.opinions.graphs import Graph
from revsum.opinions.polarity import POLARITIES
from revsum.opinions.words import letters

MISCELLANEOUS = "miscellaneous"
_MOST_CATEGORIES = 20  # more are open terms


class Opinion(NamedTuple):
    text: str
    aspect: str
    polarity: str
    graph: Graph | None = None

    @property
    def key(self) -> str:
        """The same for a sentence in any of the sets, however it was tokenised."""
        return letters(self.text)


def read_opinions(file: Path) -> list[Opinion]:
    """An XML file gives its aspect categories, or its terms if it has none."""
    text, opinions = read_text(file).strip(), []
    try:
        for place, found in _from_xml(text, file) if text.startswith("<") else _from_json(text, file):
            aspect, polarity = found.aspect.strip().removeprefix("anecdotes/"), found.polarity.strip().lower()
            if polarity not in (*POLARITIES, "conflict"):
                raise InputError(f"{place} has the unknown polarity '{found.polarity}'.")
            if polarity in POLARITIES:
                opinions.append(found._replace(aspect=aspect, polarity=polarity))
    except (ElementTree.ParseError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{file} is not a file of aspects with polarities ({type(error).__name__}: {error})."
        ) from None
    if not opinions:
        raise InputError(f"{file} holds no aspects.")
    return opinions


def accuracy(found: Sequence[str], opinions: Sequence[Opinion]) -> dict[str, Any]:
    """In percent."""

    def score(aspect: str | None) -> dict[str, Any]:
        right = [
            ours == one.polarity for ours, one in zip(found, opinions, strict=True) if aspect in (None, one.aspect)
        ]
        return {"pairs": len(right), "accuracy": round(100 * fmean(right), 2)}

    aspects = sorted({one.aspect for one in opinions})
    return {**score(None), "by_category": {name: score(name) for name in aspects if len(aspects) <= _MOST_CATEGORIES}}


def _from_xml(text: str, file: Path) -> Iterator[tuple[str, Opinion]]:
    root = ElementTree.fromstring(text)
    tag, name = ("aspectTerm", "term") if root.find(".//aspectCategory") is None else ("aspectCategory", "category")
    for number, sentence in enumerate(root.iter("sentence"), 1):
        for aspect in sentence.iter(tag):
            opinion = Opinion(sentence.findtext("text", ""), aspect.attrib[name], aspect.get("polarity", ""))
            yield f"Sentence {number} of {file}", opinion


def _from_json(text: str, file: Path) -> Iterator[tuple[str, Opinion]]:
    is_array = text.startswith("[")
    for number, record in enumerate(json.loads(text), 1) if is_array else json_records(text, file):
        place = f"{'Record' if is_array else 'Line'} {number} of {file}"
        if "aspects" in record:
            graph = from_edges(record, place) if "amr_edges" in record else None
            for aspect in record["aspects"]:
                yield place, Opinion(_joined(record["token"]), _joined(aspect["term"]), aspect["polarity"], graph)
            continue
        said, name = record.get("text", record.get("sentence")), record.get("aspect", "")
        if not all(isinstance(field, str) and field.strip() for field in (said, name)):
            raise InputError(f"{place} needs a `text` and an `aspect`.")
        graph = from_penman(str(record["graph"]), place, said) if record.get("graph") else None
        yield place, Opinion(said, name, str(record.get("polarity", record.get("sentiment", ""))), graph)


def _joined(tokens: list[str]) -> str:
    from nltk.tokenize.treebank import TreebankWordDetokenizer  # takes a second to import

    return str(TreebankWordDetokenizer().detokenize(tokens, convert_parentheses=True))
