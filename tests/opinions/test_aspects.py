import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from revsum.config import Selection
from revsum.opinions.aspects import Lexicon, answerable, mentions, mentions_first
from revsum.opinions.overlap import nearest, rouge1
from revsum.opinions.selection import select
from tests.reviews import made_up

LEXICON = Lexicon(["battery", "battery life", "prices", "lid"])


@pytest.mark.parametrize(
    ("text", "aspect", "found"),
    [
        ("Both BATTERIES died", "battery", True),
        ("One battery died", "batteries", True),
        ("Its battery-life is short", "battery life", True),
        ("A solid kettle", "lid", False),
        ("Runs c++ well", "c++", True),
        ("Runs ccc well", "c+", False),
    ],
)
def test_an_aspect_is_a_whole_word_in_either_number(text, aspect, found):
    assert mentions(text, aspect) == found


def test_a_lexicon_finds_the_longest_aspect_as_the_text_spells_it():
    assert LEXICON.find("Battery life, price, lids and a lid. A battery. Life is good.") == [
        "battery life",
        "price",
        "lids",
        "battery",
    ]


def test_a_query_keeps_only_what_the_reviews_mention():
    texts = ["The lid, the lid, the lid.", "Fair price.", "Low prices, bad battery.", "The price and the battery."]
    assert answerable(["zoom", "lid"], texts, LEXICON) == ["lid"]
    assert answerable(["auto"], texts, LEXICON) == ["price", "battery"]


def test_a_frequent_word_is_no_aspect_until_a_review_names_a_thing_by_it():
    texts, lexicon = ["I will stand by it.", "Cannot stand it, so back it goes."], Lexicon(["stand", "back"])
    assert lexicon.frequent(texts) == []
    assert lexicon.frequent([*texts, "The stand cracked at the back."]) == ["stand"]


def test_the_sentences_about_a_query_go_first():
    assert mentions_first("It came. It is red. The lid sticks.", ["lid"]) == "The lid sticks. It came. It is red."


def test_selection_finds_the_one_review_of_a_rare_aspect():
    reviews = [*made_up("mug", 900), "The glaze cracked."]
    texts = select(reviews, Selection(query="lid, Glaze"))[1].texts
    assert "The glaze cracked." in texts
    assert sum("lid" in text for text in texts) == 15
    assert "The glaze cracked." not in select(reviews, Selection())[1].texts


@given(st.lists(st.lists(st.sampled_from(["Runs", "running", "run,", "the", "the", "é", "4k", "it's"])), min_size=2))
def test_the_matrix_product_gives_the_rouge_of_rouge_score(bags):
    texts, scorer = [" ".join(bag) for bag in bags], RougeScorer(["rouge1"], use_stemmer=True)
    expected = [scorer.score(texts[0], text)["rouge1"].fmeasure for text in texts]
    assert rouge1(texts)[0] == pytest.approx(expected)
    assert expected[nearest(texts, 1)[0, 0]] == pytest.approx(max(expected[1:]))
