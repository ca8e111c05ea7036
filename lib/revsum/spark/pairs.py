"""Leave-one-out pairs: each review is a target, and the product's reviews most like it are its sources."""

import random
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from revsum.config import Pairs
from revsum.opinions.aspects import Lexicon
from revsum.opinions.cleaning import clean
from revsum.publishing.pairs import TRAIN, VALIDATION
from revsum.spark.reviews import marked

_SCHEMA = "product_id string, split string, target string, sources array<string>, query array<string>"


def readable(rows: DataFrame) -> DataFrame:
    """Each product's distinct English reviews."""
    return marked(rows.where(F.col("problem").isNull())).where("readable").select("product_id", "text")


def groups(reviews: DataFrame, settings: Pairs) -> DataFrame:
    """A row for each product with enough reviews: its `split`, and its capped `texts`, which no other row has."""
    words = F.regexp_count("text", F.lit(" ")) + 1
    letters = F.regexp_replace(F.lower("text"), r"&(?:amp;)*#?\w+;|[^a-z0-9]", "")
    reviews = reviews.where(words.between(settings.min_words, settings.max_words)).withColumn("key", F.md5(letters))
    reviews = reviews.withColumn("size", F.count("*").over(Window.partitionBy("product_id")))
    # Variants of a product share reviews. The largest keeps them, so no text can be in two splits.
    owner = F.row_number().over(Window.partitionBy("key").orderBy(F.desc("size"), "product_id", "text"))
    rank = F.row_number().over(Window.partitionBy("product_id").orderBy("key"))
    kept = reviews.withColumn("owner", owner).where("owner = 1").withColumn("rank", rank)
    products = kept.where(F.col("rank") <= settings.max_reviews).groupBy("product_id")
    texts = products.agg(F.array_sort(F.collect_list(F.struct("key", "text")))["text"].alias("texts"))
    held_out = F.pmod(F.xxhash64("product_id"), F.lit(10_000)) < 10_000 * settings.validation_share
    return texts.where(F.size("texts") > settings.sources).withColumn(
        "split", F.when(held_out, VALIDATION).otherwise(TRAIN)
    )


def leave_one_out(products: DataFrame, aspects: Sequence[str], sources: int) -> DataFrame:
    """A product's pairs stand together, and products are in the order of a hash: any first part is a fair sample."""
    lexicon = Lexicon(aspects)

    def pair(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for product in batch.to_pylist():
                yield _pairs(product["product_id"], product["split"], product["texts"], lexicon, sources)

    return products.orderBy(F.md5("product_id")).mapInArrow(pair, _SCHEMA)


def _pairs(product: str, split: str, reviews: list[str], lexicon: Lexicon, sources: int) -> pa.RecordBatch:
    from revsum.opinions.overlap import nearest  # the driver need not wait for scipy and nltk

    texts, order = [clean(review) for review in reviews], random.Random(product)
    targets, queries = pa.array(texts), [lexicon.find(text) for text in texts]
    starts = pa.array(np.arange(len(texts) + 1, dtype=np.int32) * sources)
    return pa.RecordBatch.from_pydict(
        {
            "product_id": [product] * len(texts),
            "split": [split] * len(texts),
            "target": targets,
            "sources": pa.ListArray.from_arrays(starts, targets.take(nearest(texts, sources).ravel())),
            "query": pa.array([order.sample(query, len(query)) for query in queries], pa.list_(pa.string())),
        }
    )
