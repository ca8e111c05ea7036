"""From review rows to one row a product: its statistics, and the reviews to read.

The rules are those of `opinions/selection.py`, which says what they are for. There is one shuffle, by product, and
no step holds a product's reviews in memory.
"""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from revsum.config import Selection
from revsum.opinions import aspects, cleaning, hazards, language, selection
from revsum.spark.changes import digest_sums, row_digest

DROP_REASONS = ("before_since", "repeated_id", "empty_text", "repeated_text")
_NO_TURN = 1 << 62
_MOST_SUSPECTS = 10_000
_STARS = range(6)  # 0 is unrated


def products(reviews: DataFrame, settings: Selection, alerts: bool) -> DataFrame:
    """Takes `marked` rows."""
    reviews = _with_suspect(_with_turn(reviews, settings.named_aspects), alerts)
    return _select(_aggregate(reviews, settings.max_reviews), settings)


def whole_text() -> Column:
    """As the reviewer left it. Most texts are that already, and for those `original` is null."""
    return F.coalesce("original", "text")


def plain(text: Column) -> Column:
    suspect = text.contains("<") | text.contains("[[") | text.contains("&nbsp;") | text.contains("Length::")
    text = F.when(suspect, F.regexp_replace(text, cleaning.MARKUP, " ")).otherwise(text)
    return F.trim(F.regexp_replace(text, cleaning.SPACES, " "))


def is_english(lower_case: Column) -> Column:
    return lower_case.rlike(language.ENGLISH) | ~lower_case.rlike(language.FOREIGN)


def marked(rows: DataFrame) -> DataFrame:
    """Adds why each row is `dropped`, if it is, and the `rank` of a readable one among those with its stars."""

    def place(among: list[str], *order: Column | str) -> Column:
        return F.row_number().over(Window.partitionBy("product_id", *among).orderBy(*order))

    text, dropped = F.col("text"), F.col("dropped")
    rows = rows.withColumn("digest", row_digest()).repartition("product_id")
    rows = rows.withColumns({"text": plain(text), "original": F.substring(text, 1, cleaning.MAX_ORIGINAL_CHARACTERS)})
    is_empty = (F.octet_length(text) < 6) & F.lower(text).isin(*cleaning.EMPTY_CELLS)
    rows = rows.withColumn("text", F.when(is_empty, "").otherwise(text))
    rows = rows.withColumns({"key": F.md5(F.lower(text)), "text": F.substring(text, 1, cleaning.MAX_CHARACTERS)})
    rows = rows.withColumn("original", F.when(F.col("original") != text, F.col("original")))
    rows = rows.withColumn(
        "dropped",
        F.when(F.col("is_old"), "before_since")
        .when(
            place(["review_id"], F.col("date").desc_nulls_last(), "text", "rating", "key", "original") > 1,
            "repeated_id",
        )
        .when(text == "", "empty_text"),
    )
    repeats = place(["key"], dropped.isNotNull(), "given_id", "text", "rating", "original", "review_id") > 1
    rows = rows.withColumn("dropped", F.coalesce(dropped, F.when(repeats, "repeated_text")))
    stars = F.when(F.col("rating").isNull(), 0).otherwise(F.greatest(F.lit(1), F.floor(F.col("rating") + 0.5)))
    rows = rows.withColumns({"stars": stars.cast("int"), "readable": dropped.isNull() & is_english(F.lower(text))})
    return rows.withColumn("rank", place(["readable", "stars"], "key"))


def _with_turn(rows: DataFrame, query: list[str]) -> DataFrame:
    turn = F.lit(_NO_TURN)
    for aspect in query:
        mentions = F.col("readable") & F.lower("text").rlike(aspects.pattern(aspect))
        so_far = Window.partitionBy("product_id").orderBy("key").rowsBetween(Window.unboundedPreceding, 0)
        turn = F.least(turn, F.when(mentions, F.count_if(mentions).over(so_far)))
    return rows.withColumn("turn", turn)


def _with_suspect(rows: DataFrame, alerts: bool) -> DataFrame:
    """A review that may hold an alert. Of a product with too many to read, those with the fewest stars."""
    if not alerts:
        return rows.withColumn("suspect", F.lit(None).cast("struct<review_id: string, text: string>"))
    rows = rows.withColumn("suspect", F.col("dropped").isNull() & F.lower(whole_text()).rlike(hazards.SUSPECT))
    place = F.row_number().over(Window.partitionBy("product_id", "suspect").orderBy("stars", "key"))
    review = F.struct("review_id", whole_text().alias("text"))
    return rows.withColumn("suspect", F.when(F.col("suspect") & (place <= _MOST_SUSPECTS), review))


def _aggregate(rows: DataFrame, max_reviews: int) -> DataFrame:
    dropped, readable, stars = F.col("dropped"), F.col("readable"), F.col("stars")
    counted = dropped.isNull() | dropped.isin("empty_text", "repeated_text")
    rating = F.when(counted, F.col("rating").cast("decimal(5, 4)"))  # a sum of doubles would depend on their order
    review = F.struct("key", "text", "original", "review_id", "stars", "rank", "turn")
    candidate = F.when(readable & (F.least("rank", "turn") <= max_reviews), review)
    name = F.when(F.col("product_name").isNotNull(), F.struct("date", "product_name"))
    return rows.groupBy("product_id").agg(
        *digest_sums(F.col("digest")),
        F.max(name)["product_name"].alias("product_name"),
        F.count_if(dropped.isNull()).alias("review_count"),
        F.count_if(dropped.isNull() & ~readable).alias("reviews_not_english"),
        F.try_divide(F.sum(rating).cast("double"), F.count(rating)).alias("mean_rating"),
        F.array(*(F.count_if(counted & (stars == star)) for star in _STARS[1:])).alias("rating_histogram"),
        F.max(F.when(counted, F.col("date"))).alias("last_review_at"),
        F.struct(*(F.count_if(dropped == reason).alias(reason) for reason in DROP_REASONS)).alias("dropped_rows"),
        F.array(*(F.count_if(readable & (stars == star)) for star in _STARS)).alias("strata"),
        F.collect_list(candidate).alias("candidates"),
        F.when(F.count("suspect") > 0, F.array_sort(F.collect_list("suspect"))).alias("suspects"),
    )


def _select(products: DataFrame, settings: Selection) -> DataFrame:
    def placed(review: Column) -> Column:
        place = (review["rank"] - 0.5) / F.col("strata")[review["stars"]]
        return F.struct(review["turn"].alias("turn"), place.alias("place"), review.alias("r"))

    best = F.slice(F.array_sort(F.transform("candidates", placed)), 1, settings.max_reviews)
    status = (
        F.when(F.col("review_count") < settings.min_reviews, selection.TOO_FEW_REVIEWS)
        .when(F.col("review_count") - F.col("reviews_not_english") < settings.min_reviews, selection.NOT_ENGLISH)
        .otherwise(selection.OK)
    )
    products = products.withColumns(
        {"status": status, "chosen": F.when(status == selection.OK, F.array_sort(best["r"]))}
    )
    stars = F.array_remove("chosen.stars", 0)
    mean = F.try_divide(F.aggregate(stars, F.lit(0), lambda total, star: total + star), F.size(stars))
    leaning = F.when(mean >= selection.LIKED_FROM, 1).when(mean < selection.DISLIKED_BELOW, -1).otherwise(0)
    read = {f"{name}s": F.col(f"chosen.{name}") for name in ("text", "original", "review_id")}
    return products.withColumns({**read, "leaning": leaning}).drop("strata", "candidates", "chosen")
