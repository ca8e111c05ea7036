"""Each product's main aspects: how many of all its reviews mention each, and a stable sample of those."""

from collections.abc import Sequence

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from revsum.opinions import aspects
from revsum.spark.reviews import plain, whole_text

_ASPECTS, _SAMPLE, _LEAST_MENTIONS = 5, 10, 2


def main_topics(reviews: DataFrame, lexicon: Sequence[str]) -> DataFrame:
    """Takes marked rows, and gives `product_id` and `topics`: structs of `name`, `mentions` and `texts`.

    The main aspects are those that most reviews use as the name of a thing: "the back", and not just "go back".
    """
    names = aspects.names_by_form(lexicon)
    before, after = ("|".join(sorted(words)) for words in (aspects.BEFORE_A_THING, aspects.AFTER_A_THING))
    phrase = f"(?<![a-z0-9])(?:(?:{before}) )?{aspects.any_of(names)}(?: (?:{after}))?(?![a-z0-9])"
    text = F.translate(F.lower(plain(whole_text())), "-", " ")
    uses = reviews.where("readable").select(
        "product_id",
        "key",
        whole_text().alias("text"),
        F.explode(F.array_distinct(F.regexp_extract_all(text, F.lit(phrase), 0))).alias("use"),
    )
    pairs = F.split(F.lit("\n".join(f"{form}\t{name}" for form, name in names.items())), "\n")
    known = reviews.sparkSession.range(1).select(F.explode(pairs).alias("pair"))  # needs no Python worker
    known = known.select(*(F.split("pair", "\t")[at].alias(name) for at, name in enumerate(("form", "name"))))
    uses = uses.withColumn("form", F.regexp_replace("use", f"^(?:{before}) | (?:{after})$", ""))
    mentions = (
        uses.join(F.broadcast(known), "form", "inner")
        .groupBy("product_id", "name", "key")
        .agg(F.max(F.col("use") != F.col("form")).alias("is_thing"), F.first("text").alias("text"))
        .withColumn("place", F.row_number().over(Window.partitionBy("product_id", "name").orderBy("key")))
    )
    sample = F.array_sort(F.collect_list(F.when(F.col("place") <= _SAMPLE, F.col("text"))))
    topics = (
        mentions.groupBy("product_id", "name")
        .agg(F.count("*").alias("mentions"), F.count_if("is_thing").alias("as_thing"), sample.alias("texts"))
        .where((F.col("mentions") >= _LEAST_MENTIONS) & (F.col("as_thing") > 0))
    )
    by_use = Window.partitionBy("product_id").orderBy(F.desc("as_thing"), F.desc("mentions"), "name")
    main = topics.withColumn("place", F.row_number().over(by_use)).where(F.col("place") <= _ASPECTS)
    listed = F.collect_list(F.struct((-F.col("mentions")).alias("order"), "name", "mentions", "texts"))
    return main.groupBy("product_id").agg(F.array_sort(listed).alias("topics"))
