import json
import shutil

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import revsum
from tests.reviews import CHECKED, cli, made_up, manifest, night, sample_by_product, save, table

pytestmark = pytest.mark.usefixtures("spark")
FIRE = "It caught fire while charging, so call me on 202-555-0143."


def review(product, name, text, rating=5):
    return {"product_id": product, "review_id": name, "text": text, "rating": rating}


ROWS = [
    *(
        review("lamp", f"a{n}", f"The battery life is great.<br />Day {n}, and its look is to die for.")
        for n in range(2000)
    ),
    *(review("lamp", f"b{n}", f"The  cables are terrible, all {n} of them. I will not go back.", 2) for n in range(7)),
    review("lamp", "fire", f"{'It is white. ' * 300}{FIRE}"),
    review("lone", "only", "The soup gave us food poisoning.", 1),
    *sample_by_product()["kettle-01"],
    *made_up("mug"),
]


@pytest.fixture(scope="module")
def first(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checked")
    night(save(folder / "in.jsonl", ROWS), folder / "out", *CHECKED, "engine.device=cpu", model="fast")
    return folder / "out"


def test_each_sentence_has_reviews_and_a_verbatim_quote(first, fast):
    texts, rows = {row["review_id"]: row["text"] for row in ROWS}, table(first)
    for name in ("lamp", "kettle-01", "mug"):
        assert " ".join(sentence["text"] for sentence in rows[name]["sentences"]) == rows[name]["summary"]
        assert all(sentence["quote"] in texts[sentence["review_ids"][0]] for sentence in rows[name]["sentences"])
    (expected,) = fast.summarize([sample_by_product()["kettle-01"]])
    assert rows["kettle-01"]["sentences"] == json.loads(json.dumps([vars(one) for one in expected.sentences]))
    counts = manifest(first)["counts"]
    assert counts["faults"]["unsupported"] == sum(
        row["faults"]["unsupported"] for row in rows.values() if row["faults"]
    )


def test_mentions_are_counted_over_all_reviews_and_polarity_over_ten(first):
    found = {aspect.pop("name"): aspect for aspect in table(first)["lamp"]["aspects"]}
    expected = {"mentions": 2000, "positive": 10, "neutral": 0, "negative": 0, "quote": "The battery life is great."}
    assert found["battery life"] == expected
    assert (found["cable"]["mentions"], found["cable"]["negative"]) == (7, 7)
    assert "back" not in found


def test_one_report_among_thousands_surfaces_masked_and_needs_no_summary(first):
    rows, quote = table(first), FIRE.replace("202-555-0143", "[phone]")
    assert rows["lamp"]["alerts"] == [{"kind": "fire_or_shock", "review_id": "fire", "quote": quote}]
    assert (rows["lone"]["status"], rows["lone"]["alerts"][0]["kind"]) == ("too_few_reviews", "illness")
    assert (rows["mug"]["alerts"], manifest(first)["counts"]["with_alerts"]) == ([], 2)


def test_new_notes_need_no_summariser_and_equal_a_full_run(first, tmp_path):
    out = shutil.copytree(first, tmp_path / "out")
    source = save(tmp_path / "in.jsonl", [*ROWS, review("lamp", "shock", "The switch gave me an electric shock.")])
    counts = night(source, out, *CHECKED, "engine.device=cpu", "model.base=/gone", model="fast")
    incremental = table(out)
    assert (counts["generated"], len(incremental["lamp"]["alerts"])) == (0, 2)
    night(source, out, "--full", *CHECKED, "engine.device=cpu", model="fast")
    assert table(out) == incremental


def test_a_snapshot_without_the_checks_columns_opens_and_is_followed(first, tmp_path):
    out = shutil.copytree(first, tmp_path / "out")
    (file,) = out.glob("snapshots/*/summaries/*.parquet")
    as_in_the_first_release(file)
    assert revsum.load(out).sentences.isna().all()
    assert cli("report", out, "--output", tmp_path / "old.html").code == 0
    assert night(save(tmp_path / "in.jsonl", [row for row in ROWS if row["product_id"] != "lamp"]), out, *CHECKED)["ok"]
    assert cli("report", out, "--output", tmp_path / "new.html").code == 0
    assert not pd.isna(revsum.load(out).alerts).any()


def as_in_the_first_release(file):
    rows = pq.read_table(file).drop_columns(["faults", "fell_back"])
    for name in ("sentences", "aspects", "alerts"):
        rows = rows.set_column(rows.schema.get_field_index(name), name, pa.nulls(len(rows), rows[name].type))
    pq.write_table(rows, file, use_deprecated_int96_timestamps=True)
    file.with_name(f".{file.name}.crc").unlink(missing_ok=True)
