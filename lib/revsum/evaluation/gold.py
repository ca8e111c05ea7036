"""Files of products with their reviews and reference summaries: FewSum's tables, or JSON Lines."""

import csv
import gzip
import io
import itertools
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from revsum.errors import InputError


@dataclass(frozen=True)
class Example:
    reviews: list[dict[str, Any]]
    references: list[str]
    answers: list[tuple[list[str], str]] = field(default_factory=list)
    """Queries, each with a summary of those aspects alone."""
    support: list[tuple[str, list[int]]] = field(default_factory=list)
    """The sentences of the summary, each with the places of the reviews that support it."""

    @property
    def texts(self) -> list[str]:
        return [review["text"] for review in self.reviews]


def read_text(file: Path) -> str:
    try:
        with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8-sig") as stream:
            return str(stream.read())
    except (OSError, EOFError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {file}: {getattr(error, 'strerror', None) or error}.") from None


def read_gold(file: Path, needs_references: bool = True) -> list[Example]:
    text = read_text(file)
    records = json_records(text, file) if text.lstrip().startswith("{") else _table_records(text, file)
    examples = [_example(record, f"Line {line} of {file}", needs_references) for line, record in records]
    if not examples:
        raise InputError(f"{file} holds no products.")
    return examples


def json_records(text: str, file: Path) -> Iterator[tuple[int, Mapping[str, Any]]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                yield number, {key.lower(): value for key, value in json.loads(line).items()}
            except (ValueError, AttributeError):
                raise InputError(f"Line {number} of {file} is not a JSON object.") from None


def _table_records(text: str, file: Path) -> Iterator[tuple[int, Mapping[str, Any]]]:
    header = re.search(r"(?im)^.*\brev1\b[\" ]*([\t,;|])", text)
    if not header:
        raise InputError(f"{file} is neither JSON Lines nor a table with the columns rev1, rev2, ... and summ1, ...")
    above = text.count("\n", 0, header.start())
    rows = csv.reader(io.StringIO(text[header.start() :]), delimiter=header[1])
    names = [name.strip().lower() for name in next(rows)]
    for row in rows:
        if not "".join(row).strip():
            continue
        if "".join(row[len(names) :]).strip():
            raise InputError(f"Line {above + rows.line_num} of {file} has more fields than the header.")
        cells = {name: cell for name, cell in zip(names, row, strict=False) if cell.strip()}
        reviews = [
            {"text": cell, "rating": cells.get(f"rating{name[3:]}")}
            for name, cell in cells.items()
            if re.fullmatch(r"rev\d+", name)
        ]
        summaries = [cell for name, cell in cells.items() if re.fullmatch(r"summ\d+", name)]
        yield above + rows.line_num, {"reviews": reviews, "summaries": summaries}


def _example(record: Mapping[str, Any], place: str, needs_references: bool) -> Example:
    reviews, references = record.get("reviews"), record.get("summaries") or [record.get("summary")]
    if isinstance(references, dict):  # SPACE files group them by aspect
        references = references.get("general")
    if references == [None] and not needs_references:
        references = []
    if not (isinstance(references, list) and all(isinstance(text, str) and text.strip() for text in references)):
        raise InputError(f"{place} has no `summary`, and no list of `summaries`.")
    if not (isinstance(reviews, list) and reviews):
        raise InputError(f"{place} has no list of `reviews`.")
    ratings = record.get("ratings") or [None] * len(reviews)
    if not isinstance(ratings, list) or len(ratings) != len(reviews):
        raise InputError(f"{place} needs as many `ratings` as `reviews`.")
    reviews = [
        review if isinstance(review, dict) else {"text": review, "rating": rating}
        for review, rating in zip(reviews, ratings, strict=True)
    ]
    if not all(isinstance(review.get("text"), str) for review in reviews):
        raise InputError(f"{place} has a review without `text`.")
    return Example(reviews, references, _answers(record, place), _support(record, len(reviews), place))


def _support(record: Mapping[str, Any], reviews: int, place: str) -> list[tuple[str, list[int]]]:
    sentences = record.get("sentences")
    labelled = (
        [one for one in sentences if isinstance(one, dict) and "supported_by" in one]
        if isinstance(sentences, list)
        else []
    )
    for sentence in labelled:
        places = sentence["supported_by"]
        if not (
            isinstance(sentence.get("text"), str)
            and isinstance(places, list)
            and all(at in range(reviews) for at in places)
        ):
            raise InputError(
                f"{place} needs `text` for each sentence, and places of its reviews, from 0, for `supported_by`."
            )
    return [(sentence["text"], sentence["supported_by"]) for sentence in labelled]


def _answers(record: Mapping[str, Any], place: str) -> list[tuple[list[str], str]]:
    query, answer = record.get("query"), record.get("query_summary")
    if not (query and answer):
        return []
    if not (isinstance(query, list) and all(isinstance(text, str) for text in [*query, answer])):
        raise InputError(f"{place} needs a list of aspects for `query`, and text for `query_summary`.")
    return [(query, answer)]


def read_predictions(file: Path, examples: list[Example]) -> list[list[str]]:
    """A summary a line: one for each product, or one for each reference. Returns one for each reference."""
    lines = [line.strip() for line in read_text(file).removesuffix("\n").split("\n")]
    counts = [len(example.references) for example in examples]
    if len(lines) not in (len(examples), sum(counts)):
        lines = [line for line in lines if line]
    if len(lines) == len(examples):
        return [[line] * count for line, count in zip(lines, counts, strict=True)]
    if len(lines) == sum(counts):
        return [lines[end - count : end] for count, end in zip(counts, itertools.accumulate(counts), strict=True)]
    raise InputError(f"{file} has {len(lines)} summaries, and the gold file has {len(examples)} products.")
