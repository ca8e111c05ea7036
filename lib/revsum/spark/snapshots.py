"""Tonight's snapshot, from last night's and the products that changed."""

import math
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame, Observation, SparkSession
from pyspark.sql import functions as F

from revsum.errors import InputError
from revsum.opinions.results import FAULTS
from revsum.opinions.selection import FAILED, NOT_ENGLISH, OK, TOO_FEW_REVIEWS
from revsum.publishing.output import REJECTED, SUMMARIES, Output
from revsum.spark import table
from revsum.spark.catalogue import Catalogue
from revsum.spark.files import literal
from revsum.spark.reviews import DROP_REASONS
from revsum.storage import Location

_PRODUCTS_PER_FILE = 500_000


@dataclass(frozen=True)
class Plan:
    changed: DataFrame | None
    """The changed products, with the summaries that need not be written again."""
    pending: int = 0
    resumed: int = 0
    work: int = 0
    """The products that need a summary, or their aspects and alerts."""

    def pending_products(self) -> DataFrame:
        assert self.changed
        return self.changed.where(table.has_work())


def latest(spark: SparkSession, output: Output) -> DataFrame | None:
    if not output.latest:
        return None
    return spark.read.schema(table.schema()).parquet(*(literal(file.spark_uri) for file in output.tables()))


def plan(catalogue: Catalogue, previous: DataFrame | None, parts: DataFrame | None, store: Location | None) -> Plan:
    """Writes the plan to `store`, so that the input is read no more; without one, only counts."""
    if catalogue.survey.unchanged == catalogue.survey.products:
        return Plan(None)
    products = catalogue.changed_products().withColumn("failed_before", F.lit(False))
    if previous:
        failures = previous.where(F.col("status") == FAILED).select("product_id", F.lit(True).alias("failure"))
        products = table.with_summaries(products, previous).join(failures, "product_id", "left")
        products = products.withColumn("failed_before", F.col("failure").isNotNull()).drop("failure")
    products = products.withColumn("was_pending", table.is_pending())
    if parts:
        products = table.with_results(products, parts)
    pending = F.count(F.when(table.is_pending(), 1)).alias("pending")
    resumed = F.count(F.when(F.col("was_pending") & ~table.is_pending(), 1)).alias("resumed")
    if not store:
        return Plan(None, *products.agg(pending, resumed).collect()[0])
    products = products.withColumns({name: F.when(table.is_pending(), F.col(name)) for name in table.TO_READ})
    counts = pending, resumed, F.count(F.when(table.has_work(), 1)).alias("work")
    observation = Observation()
    # Sorted, so that a part reads only the pages that hold its range of ids.
    products.sortWithinPartitions("product_id").observe(observation, *counts).write.parquet(store.spark_uri)
    return Plan(products.sparkSession.read.schema(products.schema).parquet(literal(store.spark_uri)), **observation.get)


def write(
    catalogue: Catalogue, previous: DataFrame | None, plan: Plan, parts: DataFrame | None, model: str, to: Location
) -> dict[str, Any]:
    """Writes the summaries and the rejected rows, and returns their counts."""
    survey, spark = catalogue.survey, catalogue.rows.sparkSession
    rows = spark.range(0).select(*(F.lit(None).cast(kind).alias(name) for name, kind in table.COLUMNS.items()))
    if previous and survey.unchanged:
        rows = rows.unionByName(previous.join(survey.ids(unchanged=True), "product_id", "left_semi"))
    if plan.changed:
        changed = table.with_results(plan.changed, parts) if parts else plan.changed
        rows = rows.unionByName(table.finished(changed, model))
    rows = rows.repartition(math.ceil(survey.products / _PRODUCTS_PER_FILE) or 1, "product_id")
    totals = _write_and_count(rows.sortWithinPartitions("product_id"), to / SUMMARIES, survey.products > 0)
    dropped = {reason: totals.pop(reason) for reason in DROP_REASONS} | dict(survey.problems)
    if (totals["products"], totals["rows_used"] + sum(dropped.values())) != (survey.products, survey.rows):
        raise InputError("The input changed while it was being read, so nothing was published; run the job again.")
    catalogue.rejected().write.parquet((to / REJECTED).spark_uri)
    totals["faults"] = {fault: totals.pop(fault) for fault in FAULTS}
    return {**totals, "rows_read": survey.rows, "rows_rejected": survey.problems.total(), "dropped": dropped}


def samples(spark: SparkSession, snapshot: Location) -> list[tuple[str, str]]:
    rows = spark.read.schema(table.schema()).parquet(literal((snapshot / SUMMARIES).spark_uri))
    shown = rows.where(F.col("status") == OK).select(F.coalesce("product_name", "product_id"), "summary")
    return [(name, summary) for name, summary in shown.take(3)]


def _write_and_count(rows: DataFrame, to: Location, has_rows: bool) -> dict[str, Any]:
    statuses = (OK, TOO_FEW_REVIEWS, NOT_ENGLISH, FAILED)
    measures = {
        "products": F.count("*"),
        **{status: F.count(F.when(F.col("status") == status, 1)) for status in statuses},
        "rows_used": F.sum("review_count"),
        "reviews_not_english": F.sum("reviews_not_english"),
        **{reason: F.sum(f"dropped_rows.{reason}") for reason in DROP_REASONS},
        **{fault: F.sum(f"faults.{fault}") for fault in FAULTS},
        "fell_back": F.count_if("fell_back"),
        "with_alerts": F.count_if(F.size("alerts") > 0),
    }
    observation = Observation()
    rows.observe(observation, *(measure.alias(name) for name, measure in measures.items())).write.parquet(to.spark_uri)
    return {name: (has_rows and observation.get[name]) or 0 for name in measures}
