import gzip
import shutil

import duckdb
import pandas as pd
import pytest

import revsum
from revsum.storage import locate
from tests.reviews import CHECKED, catalogue, json_lines, made_up, manifest, night, save, summarize, table

pytestmark = pytest.mark.usefixtures("spark")
ROWS = [*catalogue(6), *made_up("big", 400), *made_up("small", 2)]


@pytest.fixture(scope="module")
def first_night(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    result = summarize(save(folder / "reviews.jsonl", ROWS), folder / "out")
    assert result.code == 0, result.error
    return folder, result


@pytest.fixture
def out(first_night, tmp_path):
    """An output that holds one night of ROWS."""
    return shutil.copytree(first_night[0] / "out", tmp_path / "out [copy]")


def test_a_run_ends_with_its_counts_and_some_summaries(first_night):
    folder, result = first_night
    assert "8 products: 7 generated, 0 carried, 0 resumed, 1 too_few_reviews" in result.out
    assert table(folder / "out")["big"]["summary"][:40] in result.out
    assert sorted(path.name for path in (folder / "out").iterdir()) == [
        "_symlink_format_manifest",
        "latest.json",
        "snapshots",
    ]


def test_duckdb_reads_typed_columns_through_the_symlink_manifest(first_night):
    files = (first_night[0] / "out/_symlink_format_manifest/manifest").read_text().splitlines()
    rows = duckdb.read_parquet(files)
    types = dict(zip(rows.columns, map(str, rows.types), strict=True))
    assert types["sentences"].replace('"', "") == "STRUCT(text VARCHAR, review_ids VARCHAR[], quote VARCHAR)[]"
    assert (types["rating_histogram"], types["last_review_at"]) == ("BIGINT[]", "TIMESTAMP WITH TIME ZONE")
    found = rows.filter("product_id in ('big', 'small')").select("status, review_count, reviews_read, summary is null")
    assert found.fetchall() == [("ok", 400, 16, False), ("too_few_reviews", 2, 0, True)]


def test_an_unchanged_night_starts_no_worker_and_keeps_every_row(out, tmp_path):
    before = revsum.load(out)
    counts = night(save(tmp_path / "shuffled.jsonl", ROWS[::-1]), out)
    assert (counts["generated"], counts["carried"], counts["unchanged"]) == (0, 7, 8)
    assert manifest(out)["workers"] == []
    pd.testing.assert_frame_equal(revsum.load(out), before)


def test_an_incremental_night_equals_a_full_one(out, tmp_path):
    rows = [dict(row) for row in ROWS if row["product_id"] != "p00" and row["review_id"] != "p01-000"]
    by_id = {row["review_id"]: row for row in rows}
    by_id["p02-001"]["text"] = "Edited: the zip works well."
    by_id["p03-001"]["date"] = "2026-05-05"
    source = save(tmp_path / "next.jsonl", [*rows, *made_up("new"), made_up("big", 401)[-1], made_up("small", 3)[-1]])
    files, written = locate(out).files(), revsum.load(out).set_index("product_id").generated_at

    assert summarize(source, out, "--dry-run").out == "4 of 8 products would be summarised.\n"
    assert locate(out).files() == files

    counts, incremental = night(source, out), table(out)
    assert (counts["generated"], counts["carried"], counts["unchanged"]) == (4, 4, 2)
    assert "p00" not in incremental
    assert "2 times" not in incremental["p01"]["summary"]
    assert incremental["big"]["review_count"] == 401
    kept = ["big", "p03", "p04"]
    assert list(revsum.load(out).set_index("product_id").generated_at[kept]) == list(written[kept])

    assert night(source, out, "--full")["generated"] == 8
    assert table(out) == incremental


def test_another_setting_summarises_afresh(out, first_night):
    result = summarize(first_night[0] / "reviews.jsonl", out, "--dry-run", "selection.max_reviews=8")
    assert result.out.startswith("7 of 8")


def test_since_names_and_rejects_are_all_accounted_for(out, tmp_path):
    dates = pd.DataFrame(ROWS).assign(date=lambda rows: pd.to_datetime(rows.date).dt.strftime("%d/%m/%Y"))
    dates.to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "b.jsonl").write_text(json_lines([ROWS[3], {"text": "No product."}]) + '{"product_id": "cut sho\n')
    (tmp_path / "meta.json").write_text("{'asin': 'big', 'title': 'Big Mug'}\n{'asin': 'unsold', 'title': 'Hat'}\n")
    more = "--input", tmp_path / "b.jsonl", "--since", "2025-02-14", "--products", tmp_path / "meta.json"
    counts, rows = night(tmp_path / "a.csv", out, *more), table(out)
    old = sum(row["date"] < "2025-02-14" for row in ROWS)
    dropped = {reason: count for reason, count in counts["dropped"].items() if count}
    assert dropped == {"before_since": old, "repeated_id": 1, "no_product_id": 1, "malformed": 1}
    assert counts["rows_read"] == len(ROWS) + 3 == counts["rows_used"] + sum(dropped.values())
    assert (len(rows), rows["big"]["product_name"], rows["p00"]["review_count"]) == (8, "Big Mug", 3)
    rejected = pd.read_parquet(out / "snapshots" / manifest(out)["run_id"] / "rejected").set_index("reason")
    assert rejected.row["malformed"] == '{"product_id": "cut sho'
    assert rejected.file["malformed"].endswith("b.jsonl")


