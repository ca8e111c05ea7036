"""Summarising in parts that each commit by themselves, so that a run that dies repeats one part at most."""

import time

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from revsum.publishing.draft import Draft
from revsum.spark import table
from revsum.spark.files import literal
from revsum.spark.generation import Generation

_PART_SECONDS = 300
_GROWTH = 16


def committed(spark: SparkSession, draft: Draft) -> DataFrame | None:
    parts = [literal(part.spark_uri) for part in draft.committed_parts()]
    return (
        spark.read.schema(table.schema(*table.KEYS, *table.RESULTS, "generated_at")).parquet(*parts) if parts else None
    )


def summarize_in_parts(pending: DataFrame, generation: Generation, draft: Draft) -> int:
    """A part is a range of ids. The first is one task a worker, and each one's speed sizes the next."""
    fixed, capacity = generation.config.checkpoint.products, generation.capacity()
    size = fixed or capacity.workers * capacity.products_per_task
    left, parts, rest = generation.products, 0, pending
    while left:
        started = time.monotonic()
        if left <= (fixed or 1.5 * size):
            size, products = left, rest
        else:
            last = rest.select("product_id").orderBy("product_id").limit(size).agg(F.max("product_id")).collect()[0][0]
            products, rest = rest.where(F.col("product_id") <= last), pending.where(F.col("product_id") > last)
        part = draft.part(parts)
        generation.run(products, size, lambda written, uri=part.spark_uri: written.write.parquet(uri))  # type: ignore[misc]
        draft.commit(part)
        generation.check()
        left, parts = left - size, parts + 1
        size = fixed or max(1, int(size * min(_GROWTH, _PART_SECONDS / (time.monotonic() - started))))
    return parts
