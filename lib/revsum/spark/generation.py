"""Runs the model over pending products, with a progress bar, and keeps count of what happened."""

import functools
import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from pyspark.sql import Column, DataFrame, Observation, SparkSession
from pyspark.sql import functions as F

from revsum.config import Config
from revsum.errors import ModelError
from revsum.publishing.guards import check_failures
from revsum.spark import table
from revsum.spark.failures import explained
from revsum.spark.progress import following
from revsum.spark.session import is_local
from revsum.spark.shipping import ModelFiles
from revsum.spark.tasks import Capacity, spread


@contextmanager
def loading_meanwhile(spark: SparkSession, model: ModelFiles, config: Config, products: int) -> Iterator[None]:
    """Where one worker will do, it loads the model while Spark plans. A small job is little more than those two."""
    context = spark.sparkContext

    def load() -> None:
        from revsum.spark.udfs import summarizing

        capacity = Capacity.of(context, config, products, 0)
        if capacity.is_capped and capacity.workers == 1:
            udf = summarizing(config, model.ship(context), True, capacity, context.accumulator(0))
            spark.range(1, numPartitions=1).select(udf(F.lit("{}"))).collect()

    with ThreadPoolExecutor(1) as pool:
        if products and model.adapter:
            pool.submit(load)  # if it fails, so will the job's own try, which reports it
        yield


class Generation:
    def __init__(self, spark: SparkSession, model: ModelFiles, config: Config, products: int, summaries: int) -> None:
        """Of the `products`, so many need a summary, and the rest only their aspects and alerts."""
        self.summaries = summaries
        self.context, self.model, self.config, self.products = spark.sparkContext, model, config, products
        self.tried = self.failed = self.without_graph = 0
        self.workers: set[str] = set()
        self.errors: list[str] = []
        self._newly_failed = 0
        self._done = self.context.accumulator(0)
        base_bytes = sum(file.stat().st_size for file in model.base.values()) if summaries else 0
        self._capacity = functools.partial(Capacity.of, self.context, config, products, base_bytes)
        self._first_capacity = self._capacity()

    def capacity(self) -> Capacity:
        """On a cluster it follows the executors. On one machine it is fixed, as the workers now hold the memory."""
        return self._first_capacity if is_local(self.context.master) else self._capacity()

    def run(self, pending: DataFrame, count: int, save: Callable[[DataFrame], object]) -> None:
        """`save` gets a frame with the columns of a part, and must run exactly one action on it."""
        from revsum.spark.udfs import summarizing  # a night with no change need not wait for pandas

        capacity, observation = self.capacity(), Observation()
        with explained(ModelError, "Summarising stopped"):
            shipped = self.model.ship(self.context) if self.summaries else None
            udf = summarizing(self.config, shipped, bool(self.summaries), capacity, self._done)
            work = F.to_json(F.struct(*table.TO_READ, "leaning", "topics", "suspects"))
            kinds = f"{table.schema(*table.RESULTS)}, without_graph long, error string, worker string"
            results = spread(pending, capacity.tasks(count)).withColumn("result", udf(work))
            results = results.withColumn("result", F.from_json("result", kinds))
            written = results.observe(observation, *_measures()).select(
                *table.KEYS,
                *(f"result.{name}" for name in table.RESULTS),
                F.current_timestamp().alias("generated_at"),
            )
            save(written)
        seen = observation.get
        self.tried += seen["tried"]
        self.failed += seen["failed"]
        self.without_graph += seen["without_graph"] or 0
        self._newly_failed += seen["newly_failed"]
        self.workers.update(seen["workers"].splitlines())
        self.errors = list(dict.fromkeys(filter(None, [*self.errors, seen["error"]])))[:10]

    def check(self) -> None:
        """A product that failed last night too is no news, and must not stop tonight's snapshot."""
        check_failures(self._newly_failed, self.summaries, next(iter(self.errors), None), self.config.publish)

    def describe_workers(self) -> list[dict[str, Any]]:
        return [json.loads(worker) for worker in sorted(self.workers)]

    def progress(self) -> AbstractContextManager[None]:
        return following("Summarising", "product", lambda: (self._done.value, self.products))


def _measures() -> list[Column]:
    failed = F.col("result.error").isNotNull()
    return [
        F.count("texts").alias("tried"),
        F.count(F.when(failed, 1)).alias("failed"),
        F.count(F.when(failed & ~F.col("failed_before"), 1)).alias("newly_failed"),
        F.concat_ws("\n", F.collect_set("result.worker")).alias("workers"),  # Spark 3.5 cannot hand over an array
        F.sum("result.without_graph").alias("without_graph"),
        F.min("result.error").alias("error"),
    ]