@pytest.mark.parametrize(
    ("name", "content", "code", "advice"),
    [
        ("few.jsonl", json_lines(catalogue(3)).encode(), 6, "publish.min_products_share=0"),
        ("none.csv", b"product_id,text\n", 6, "publish.min_products_share=0"),
        ("nothing.jsonl", b"", 6, "publish.min_products_share=0"),
        ("noise.jsonl", (json_lines(ROWS) + "noise\n" * 50).encode(), 6, "publish.max_unreadable_share=1"),
        ("cut.jsonl.gz", gzip.compress(json_lines(made_up("p", 9000)).encode())[:-999], 3, "cut.jsonl.gz"),
    ],
    ids=["few products", "no rows", "no bytes", "many unreadable rows", "a cut download"],
)
def test_a_collapsed_input_changes_nothing(out, tmp_path, name, content, code, advice):
    files = locate(out).files()
    (tmp_path / name).write_bytes(content)
    result = summarize(tmp_path / name, out)
    assert (result.code, result.error.count("\n")) == (code, 1)
    assert advice in result.error
    assert locate(out).files() == files


def test_since_needs_dates(tmp_path):
    source = save(tmp_path / "undated.jsonl", [{"product_id": "p", "text": "Fine."}])
    assert "--since needs dates" in summarize(source, tmp_path / "out", "--since", "2025-01-01").error


def test_the_override_publishes_even_an_empty_table(out, tmp_path):
    (tmp_path / "none.csv").write_text("product_id,text\n")
    assert night(tmp_path / "none.csv", out, "publish.min_products_share=0")["products"] == 0
    assert revsum.load(out).empty


def test_a_second_run_on_a_disk_is_turned_away(out, first_night):
    with locate(out).lock():
        assert summarize(first_night[0] / "reviews.jsonl", out).code == 7


def test_an_output_holds_one_query_and_carries_it_over(spark, fast, tmp_path):
    rows, out, query = [*made_up("mug", 60), *made_up("pan", 3)], tmp_path / "out", ["--query", "lid,unicorn"]
    night(save(tmp_path / "in.jsonl", rows), out, *query, CHECKED[0], "engine.device=cpu", model="fast")
    source = save(tmp_path / "in.jsonl", [*rows, rows[0] | {"review_id": "more", "text": ""}])
    assert night(source, out, *query, CHECKED[0], "engine.device=cpu", model="fast")["carried"] == 2
    (expected,), found = fast.summarize([rows[:60]], ["lid"]), table(out)
    assert (found["mug"]["summary"], found["mug"]["query"], found["pan"]["query"]) == (expected.text, "lid", None)
    refused = summarize(source, out, "--full")
    assert (refused.code, "lid,unicorn" in refused.error) == (2, True)
