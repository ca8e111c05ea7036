import datetime
import random

import pytest
from pyspark.sql import functions as F

import revsum
from revsum.config import Columns, Input, Selection
from revsum.opinions.selection import select
from revsum.spark import reviews
from revsum.spark.layouts import Layout
from revsum.spark.readers import standardize
from revsum.spark.rows import review_rows
from revsum.spark.tasks import spread
from tests.reviews import catalogue, made_up, sample

SCHEMA = "product_id string, review_id string, text string, rating double, date string"
PIECES = [
    *(
        "the",
        "and",
        "Lid",
        "lid",
        "it's",
        "muy",
        "el",
        "que",
        "das ist",
        "очень",
        "É",
        "é",
        "👍",
        "nan",
        "NULL",
        ",",
        ".",
    ),
    *(" ", "  ", "\n", "\t", "\xa0", "\u2028", "<br />", "<a href='x'>", "<3", "&nbsp;", "&amp;", "[[VIDEOID:1a]]"),
    *("Length:: 0:41 Mins", "<script>x</script>", "word " * 25, "long " * 500),
]


def frame(spark, rows):
    return spark.createDataFrame(rows, SCHEMA)


def products(spark, rows, query=()):
    typed = review_rows([standardize(frame(spark, rows), Layout.reviews(Columns()), "rows")], Input())
    return {
        row.product_id: row for row in reviews.products(reviews.marked(typed), Selection(query=query), True).collect()
    }


@pytest.mark.parametrize("query", [[], ["lids", "das ist", "é", "<3"]], ids=str)
def test_spark_and_python_select_the_same_reviews(spark, query):
    choose = random.Random(0)
    groups = {
        f"p{number}": [
            {
                "product_id": f"p{number}",
                "review_id": choose.choice([None, f"r{choose.randrange(60)}"]),
                "text": choose.choice(["", " "]).join(choose.choices(PIECES, k=choose.randrange(6))),
                "rating": choose.choice([None, 0.5, 1.0, 2.5, 3.0, 4.0, 4.4, 5.0, 5.0][number % 5 :]),
                "date": choose.choice([None, "2024-01-02", "2025-03-04"]),
            }
            for _ in range(choose.choice([1, 4, 5, 20, 150]))
        ]
        for number in range(120)
    }
    found = products(spark, [review for group in groups.values() for review in group], query)
    for name, group in groups.items():
        status, reading = select(group, Selection(query=query))
        assert (found[name].status, found[name].texts or [], found[name].leaning) == (
            status,
            reading.texts,
            reading.leaning,
        )
        both = zip(found[name].originals or [], found[name].texts or [], strict=True)
        assert [original or text for original, text in both] == list(reading.originals)
    assert {row.status for row in found.values()} == {"ok", "too_few_reviews", "not_english"}
    assert {row.leaning for row in found.values()} == {-1, 0, 1}


def test_statistics_count_each_review_once(spark):
    rows = [
        ("p", "1", "Sturdy", 5.0, "2020-01-01"),
        ("p", "2", "STURDY ", 4.0, "2021-01-01"),
        ("p", "3", "Fine at first", 5.0, "2020-01-01"),
        ("p", "3", "Broke later", 1.0, "2020-06-01"),
        ("p", "4", "nan", 2.0, "2022-06-01"),
        ("p", "5", "muy bueno", 3.0, None),
        *[("p", None, "No id", None, None)] * 2,
        ("silent", "1", None, None, None),
    ]
    found = products(spark, rows)
    row = found["p"]
    assert (row.review_count, row.reviews_not_english, sorted(row.texts)) == (4, 1, ["Broke later", "No id", "Sturdy"])
    assert (row.mean_rating, row.rating_histogram) == (3.0, [1, 1, 1, 1, 1])
    assert row.last_review_at.astimezone(datetime.timezone.utc).date() == datetime.date(2022, 6, 1)
    assert row.dropped_rows.asDict() == {"before_since": 0, "repeated_id": 2, "empty_text": 1, "repeated_text": 1}
    assert (found["silent"].status, found["silent"].mean_rating) == ("too_few_reviews", None)


def test_tasks_get_equal_tokens_whatever_the_bytes(spark):
    rows = [(f"p{n}", ["x" * 400] * (1 + n % 16)) for n in range(140)]
    dealt = spread(spark.createDataFrame(rows, "product_id string, texts array<string>").coalesce(1), 7)
    loads = [row[1] for row in dealt.groupBy(F.spark_partition_id()).agg(F.sum(F.size("texts"))).collect()]
    assert len(loads) == 7
    assert max(loads) < 1.05 * min(loads)


def test_a_huge_product_is_capped_and_never_split_and_the_model_runs_once(spark, monkeypatch):
    from revsum.spark import generation

    runs = []
    monkeypatch.setattr(generation.Generation, "check", lambda self: runs.append(self))
    session = spark.newSession()
    session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", "2")
    rows = [review | {"rating": float(review["rating"])} for review in made_up("huge", 5000) + catalogue(5)]
    result = revsum.spark.summarize(frame(session, rows).repartition(5), "lexrank")
    assert result.where("summary is not null").count() == 6
    huge = result.where("product_id = 'huge'").collect()
    assert [(row.review_count, row.reviews_read) for row in huge] == [(5000, 16)]
    assert runs[0]._done.value == 6


def test_a_dataframe_gets_the_summary_that_python_does(spark, fast):
    rows = [review | {"product_id": "all", "rating": float(review["rating"])} for review in sample()[:100]]
    (row,) = revsum.spark.summarize(frame(spark, rows), settings={"engine.device": "cpu"}).collect()
    assert row.summary == fast.summarize([rows])[0].text
