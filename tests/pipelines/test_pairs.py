import pandas as pd
import pytest
from rouge_score.rouge_scorer import RougeScorer

from revsum.publishing.pairs import PairFolder
from revsum.storage import locate
from tests.reviews import SAMPLE, cli, made_up, save

SHORT = ["--set", "pairs.min_words=5", "--set", "pairs.validation_share=0.4", "--set", "pairs.max_reviews=40"]


def own_reviews(product, count):
    return [row | {"text": f"{row['text']} Mine is the {product}."} for row in made_up(product, count)]


@pytest.fixture(scope="module")
def built(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    rows = [row for number in range(8) for row in own_reviews(f"p{number}", 12)] + own_reviews("huge", 300)
    variants = [
        row | {"product_id": f"variant{n}", "text": row["text"].upper().replace(".", "&#46;")}
        for n in range(8)
        for row in own_reviews("p0", 11)
    ]
    repeat = rows[12] | {"review_id": "again", "text": rows[12]["text"] + "<br />!"}
    source = save(folder / "reviews.jsonl", [*rows, *variants, repeat, *own_reviews("small", 10)])
    result = cli("pairs", "--input", source, "--output", folder / "out", *SHORT)
    assert result.code == 0, result.error
    return folder / "out"


def test_each_review_is_a_target_once_and_never_its_own_source(built):
    pairs = pd.read_parquet(built)
    assert list(pairs) == ["product_id", "split", "target", "sources", "query"]
    assert pairs.product_id.value_counts().to_dict() == {"huge": 40} | {f"p{n}": 12 for n in range(8)}
    assert pairs.target.is_unique
    assert all(len({*row.sources} - {row.target}) == 10 for row in pairs.itertuples())
    texts = {split: {*rows.target, *rows.sources.explode()} for split, rows in pairs.groupby("split")}
    assert not texts["train"] & texts["validation"]


def test_the_sources_are_the_nearest_by_rouge_best_first(built):
    pairs, scorer = pd.read_parquet(built).query("product_id == 'huge'"), RougeScorer(["rouge1"], use_stemmer=True)
    for row in pairs.head(5).itertuples():
        score = {text: scorer.score(row.target, text)["rouge1"].fmeasure for text in pairs.target if text != row.target}
        assert [score[text] for text in row.sources] == pytest.approx(sorted(score.values(), reverse=True)[:10])


def test_a_query_holds_the_mined_aspects_of_its_target(built):
    aspects = set(PairFolder(locate(built)).aspects())
    assert 3 < len(aspects) <= 12
    for row in pd.read_parquet(built).itertuples():
        assert set(row.query) == aspects & set(row.target.split())


def test_pairs_on_s3_are_replaced_whole(spark, s3):
    (folder := PairFolder(locate(s3))).clear()
    (locate(s3) / "part-old.parquet").write(b"of an earlier run")
    result = cli("pairs", "--input", SAMPLE, "--output", s3, "--set", "pairs.sources=3")
    assert f"Wrote {len(list(folder.rows('train')))} training" in result.out


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "part-0.parquet").write_text("somebody's table")
    assert cli("pairs", "--input", SAMPLE, "--output", tmp_path).code == 2
    assert [file.name for file in tmp_path.iterdir()] == ["part-0.parquet"]


def test_an_input_without_pairs_says_why_and_keeps_the_old_ones(built):
    before = locate(built).files()
    result = cli("pairs", "--input", SAMPLE, "--output", built, "--set", "pairs.sources=50")
    assert (result.code, "51 English reviews" in result.error) == (3, True)
    assert locate(built).files() == before
