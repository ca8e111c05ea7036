"""The columns of the summaries table."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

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
}
SCHEMA = ", ".join(f"{name} {kind}" for name, kind in COLUMNS.items())
WRITTEN = "product_id string, reading_fingerprint string, summary string, query string, generated_at timestamp"
"""A checkpoint's columns, which a snapshot has too. `summary` is null where the model failed."""
_OF_THE_MODEL = ("generated_at", "summary", "query")


def is_pending() -> Column:
    return (F.col("status") == OK) & F.col("summary").isNull()


def without_summaries(products: DataFrame) -> DataFrame:
    nulls = {name: F.lit(None).cast(COLUMNS[name]) for name in _OF_THE_MODEL}
    return products.withColumns({**nulls, "reviews_read": F.size("texts")})


def filled(products: DataFrame, written: DataFrame) -> DataFrame:
    """Gives pending products the summaries that were written from the same reviews."""
    keys = ["product_id", "reading_fingerprint"]
    groups = written.where(F.col("summary").isNotNull()).groupBy(*keys)
    found = groups.agg(F.min(F.struct(*_OF_THE_MODEL)).alias("found"))
    columns = {name: F.coalesce(name, f"found.{name}") for name in _OF_THE_MODEL}
    return products.join(found, keys, "left").withColumns(columns).drop("found")


def finished(products: DataFrame, model: str) -> DataFrame:
    """The table's rows. What is still pending has failed."""
    values = {name: F.col(name) for name in products.columns} | {
        "status": F.when(is_pending(), FAILED).otherwise(F.col("status")),
        "reviews_read": F.when(F.col("summary").isNull(), 0).otherwise(F.col("reviews_read")),
        "model": F.lit(model),
        "generated_at": F.coalesce("generated_at", F.current_timestamp()),
    }
    return products.select(*(values.get(name, F.lit(None)).cast(kind).alias(name) for name, kind in COLUMNS.items()))
