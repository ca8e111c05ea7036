"""Builds leave-one-out training pairs, and the aspect lexicon that their queries come from."""

import functools
from collections.abc import Sequence

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from revsum.config import Config, Input
from revsum.errors import InputError, StorageError
from revsum.pipelines.preflight import check_inputs
from revsum.publishing.pairs import TRAIN, VALIDATION, PairFolder
from revsum.spark import lexicon, pairs, readers
from revsum.spark.catalogue import Catalogue
from revsum.spark.failures import explained
from revsum.spark.layouts import Layout
from revsum.spark.progress import following_tasks
from revsum.spark.session import session
from revsum.storage import S3, Location, locate

_ROWS_PER_FILE = 50_000
_PRODUCTS_PER_BATCH = 64

Source = tuple[Sequence[str], Input]
"""Some URIs, and how to read them."""


def make_pairs(sources: Sequence[Source], root: Location, config: Config) -> str:
    uris, folder = [uri for group, _ in sources for uri in group], PairFolder(root)
    check_inputs(uris, root, None)
    with root.lock():
        folder.check_replaceable()
        root.check_writable()
        with session(config.spark, any(isinstance(place, S3) for place in [root, *map(locate, uris)])) as spark:
            spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", _PRODUCTS_PER_BATCH)
            return _run(spark, sources, ", ".join(uris), folder, config)


def _run(spark: SparkSession, sources: Sequence[Source], origin: str, folder: PairFolder, config: Config) -> str:
    settings = config.pairs
    with explained(InputError, f"Cannot read {origin}"), following_tasks("Reading", spark.sparkContext):
        catalogues = [_catalogue(spark, source, config) for source in sources]
        rows = functools.reduce(DataFrame.unionByName, (catalogue.rows for catalogue in catalogues))
        reviews = pairs.readable(rows).localCheckpoint()
        aspects = lexicon.mine(reviews)
        products = pairs.groups(reviews, settings).localCheckpoint()
        counts = {row[0]: row[1] for row in products.groupBy("split").agg(F.sum(F.size("texts"))).collect()}
    if not counts:
        raise InputError(
            f"No product in {origin} has {settings.sources + 1} English reviews of its own of {settings.min_words} to "
            f"{settings.max_words} words; see the settings pairs.sources, pairs.min_words and pairs.max_words."
        )
    with explained(StorageError, f"Cannot write to {folder.root}"), following_tasks("Pairing", spark.sparkContext):
        folder.clear()
        paired = pairs.leave_one_out(products, aspects, settings.sources)
        paired.write.option("maxRecordsPerFile", _ROWS_PER_FILE).parquet(folder.root.spark_uri, mode="append")
        folder.finish(aspects)
    unreadable = sum(catalogue.survey.problems.total() for catalogue in catalogues)
    return (
        f"Wrote {counts.get(TRAIN, 0):,} training and {counts.get(VALIDATION, 0):,} validation pairs of "
        f"{products.count():,} products, and {len(aspects):,} aspects, to {folder.root}"
    ) + (f"\n{unreadable:,} unreadable rows were left out." if unreadable else "")


def _catalogue(spark: SparkSession, source: Source, config: Config) -> Catalogue:
    uris, settings = source
    frames = readers.read(spark, uris, Layout.reviews(settings.columns))
    catalogue = Catalogue.of(frames, ", ".join(uris), config.model_copy(update={"input": settings}))
    catalogue.survey.table.unpersist()
    return catalogue
