import json

import pytest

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
