"""The columns of the summaries table."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from revsum.config import Checks
from revsum.opinions.results import FAULTS
from revsum.opinions.selection import FAILED, OK

COLUMNS = {
    "product_id": "string",
    "product_name": "string",
    "status": "string",
    "summary": "string",
    "query": "string",
    "sentences": "array<struct<text: string, review_ids: array<string>, quote: string>>",
    "aspects": (
        "array<struct<name: string, mentions: long, positive: long, neutral: long, negative: long, quote: string>>"
    ),
    "alerts": "array<struct<kind: string, review_id: string, quote: string>>",
    "review_count": "long",
    "reviews_read": "long",
    "mean_rating": "double",
    "rating_histogram": "array<long>",
    "last_review_at": "timestamp",
    "model": "string",
    "fingerprint": "string",
    "generated_at": "timestamp",
    "reviews_not_english": "long",
    "dropped_rows": "struct<before_since: long, repeated_id: long, empty_text: long, repeated_text: long>",
    "reading_fingerprint": "string",
    "faults": f"struct<{', '.join(f'{fault}: long' for fault in FAULTS)}>",
    "fell_back": "boolean",
}
_OF_THE_SUMMARY = ("generated_at", "summary", "query", "sentences", "faults", "fell_back", "reviews_read")
_NOTES = {"aspects": "topics", "alerts": "suspects"}  # each with the column that it is made from
RESULTS = (*_OF_THE_SUMMARY[1:], *_NOTES)
"""What the UDF gives. `summary` is null where the model failed, or had only the notes to make."""
KEYS = ("product_id", "fingerprint", "reading_fingerprint")
TO_READ = ("texts", "originals", "review_ids")


def schema(*names: str) -> str:
    return ", ".join(f"{name} {COLUMNS[name]}" for name in names or COLUMNS)


def is_pending() -> Column:
    return (F.col("status") == OK) & F.col("summary").isNull()


def has_work() -> Column:
    """A product whose summary is carried over, or that has too few reviews for one, may still need its notes."""
    aspects, alerts = (F.col(source).isNotNull() & F.col(note).isNull() for note, source in _NOTES.items())
    return is_pending() | aspects | alerts


def without_results(products: DataFrame, checks: Checks) -> DataFrame:
    nulls = {name: F.lit(None) for name in _OF_THE_SUMMARY}
    empty = {
        note: F.when(F.col(source).isNull() & F.lit(getattr(checks, note)), F.array())
        for note, source in _NOTES.items()
    }
    typed = {name: value.cast(COLUMNS[name]) for name, value in (nulls | empty).items()}
    return products.withColumns(typed)


def with_summaries(products: DataFrame, written: DataFrame) -> DataFrame:
    """Gives pending products the summaries that were written from the same reviews."""
    return _filled(products, written.where(F.col("summary").isNotNull()), "reading_fingerprint", _OF_THE_SUMMARY)


def with_results(products: DataFrame, written: DataFrame) -> DataFrame:
    """Their summaries, and the notes that were made from the same rows."""
    return _filled(with_summaries(products, written), written, "fingerprint", tuple(_NOTES))


def _filled(products: DataFrame, written: DataFrame, fingerprint: str, names: tuple[str, ...]) -> DataFrame:
    found = written.groupBy("product_id", fingerprint).agg(F.min(F.struct(*names)).alias("found"))
    columns = {name: F.coalesce(name, f"found.{name}") for name in names}
    return products.join(found, ["product_id", fingerprint], "left").withColumns(columns).drop("found")


def finished(products: DataFrame, model: str) -> DataFrame:
    """The table's rows. What is still pending has failed."""
    values = {name: F.col(name) for name in products.columns} | {
        "status": F.when(is_pending(), FAILED).otherwise(F.col("status")),
        "reviews_read": F.when(F.col("summary").isNull(), 0).otherwise(F.col("reviews_read")),
        "model": F.lit(model),
        "generated_at": F.coalesce("generated_at", F.current_timestamp()),
    }
    return products.select(*(values[name].cast(kind).alias(name) for name, kind in COLUMNS.items()))
