import pytest

from revsum.opinions.lexrank import lexrank
from revsum.opinions.prose import ProseRules, is_clean, polish, without_invented_conclusions
from revsum.opinions.words import sentences

GOOD = "The kettle boils very fast. Its lid is stiff."


def polished(drafts, leaning=0, is_word=lambda _: True):
    return " ".join(polish(list(map(sentences, drafts)), ProseRules(leaning, is_word).fault)[0])


@pytest.mark.parametrize(
    "text",
    [
        "The staff is friendly and friendly.",
        "The service is not top notch. The service is top notch.",
        "The kettle boils fast. Its lid is",
    ],
)
def test_a_faulty_draft_gives_way_to_the_next(text):
    assert not is_clean(text)
    assert is_clean(GOOD)
    assert polished([text, GOOD]) == GOOD


@pytest.mark.parametrize(
    "fault", ["Wear flip- flops.", "It is highlyrecommended.", "The spout (a narrow one drips.", "It leaks like shit."]
)
def test_a_faulty_sentence_is_cut_when_no_draft_is_sound(fault):
    assert polished([f"{GOOD} {fault}"], 0, lambda word: word != "highlyrecommended") == GOOD


@pytest.mark.parametrize(
    ("verdict", "leaning", "stays"),
    [
        ("It is highly recommended.", -1, False),
        ("It is highly recommended.", 1, True),
        ("Overall, it is not recommended.", 1, False),
        ("Overall, it is not recommended.", -1, True),
        ("It is a good value for the price.", -1, False),
        ("It is not worth the money.", -1, True),
        ("It is recommended to order a size up.", -1, True),
    ],
)
def test_a_verdict_must_agree_with_the_ratings(verdict, leaning, stays):
    assert (verdict in polished([f"{GOOD} {verdict}"], leaning)) == stays


def test_two_verdicts_must_agree():
    first = "The strap frays, so it is not recommended for daily use."
    assert polished([f"{first} Overall, this is a great bag."]) == first


def test_a_conclusion_that_no_review_draws_is_cut():
    draft = "They are stiff, so it's best to keep them in place. They run small, so size up."
    assert (
        without_invented_conclusions(draft, {"stiff", "keep", "size"}) == "They are stiff. They run small, so size up."
    )


def test_a_summary_closes_with_one_verdict():
    draft = "It boils fast. Overall, it is recommended. Its lid is stiff. This is recommended for students in flats."
    assert polished([draft]) == "It boils fast. Its lid is stiff. Overall, it is recommended."


def test_lexrank_leads_with_what_most_reviews_say():
    reviews = ["My cat is orange", "Battery lasts ages.", "The battery lasts and charges quickly.", "Charges quickly!"]
    assert lexrank(reviews).startswith("The battery lasts and charges quickly.")
