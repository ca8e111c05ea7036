"""Ids, ratings and dates as people spell them. A cell that cannot be read becomes null, in any ANSI mode."""

from pyspark.sql import Column
from pyspark.sql import functions as F

from revsum.opinions.cleaning import EMPTY_CELLS

DAY_FIRST, MONTH_FIRST, EITHER_FIRST = "day_first", "month_first", "either_first"

_NUMBER = r"^\d{1,19}(\.\d+)?([eE]\+?\d\d?)?$"
_RATING = r"(?i)^(\d(?:[.,]\d+)?)(?: ?/ ?5| out of 5)?(?: ?stars?)?$"
_ISO = r"^\d{4}-\d\d?-\d\d?([ T]\d\d?:\d\d[\d:.]*( ?Z| UTC| ?[+-][\d:]+)?)?$"
_TWO_NUMBERS = r"^(\d\d?)[/-](\d\d?)[/-]\d\d"
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_DECORATION = (
    r"^.* on |^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* |(?<=\d)(?:st|nd|rd|th)\b| at\b| of\b"
    rf"|(?<=\b(?:{_MONTHS}))[a-z]+| ?(?:utc|gmt|z|\+00:?00)$|(?<=:\d\d)\.\d+"
)
_TIME = "[ h:mm[:ss][ ]a][ H:mm[:ss]]"


def cell(name: str) -> Column:
    """The cell as trimmed text; null if it is empty, or is how some export spells an empty cell."""
    text = F.btrim(F.col(name).cast("string"), F.lit(" \t\r\n\xa0\ufeff"))
    return F.when(F.octet_length(text) > 6, text).when(~F.lower(text).isin(*EMPTY_CELLS, '"nan"'), text)


def rating(text: Column) -> Column:
    spelt = F.translate(F.regexp_extract(text, _RATING, 1), ",", ".")
    return F.when(text.rlike(_NUMBER), text.cast("double")).when(spelt != "", spelt.cast("double"))


def date_of_number(number: Column) -> Column:
    """The size tells the unit: a spreadsheet's days, YYYYMMDD, or seconds to nanoseconds since 1970."""
    micros = F.when(number.between(2e4, 8e4), (number - 25569) * 86_400e6)
    for low, factor in ((1e8, 1e6), (1e11, 1e3), (1e14, 1.0), (1e17, 1e-3)):
        micros = micros.when(number.between(low, low * 45), number * factor)
    compact = F.try_to_timestamp(number.cast("long").cast("string"), F.lit("yyyyMMdd"))
    return F.when(number.between(1.9e7, 2.1e7), compact).otherwise(F.timestamp_micros(micros.cast("long")))


def spelt_date(text: Column) -> Column:
    """A date in words or with separators, reduced to a form such as `feb 10 2014 9:30 pm`."""
    plain = F.regexp_replace(F.regexp_replace(F.lower(text), _DECORATION, ""), r"[-/.,\s\u202f]+", " ")
    for years, century in (("9", "19"), ("[0-8]", "20")):
        plain = F.regexp_replace(plain, rf"^(\w{{1,3}} \w+) ({years}\d)(?![\d:])", rf"$1 {century}$2")
    return F.when(~text.rlike(f"{_NUMBER}|{_ISO}"), plain)


def date_of_text(text: Column, spelt: Column, order: str | None) -> Column:
    def parsed(form: str) -> Column:
        return F.try_to_timestamp(spelt, F.lit(form + _TIME))

    day_first = text.rlike(r"^\d\d?\.") & F.lit(order != "mdy") | text.rlike(_TWO_NUMBERS) & F.lit(order == "dmy")
    return (
        F.when(text.rlike(_NUMBER), date_of_number(text.cast("double")))
        .when(spelt.isNull(), F.try_to_timestamp(text))
        .when(spelt.rlike(r"^\d{4}"), parsed("yyyy M d"))
        .when(spelt.rlike("^[a-z]"), parsed("MMM d yyyy"))
        .when(spelt.rlike(r"^\d+ [a-z]"), parsed("d MMM yyyy"))
        .when(day_first, parsed("d M yyyy"))
        .otherwise(parsed("M d yyyy"))
    )


def date_order_shown(text: Column) -> Column:
    """What a date such as 03/04/2025 shows of its order; null for other dates."""
    first, second = (F.regexp_extract(text, _TWO_NUMBERS, group).cast("int") for group in (1, 2))
    shown = F.when(first > 12, DAY_FIRST).when(second > 12, MONTH_FIRST).when(first != second, EITHER_FIRST)
    return F.when(text.rlike(_TWO_NUMBERS), shown)
