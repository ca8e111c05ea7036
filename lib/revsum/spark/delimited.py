"""CSV and TSV as people save them: the header's place, the separator and the quoting are read off the first lines."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from pyspark.sql import Column, DataFrame, DataFrameReader
from pyspark.sql import functions as F

from revsum.spark.layouts import Layout

_SEPARATORS = "\t,;|"
_TITLE_LINES = 30
_NOISE = "\ufeff\"' \t"


class Quoting(NamedTuple):
    quote: str
    escape: str


_DOUBLED, _BACKSLASH, _UNQUOTED = Quoting('"', '"'), Quoting('"', "\\"), Quoting("", "")


@dataclass(frozen=True)
class Dialect:
    separator: str
    newline: str
    quoting: Quoting
    names: tuple[str, ...]
    titles: tuple[tuple[str, ...], ...]
    """The rows above the header."""

    @property
    def is_splittable(self) -> bool:
        return self.quoting == _UNQUOTED

    def read(self, reader: DataFrameReader, paths: list[str]) -> tuple[DataFrame, list[Column], Column, Column]:
        """The rows, the column for each name, the row as text, and whether it is malformed."""
        cells = [F.col(f"_{index}") for index in range(len(self.names))]
        rows = reader.csv(
            paths,
            schema=", ".join([*(f"_{index} string" for index in range(len(cells))), "_corrupt string"]),
            sep=self.separator,
            quote=self.quoting.quote,
            escape=self.quoting.escape or None,
            multiLine=not self.is_splittable,
            # Left to detect it, the parser takes the first line's ending for all, and merges rows that end otherwise.
            lineSep=self.newline,
            ignoreLeadingWhiteSpace=True,
            ignoreTrailingWhiteSpace=True,
            columnNameOfCorruptRecord="_corrupt",
            unescapedQuoteHandling="STOP_AT_DELIMITER",
        )
        skipped = ["".join(row[: len(cells)]).translate(dict.fromkeys(map(ord, _NOISE))) for row in self._above_data()]
        joined = F.concat_ws("", *cells)
        is_data = F.when(F.octet_length(joined) > 4 * max(map(len, skipped)) + 200, True).otherwise(
            ~F.translate(joined, _NOISE, "").isin(skipped)
        )
        text = F.coalesce("_corrupt", F.concat_ws(self.separator, *(F.coalesce(cell, F.lit("")) for cell in cells)))
        return rows.where(is_data), cells, text, F.col("_corrupt").isNotNull() | self._holds_rows(joined)

    def _above_data(self) -> list[tuple[str, ...]]:
        return [(), self.names, *self.titles]

    def _holds_rows(self, text: Column) -> Column:
        """A quote that is never closed swallows the rows after it. Prose has a space after a comma; rows do not."""
        gap = f"[{self.separator}]"
        cell = f"[^{self.separator}\\n]*"
        more = max(0, len([name for name in self.names if name]) - 2)
        word = rf"[^\s{self.separator}]"
        first = f"{word}+" if more else rf"(?={word}*\d){word}+"  # with two columns, only an id tells a row from a slip
        return text.contains("\n") & text.rlike(rf"\n{first}{gap}(?=\S)(?!\d{{3}}\b)(?:{cell}{gap}(?! )){{{more}}}")


def sniff(head: str, layout: Layout) -> Dialect:
    csv.field_size_limit(max(csv.field_size_limit(), len(head)))
    lines = io.StringIO(head, newline=None).readlines()
    headers = [
        (number, separator, _rows(line, separator, _DOUBLED)[0])
        for number, line in enumerate(lines[:_TITLE_LINES])
        for separator in _SEPARATORS
    ]
    known = (header for header in headers if layout.fits(header[2]))
    number, separator, names = next(known, None) or _likely_header(headers)
    body = "".join(lines[number + 1 :])

    def misfits(quoting: Quoting) -> int:
        rows = _rows(body, separator, quoting)
        return sum(len(row) < len(names) or any(row[len(names) :]) for row in rows if any(row))

    # Amazon's own TSV is never quoted, so there a quotation mark is text.
    quoting = _UNQUOTED if "review_headline" in names and separator == "\t" and not _is_quoted(body) else _DOUBLED
    if quoting == _DOUBLED and '"' in body:
        escaped = re.search(r'\\"[^\s,;|"]', body) and not re.search(r'[^\s,;|\\"]""[^"]|\s""\w', body)
        quoting = min([_BACKSLASH] * bool(escaped) + [_DOUBLED] + [_UNQUOTED] * (separator == "\t"), key=misfits)
    widths = Counter(len(row) for row in _rows(body, separator, quoting) if any(row) and not any(row[len(names) :]))
    width = max(widths, key=widths.__getitem__, default=len(names))  # rows may all end in separators, or the header may
    while len(names) > width and not names[-1]:
        names.pop()
    titles = _rows("".join(lines[:number]), separator, quoting)
    newline = "\r" if head.count("\r") > 2 * head.count("\n") else "\n"
    return Dialect(separator, newline, quoting, (*names, *[""] * (width - len(names))), tuple(map(tuple, titles)))


def _likely_header(headers: list[tuple[int, str, list[str]]]) -> tuple[int, str, list[str]]:
    """The first line with several names, for the message that lists them."""
    for wanted in (2, 1):
        if wide := [header for header in headers if sum(map(bool, header[2])) >= wanted]:
            return max((header for header in wide if header[0] == wide[0][0]), key=lambda header: len(header[2]))
    return headers[0]


def _is_quoted(body: str) -> bool:
    """Whether a field is quoted in the way that only a CSV writer does it."""
    return bool(re.search(r'(?m)^"|\t"[^\t"]*""(?:[^\t"]|"")*"[\t\n]', body))


def _rows(text: str, separator: str, quoting: Quoting) -> list[list[str]]:
    reader = csv.reader(
        io.StringIO(text.replace("\0", "")),
        delimiter=separator,
        quoting=csv.QUOTE_NONE if quoting == _UNQUOTED else csv.QUOTE_MINIMAL,
        escapechar="\\" if quoting == _BACKSLASH else None,
        skipinitialspace=True,
    )
    return [[cell.strip() for cell in row] for row in reader]
