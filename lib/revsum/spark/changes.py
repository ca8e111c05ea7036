"""Which products have changed, by fingerprints of their rows and of all else that their row depends on."""

import functools
import hashlib
from collections import Counter
from dataclasses import dataclass
from importlib import resources

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from revsum.config import Config
from revsum.opinions.selection import FAILED
from revsum.spark.shipping import ModelFiles
from revsum.spark.table import TO_READ

_DECISIVE_PACKAGES = ("engine", "inference", "models", "opinions", "spark")


def recipe(model: ModelFiles, config: Config) -> str:
    """A digest of the models, and of the settings and the code that can change a row."""
    checks = {"evidence", "aspects", "alerts"}
    decisive = {"selection": True, "decoding": True, "engine": {"precision"}, "checks": checks}
    settings = config.model_dump_json(include=decisive)  # type: ignore[arg-type]
    return hashlib.sha256(repr((model.label, model.checker, model.lexicon, settings)).encode() + _code()).hexdigest()


@functools.cache
def _code() -> bytes:
    files = (file for package in _DECISIVE_PACKAGES for file in (resources.files("revsum") / package).iterdir())
    return b"".join(sorted(hashlib.sha256(file.read_bytes()).digest() for file in files if file.name.endswith(".py")))


def row_digest() -> Column:
    return F.xxhash64("review_id", "text", "rating", "date", "is_old", "product_name", F.col("given_id") == "")


def digest_sums(digest: Column) -> list[Column]:
    """Sums, so that order and partitioning do not matter; of halves, so that they cannot overflow."""
    halves = {"high": F.shiftright(digest, 32), "low": digest.bitwiseAND(0xFFFFFFFF)}
    return [F.count("*").alias("rows"), *(F.sum(half).alias(name) for name, half in halves.items())]


def with_fingerprint(products: DataFrame, names: DataFrame | None, recipe: str) -> DataFrame:
    named = (
        products.join(names, "product_id", "left")
        if names
        else products.withColumn("listed_name", F.lit(None).cast("string"))
    )
    return named.withColumn("fingerprint", F.md5(F.concat_ws(" ", F.lit(recipe), "rows", "high", "low", "listed_name")))


def reading_fingerprint(recipe: str) -> Column:
    read = F.concat_ws("\n", F.lit(recipe), "leaning", *TO_READ)
    return F.when(F.col("texts").isNotNull(), F.md5(read))


@dataclass(frozen=True)
class Survey:
    """The result of one pass over the input, in which no text is shuffled."""

    table: DataFrame
    """`product_id` and `unchanged`, cached."""
    products: int
    unchanged: int
    rows: int
    problems: Counter[str]
    problem_lines: int
    """One malformed row can be many lines that an unclosed quote has swallowed."""

    def ids(self, unchanged: bool) -> DataFrame:
        ids = self.table.where(F.col("product_id").isNotNull() & (F.col("unchanged") == unchanged)).select("product_id")
        return F.broadcast(ids) if (self.unchanged if unchanged else self.products - self.unchanged) < 1e6 else ids


def survey(rows: DataFrame, names: DataFrame | None, previous: DataFrame | None, recipe: str) -> Survey:
    lines = F.when(F.col("problem") == "malformed", F.regexp_count("row", F.lit(r"\n\S")) + 1).otherwise(1)
    sums = rows.select("product_id", "problem", row_digest().alias("digest"), lines.alias("lines"))
    sums = sums.groupBy("product_id", "problem").agg(*digest_sums(F.col("digest")), F.sum("lines").alias("lines"))
    table, unchanged = with_fingerprint(sums, names, recipe), F.lit(False)
    if previous:
        known = previous.where(F.col("status") != FAILED).select("product_id", F.col("fingerprint").alias("known"))
        table, unchanged = table.join(known, "product_id", "left"), F.col("fingerprint").eqNullSafe(F.col("known"))
    table = table.select("product_id", "problem", "rows", "lines", unchanged.alias("unchanged")).persist()
    groups = (
        table.groupBy("problem", "unchanged")
        .agg(F.count("*").alias("products"), F.sum("rows").alias("rows"), F.sum("lines").alias("lines"))
        .collect()
    )
    return Survey(
        table,
        products=sum(group.products for group in groups if not group.problem),
        unchanged=sum(group.products for group in groups if group.unchanged),
        rows=sum(group.rows for group in groups),
        problems=Counter({group.problem: group.rows for group in groups if group.problem}),
        problem_lines=sum(group.lines for group in groups if group.problem),
    )
