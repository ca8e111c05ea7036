import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

from revsum import Summarizer
from revsum.errors import InputError
from revsum.inference.editor import Editor
from revsum.models.checker import ALERTS
from revsum.opinions.selection import select
from tests.reviews import ROOT, sample, sample_by_product

REVIEWS = [
    "The battery lasts for days. I took it camping.",
    "Sadly the battery does not last, and I charge it twice a day.",
    "The screen is bright and sharp. Write to jo@example.com for photos.",
]


def edited(model, drafts, reviews):
    _, reading = select(reviews, model.config.selection)
    return Editor(model.config, model.checker, model.writer.dictionary, 128).edit(drafts, reading)


def test_evidence_tells_a_claim_from_its_opposite(fast):
    claims = ["The battery lasts.", "The battery does not last.", "The display is clear.", "The staff are rude.", ""]
    assert fast.evidence(claims, [*REVIEWS, "", {"text": None}]) == [[0], [1], [2], [], []]
    assert (fast.evidence([], REVIEWS), fast.evidence(["It works."], [])) == ([], [[]])


def test_an_unsupported_sentence_is_replaced_from_another_draft(fast):
    drafts = [
        "The screen is very bright and sharp. The speakers are loud.",
        "The strap frays. The battery lasts for days.",
    ]
    result = edited(fast, drafts, REVIEWS)
    assert [(one.text, one.review_ids, one.quote) for one in result.sentences] == [
        ("The screen is very bright and sharp.", ("2",), "The screen is bright and sharp."),
        ("The battery lasts for days.", ("0",), "The battery lasts for days."),
    ]
    assert (result.faults, result.fell_back) == ({"unsupported": 1}, False)


def test_half_of_a_sentence_does_not_carry_the_other(fast):
    result = edited(fast, ["The screen is bright, but the strap is flimsy. The battery lasts for days."], REVIEWS)
    assert result.text == "The battery lasts for days."


def test_a_recommendation_needs_a_review_that_makes_one(fast):
    said = "The battery lasts for days. The screen is very bright and sharp."
    reviews, drafts = [REVIEWS[0], REVIEWS[2], "Great product, I love it."], [f"{said} It is recommended."]
    assert edited(fast, drafts, reviews).text == said
    assert edited(fast, drafts, [*reviews, "I recommend it."]).text == drafts[0]


def test_a_sentence_that_contradicts_an_earlier_one_is_dropped(fast):
    reviews = ["The waiters were friendly to us.", "The staff is rude and slow.", "Good pizza."]
    result = edited(fast, ["The waiters are friendly. The staff is rude. The pizza is good."], reviews)
    assert (result.text, result.faults) == ("The waiters are friendly. The pizza is good.", {"contradictory": 1})


def test_with_nothing_left_the_reviews_speak_for_themselves(fast):
    result = edited(fast, ["The pizza is delicious. The waiters are friendly."], REVIEWS)
    assert (result.fell_back, result.faults) == (True, {"unsupported": 2})
    assert all(one.text == one.quote for one in result.sentences)
    assert "jo@" not in result.text


def test_sentiment_is_by_aspect(fast):
    mixed = "The zoom is superb but the battery is terrible."
    pairs = [(mixed, "zoom"), (mixed, "Battery"), ("We had lunch at the bar.", "bar"), ("Far too expensive.", "price")]
    assert fast.sentiment(pairs) == ["positive", "negative", "neutral", "negative"]
    assert fast.sentiment([("It is red. " * 900 + "The lid is awful.", "lid")]) == ["negative"]
    assert fast.sentiment([]) == []


def test_alerts_are_reports_and_not_figures_of_speech(fast):
    serious = {
        "injury": "Nice colour. The blade came loose and cut my thumb open.",
        "illness": "Both of us were vomiting all night after the oysters.",
        "allergic_reaction": "I broke out in hives an hour after putting it on.",
        "fire_or_shock": "It started smoking and caught fire on my desk.",
        "foreign_object": "There was a cockroach in my noodles.",
        "counterfeit_or_fraud": "The maker confirmed that mine is a counterfeit.",
        "harassment": "The doorman threatened me and used a racial slur.",
    }
    harmless = ["The cheesecake is to die for.", "I never had a reaction to it.", "I am sick of waiting for the app."]
    found = fast.alerts([*serious.values(), *harmless])
    assert [(alert.kind, alert.review) for alert in found] == [(kind, at) for at, kind in enumerate(serious)]
    assert found[0].quote == "The blade came loose and cut my thumb open."


def test_a_bare_report_raises_an_alert_and_so_does_one_among_other_words(fast):
    bare = [
        "It caught fire.",
        "Our toaster exploded.",
        "I got food poisoning!",
        "It gave her hives.",
        "Mine is a fake.",
    ]
    padded = [f"Shipping took a week, and then {text[:-1].lower()}, so mail me at jo@example.com." for text in bare[:4]]
    assert {alert.review for alert in fast.alerts(bare + padded)} == set(range(9))


def test_answers_do_not_depend_on_the_batch(fast):
    pairs = [(review["text"], "price") for review in sample()[:40]]
    assert fast.checker.polarities(pairs) == [fast.checker.polarities([pair])[0] for pair in pairs]


def test_a_checker_of_format_version_1_tells_alerts_with_its_encoder_of_opinions(fast, tmp_path):
    folder, text = shutil.copytree(ROOT / "lib/revsum/adapters/checker", tmp_path / "old"), "It caught fire."
    weights, info = load_file(folder / "model.safetensors"), json.loads((folder / "revsum.json").read_text())
    save_file({name: weights[name] for name in weights if not name.startswith(ALERTS)}, folder / "model.safetensors")
    (folder / "revsum.json").write_text(json.dumps(info | {"format_version": 1}))
    old = Summarizer.load("lead", {"checks.model": str(folder), "engine.device": "cpu"}).checker
    assert torch.equal(old.encode([text], ALERTS)[text].states, fast.checker.encode([text])[text].states)


def test_a_baseline_cites_the_reviews_that_it_copies():
    reviews = sample_by_product()["kettle-01"]
    (result,) = Summarizer.load("lead").summarize([reviews])
    texts = {review["review_id"]: review["text"] for review in reviews}
    assert " ".join(one.text for one in result.sentences) == result.text
    assert all(one.quote in texts[one.review_ids[0]] for one in result.sentences)


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.evidence("One sentence.", REVIEWS),
        lambda model: model.sentiment(["no aspect"]),
        lambda model: model.sentiment([("Fine.", " ")]),
        lambda model: model.alerts([7]),
    ],
)
def test_a_wrong_call_is_explained(fast, call):
    with pytest.raises(InputError):
        call(fast)
