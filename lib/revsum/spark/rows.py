"""Typed review rows, each either usable or marked with its `problem`."""

import functools
from collections.abc import Collection, Sequence
from typing import Literal

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DateType, NumericType, TimestampNTZType, TimestampType

from revsum.config import Input
from revsum.errors import InputError
from revsum.spark import fields

PROBLEMS = {
    "malformed": "is not a whole JSON object, or its fields or quotes do not match the header",
    "no_product_id": "has no product id",
    "bad_rating": "has a rating that is not from 1 to 5 (--set input.columns.rating=none ignores ratings)",
    "bad_date": "has a date that cannot be read (--set input.columns.date=none ignores dates)",
}
_OPTIONAL = ("review_id", "rating", "date", "product_name")


def review_rows(frames: Sequence[DataFrame], settings: Input) -> DataFrame:
    """Takes frames from `readers`. `product_id` is null where there is a `problem`, and `rating` where unrated."""
    return functools.reduce(DataFrame.unionByName, (_typed(frame, settings) for frame in frames))


def product_names(frames: Sequence[DataFrame]) -> DataFrame:
    named = (
        frame.select(fields.cell("product_id").alias("id"), fields.cell("product_name").alias("name"))
        for frame in frames
    )
    rows = functools.reduce(DataFrame.unionByName, named)
    return rows.groupBy(F.col("id").alias("product_id")).agg(F.min("name").alias("listed_name"))


def date_order(problems: Collection[str | None], origin: str) -> Literal["dmy", "mdy"] | None:
    """While `input.date_order` is unset, dates such as 03/04/2025 count as problems, which tell the order."""
    shown = {fields.DAY_FIRST, fields.MONTH_FIRST} & set(problems)
    if len(shown) == 1:
        return "dmy" if fields.DAY_FIRST in shown else "mdy"
    if shown or fields.EITHER_FIRST in problems:
        raise InputError(
            f"The dates in {origin} do not show whether the day or the month comes first; "
            "add --set input.date_order=dmy or --set input.date_order=mdy."
        )
    return None


def _typed(frame: DataFrame, settings: Input) -> DataFrame:
    frame = frame.withColumns({name: F.lit(None).cast("double") for name in _OPTIONAL if name not in frame.columns})
    frame = frame.withColumns({name: fields.cell(name) for name in ("product_id", "review_id", "product_name")})
    frame = _with_date(_with_rating(frame), settings.date_order)
    rating, date = F.col("rating"), F.col("date")
    problem = (
        F.when(F.col("malformed"), "malformed")
        .when(F.col("product_id").isNull(), "no_product_id")
        .when(F.col("has_rating") & ~F.coalesce(rating.between(0, 5), F.lit(False)), "bad_rating")
        .when(F.col("date_order").isNotNull(), F.col("date_order"))
        .when(F.col("has_date") & ~F.coalesce(F.unix_seconds(date).between(0, 4_500_000_000), F.lit(False)), "bad_date")
    )
    is_old = F.coalesce(date < F.lit(settings.since).cast("timestamp"), F.lit(False))
    return frame.withColumn("problem", problem).select(
        F.when(F.col("problem").isNull(), F.col("product_id")).alias("product_id"),
        F.coalesce("review_id", F.lit("")).alias("given_id"),
        F.coalesce("review_id", F.lower(F.hex("row_hash"))).alias("review_id"),
        F.coalesce(F.col("text").cast("string"), F.lit("")).alias("text"),
        F.when(rating > 0, rating).alias("rating"),
        "date",
        is_old.alias("is_old"),
        "product_name",
        "problem",
        "file",
        "row",
    )


def _with_rating(frame: DataFrame) -> DataFrame:
    rating = F.col("rating")
    if isinstance(frame.schema["rating"].dataType, NumericType):
        return frame.withColumns({"has_rating": _is_number(rating), "rating": _number(rating)})
    frame = frame.withColumn("rating", fields.cell("rating"))
    return frame.withColumns({"has_rating": rating.isNotNull(), "rating": fields.rating(rating)})


def _with_date(frame: DataFrame, order: str | None) -> DataFrame:
    date, kind, shown = F.col("date"), frame.schema["date"].dataType, F.lit(None).cast("string")
    if isinstance(kind, DateType | TimestampType | TimestampNTZType):
        present, value = date.isNotNull(), date.cast("timestamp")
    elif isinstance(kind, NumericType):
        present, value = _is_number(date) & (date != 0), fields.date_of_number(_number(date))
    else:
        frame = frame.withColumn("date", fields.cell("date")).withColumn("spelt", fields.spelt_date(date))
        present, value = date != "0", fields.date_of_text(date, F.col("spelt"), order)
        shown = shown if order else fields.date_order_shown(date)
    return frame.withColumns({"has_date": present, "date": value, "date_order": shown})


def _is_number(column: Column) -> Column:
    return _number(column).isNotNull()


def _number(column: Column) -> Column:
    return F.nanvl(column.cast("double"), F.lit(None))
