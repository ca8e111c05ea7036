"""`revsum.spark.summarize`: reviews in a DataFrame, summaries in a DataFrame."""

import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from revsum.config import load_config
from revsum.spark import table
from revsum.spark.catalogue import Catalogue
from revsum.spark.generation import Generation
from revsum.spark.layouts import Layout
from revsum.spark.readers import standardize
from revsum.spark.shipping import ModelFiles

_ORIGIN = "the DataFrame"


def summarize(
    reviews: DataFrame,
    model: str | os.PathLike[str] = "fast",
    settings: Mapping[str, Any] | None = None,
    query: Sequence[str] | None = None,
) -> DataFrame:
    """A row for each product, with the columns of a snapshot. `settings` go by dotted key.

    The model runs now, and once: the result is held by the executors, so that no later action runs it again.
    """
    asked = {"selection.query": query} if query else {}
    config = load_config(overrides={**(settings or {}), **asked, "model.name": os.fspath(model)})
    files = ModelFiles.open(config)
    frame = standardize(reviews, Layout.reviews(config.input.columns), _ORIGIN)
    catalogue = Catalogue.of([frame], _ORIGIN, config, files)
    if catalogue.survey.problems:
        logging.getLogger("revsum").warning("Unreadable rows are left out: %s.", dict(catalogue.survey.problems))
    products = catalogue.changed_products().localCheckpoint()
    catalogue.survey.table.unpersist()
    pending = products.where(table.has_work()).withColumn("failed_before", F.lit(False))
    count, summaries = pending.agg(F.count("*"), F.count_if(table.is_pending())).collect()[0]
    if count:
        generation = Generation(reviews.sparkSession, files, config, count, summaries)
        written: list[DataFrame] = []
        with generation.progress():
            generation.run(pending, count, lambda frame: written.append(frame.localCheckpoint()))
        generation.check()
        products = table.with_results(products, written[0])
    return table.finished(products, files.label).localCheckpoint()
