import json

import pytest

from revsum.evaluation.gold import read_gold
from revsum.evaluation.scores import aspect_recall, differences, form
from tests.reviews import cli

TABLE = [
    ["group_id", "rev1", "rev2", "summ1", "summ2"],
    ["a", "Fine.", "Good.", "The lids rattle badly.", "The lid is loose."],
    ["b", "Poor.", "Bad.", "Straps tear.", "Straps tear."],
]


def evaluate(folder, gold, predictions):
    (folder / "gold.csv").write_bytes(gold.encode())
    (folder / "said.txt").write_text(predictions)
    return cli("evaluate", "--gold", folder / "gold.csv", "--predictions", folder / "said.txt", "--json")


@pytest.mark.parametrize(("top", "separator", "end"), [("", "\t", "\n"), ("\ufeffGold set\r\n\r\n", ";", "\r\n\r\n")])
@pytest.mark.parametrize("repeats", [1, 2])
def test_rouge_is_stemmed_and_averaged_over_references(tmp_path, top, separator, end, repeats):
    gold = top + "".join(separator.join(row) + end for row in TABLE)
    scores = json.loads(evaluate(tmp_path, gold, "The lid rattles badly.\n" * repeats + "Nice\n" * repeats).out)
    assert (scores["rouge1"], scores["rouge2"], scores["rougeL"]) == (37.5, 33.33, 37.5)
    assert scores["intervals"]["rouge1"] == [0, 75]
    assert scores["clean"] == 50


def test_predictions_that_do_not_match_are_refused(tmp_path):
    result = evaluate(tmp_path, "\n".join("\t".join(row) for row in TABLE), "a\nb\nc\n")
    assert (result.code, "3 summaries" in result.error) == (3, True)


def test_a_model_is_scored_by_its_name(gold):
    scores = json.loads(cli("evaluate", "--gold", gold, "--model", "lexrank", "--json").out)
    low, high = scores["intervals"]["rouge1"]
    assert scores["products"] == 14
    assert 0 < low < scores["rouge1"] < high < 100


def test_a_paired_test_sees_a_steady_lead_that_the_intervals_hide():
    theirs = [10.0 + 5 * product for product in range(12)]
    steady, erratic = [score + 1 for score in theirs], [score + 1 + 9 * (-1) ** n for n, score in enumerate(theirs)]
    found = differences({"steady": steady, "erratic": erratic}, {"steady": theirs, "erratic": theirs})
    assert (found["steady"], found["erratic"]) == (1, 1)
    assert found["p"]["steady"] < 0.01 < 0.3 < found["p"]["erratic"]


def test_recall_and_unique_ngrams_count_as_documented():
    assert aspect_recall([(["lid", "price"], "Two lids."), ([], "Fine."), (["strap", "zip"], "Zip and strap.")]) == 75
    found = form([["It is good."], ["It is bad."]])
    assert (found["unique_unigrams"], found["unique_bigrams"]) == (66.7, 75)


def test_the_references_themselves_beat_a_baseline(gold, tmp_path):
    said = tmp_path / "said.txt"
    said.write_text("".join(example.references[0] + "\n" for example in read_gold(gold)))
    flags = ["evaluate", "--gold", gold, "--predictions", said, "--against", "lead"]
    scores = json.loads(cli(*flags, "--semantic", "--json").out)
    lead = scores["lead_over_other"]
    assert (scores["rouge1"], scores["semantic"]) == (100, 100)
    assert 10 < lead["semantic"] < lead["rouge1"]
    assert "p = 0.0005" in cli(*flags).out
