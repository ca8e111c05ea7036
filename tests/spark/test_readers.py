import bz2
import csv
import datetime
import gzip
import io
import json

import pandas as pd
import pytest

from revsum.config import Columns, Input
from revsum.errors import InputError
from revsum.spark.layouts import Layout
from revsum.spark.readers import read
from revsum.spark.rows import review_rows
from tests.reviews import json_lines

HEADER = ["product_id", "text", "rating", "date"]
ROWS = [
    ["0812995414", 'A "quoted" word, a comma; and\na second line', 5, "2015-09-04"],
    ["0812995414", 'Café, 12" wide, in C:\\temp\\', 1, "2015-09-04"],
    ["B01", "Plain", 3, "2015-09-04"],
]
CLEAN = [(product, text, float(rating), "2015-09-04", None) for product, text, rating, _ in ROWS]
SECONDS = 1441324800


def delimited(rows, **dialect):
    csv.writer(text := io.StringIO(), **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def objects(names, date="2015-09-04", **more):
    return [dict(zip(names, [*row[:3], date], strict=True)) | more for row in ROWS]


def table_of(names, date="2015-09-04"):
    return [names, *([*row[:3], date] for row in ROWS)]


CSV, JSONL = delimited([HEADER, *ROWS]), json_lines(objects(HEADER))
AMAZON = ["asin", "reviewText", "overall", "unixReviewTime"]
VARIANTS = {
    "clean.csv": CSV,
    "semicolons.csv": delimited([HEADER, *ROWS], delimiter=";"),
    "tabs.tsv": delimited([HEADER, *ROWS], delimiter="\t"),
    "excel.csv": "\ufeff" + delimited([HEADER, *ROWS], quoting=csv.QUOTE_ALL, lineterminator="\r\n"),
    "mixed line ends.csv": delimited([HEADER, ROWS[0]], lineterminator="\r\n") + delimited(ROWS[1:]),
    "old mac.csv": delimited([HEADER, *ROWS], lineterminator="\r", quoting=csv.QUOTE_ALL),
    "title.csv": "sep=,\nReviews, exported 2015,,\n,,,\n\n" + CSV,
    "empty rows [1].csv": delimited([HEADER, [], ROWS[0], [""] * 4, *ROWS[1:], [], []]),
    "capitals.CSV": delimited(table_of([" Product ID", "TEXT ", "Rating", "Date"], "4 Sep 2015")),
    "header twice.csv": delimited([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "trailing separators.csv": delimited([HEADER, *([*row, ""] for row in ROWS)]),
    "by spark.csv": delimited([HEADER, *ROWS], doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL),
    "fine food.csv": delimited(table_of(["ProductId", "Text", "Score", "Time"], SECONDS)),
    "clean.jsonl": JSONL,
    "windows.jsonl": "\ufeff" + JSONL.replace("\n", "\r\n\r\n"),
    "old mac.jsonl": JSONL.replace("\n", "\r"),
    "capitals.json": json_lines(objects(["Product_ID", "Text", "RATING", "Date"], "September 4, 2015")),
    "amazon2018.json.gz": json_lines(objects(AMAZON, SECONDS, style={"Size:": "L"}, vote="1,341")),
    "amazon2014.csv.bz2": delimited(table_of([*AMAZON[:3], "reviewTime"], "09 4, 2015")),
    "amazon2023.jsonl": json_lines(objects(["parent_asin", "text", "rating", "timestamp"], SECONDS * 1000, asin="x")),
    "yelp.json": json_lines(objects(["business_id", "text", "stars", "date"], "2015-09-04 00:00:00")),
}


def write(path, text):
    compress = {".gz": gzip.compress, ".bz2": bz2.compress}.get(path.suffix, bytes)
    path.write_bytes(compress(text if isinstance(text, bytes) else text.encode()))
    return path


def rows_of(spark, *uris, **columns):
    frames = read(spark, list(map(str, uris)), Layout.reviews(Columns(**columns)))
    rows = review_rows(frames, Input()).selectExpr("product_id", "text", "rating", "string(date(date))", "problem")
    return sorted(map(tuple, rows.collect()), key=str)


@pytest.mark.parametrize("name", VARIANTS)
def test_a_file_as_people_save_it_gives_the_clean_rows(spark, tmp_path, name):
    assert rows_of(spark, write(tmp_path / name, VARIANTS[name])) == CLEAN


def test_files_folders_globs_and_tables_mix(spark, tmp_path):
    (folder := tmp_path / "all" / "deeper").mkdir(parents=True)
    write(folder / "a.csv", CSV)
    write(folder / "README.md", "Not reviews.")
    write(tmp_path / "b.jsonl", JSONL)
    pd.DataFrame(objects(HEADER, pd.Timestamp("2015-09-04"))).to_parquet(folder / "nanoseconds.parquet")
    pd.DataFrame(objects(AMAZON, SECONDS)).to_parquet(tmp_path / "all" / "amazon.parquet")
    spark.createDataFrame(objects(HEADER, datetime.date(2015, 9, 4))).write.saveAsTable("shop_reviews")
    uris = tmp_path / "all", folder / "a.csv", tmp_path / "*.jsonl", "default.shop_reviews"
    assert rows_of(spark, *uris) == sorted(CLEAN * 5, key=str)


def test_a_partition_folder_is_a_column_and_its_ids_stay_text(spark, tmp_path):
    pd.DataFrame(objects(HEADER)[:2]).to_parquet(tmp_path, partition_cols=["product_id"])
    assert rows_of(spark, tmp_path) == CLEAN[:2]


@pytest.mark.parametrize("kind", ["csv", "json", "parquet"])
def test_column_names_may_hold_dots_and_spaces(spark, tmp_path, kind):
    frame = pd.DataFrame(objects(["item.id", "Review `Body` (en)", "rating", "date"]))
    options = {"orient": "records", "lines": True} if kind == "json" else {}
    getattr(frame, f"to_{kind}")(file := tmp_path / f"r.{kind}", **options)
    assert rows_of(spark, file, product_id="item.id", text="Review `Body` (en)") == CLEAN


def test_a_lone_quote_in_the_aws_tsv_is_text(spark, tmp_path):
    texts = ['"Best ever', 'A 7" screen"', "Plain"]
    lines = ["product_id\treview_headline\treview_body\tstar_rating", *(f"p\tHi\t{text}\t4" for text in texts)]
    assert {row[1] for row in rows_of(spark, write(tmp_path / "aws.tsv", "\n".join(lines)))} == set(texts)


@pytest.mark.parametrize(
    ("name", "text", "problems"),
    [
        ("a.csv", "product_id,text,rating\np,ok,5\np,one, too many,5\np,short\n", [None, "malformed", "malformed"]),
        ("a.csv", 'product_id,rating,text\np,5,ok\np,4,"never closed\nq,3,lost\n', [None, "malformed"]),
        ("a.csv", 'product_id,text,rating\np,"never closed,4\nq,lost,3\nq,"a, b",5\n', ["malformed"]),
        (
            "a.csv",
            "product_id,text,rating,date\n,x,5,\np,x,11,\np,x,5,soon\n",
            ["no_product_id", "bad_rating", "bad_date"],
        ),
        (
            "a.jsonl",
            '{"asin": "p", "reviewText": "x"}\n{"asin": "p"}\n{"asin": "p", "rev\n7\n',
            [None] * 2 + ["malformed"] * 2,
        ),
    ],
)
def test_a_broken_row_is_marked_and_never_merged(spark, tmp_path, name, text, problems):
    assert sorted((row[4] for row in rows_of(spark, write(tmp_path / name, text))), key=str) == sorted(
        problems, key=str
    )


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "a.csv",
            "sku,Body\n1,x\n",
            "sku, Body; add --set input.columns.product_id=NAME --set input.columns.text=NAME",
        ),
        ("a.jsonl", '{"sku": 1, "text": "x"}', "sku, text; add --set input.columns.product_id=NAME"),
        ("a.csv", "product_id,text,text\n1,x,y\n", "two columns"),
        ("a.csv", CSV.encode("utf-16"), "UTF-16"),
        ("a.csv", CSV.encode("cp1252"), "not UTF-8"),
        ("a.json", json.dumps(objects(HEADER), indent=2), "not JSON Lines"),
        ("a.xlsx", b"PK\x03\x04....", "save it as CSV"),
        ("a.jsonl", gzip.compress(JSONL.encode()), "must end in .gz"),
        ("a.parquet", b"PAR1 and no more", "Parquet"),
        ("a.csv", b"\0" * 9, "neither UTF-8 text nor Parquet"),
    ],
)
def test_an_unreadable_file_is_named_with_the_cause(spark, tmp_path, name, content, cause):
    with pytest.raises(InputError) as raised:
        rows_of(spark, write(tmp_path / name, content))
    assert str(tmp_path / name) in str(raised.value)
    assert cause in str(raised.value)


def test_a_large_file_that_cannot_be_split_gets_a_warning(spark, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("revsum.spark.readers._SLOW_BYTES", 10)
    read(spark, [str(write(tmp_path / name, JSONL)) for name in ("a.jsonl", "b.jsonl.gz")], Layout.reviews(Columns()))
    assert ["b.jsonl.gz cannot be split" in message for message in caplog.messages] == [True]
