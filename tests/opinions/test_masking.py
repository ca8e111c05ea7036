import pytest
from hypothesis import given
from hypothesis import strategies as st

from revsum.opinions.cleaning import clean
from revsum.opinions.masking import mask
from revsum.opinions.passages import opening, passages


@pytest.mark.parametrize(
    ("detail", "masked"),
    [
        ("jo.b+shop@mail.example.com", "[email]"),
        ("JO@EXAMPLE.TEST", "[email]"),
        ("https://example.com/a?b=1", "[link]"),
        ("www.example.de", "[link]"),
        ("example.com/deals", "[link]"),
        ("(202) 555-0143", "[phone]"),
        ("555.010.0199", "[phone]"),
        ("2025550143", "[phone]"),
        ("+44 20 7946 0958", "[phone]"),
        ("07700 900123", "[phone]"),
        ("call 555-0143", "call [phone]"),
        ("4111 1111 1111 1111", "[number]"),
        ("4111-1111-1111-1111", "[number]"),
        ("4111111111111111", "[number]"),
        ("3782 822463 10005", "[number]"),
        ("112-1234567-1234567", "[number]"),
        ("order #A12345", "order #[number]"),
        ("Order number: 88213", "Order number: [number]"),
        ("order 9934812", "order [number]"),
        ("card ending in 4242", "card ending in [number]"),
        ("12 Example Road, Apt 4", "[address]"),
    ],
)
def test_a_detail_reaches_neither_a_model_nor_a_quote(detail, masked):
    review = f"It broke. See {detail} for more."
    assert clean(review) == " ".join(passages(review)) == f"It broke. See {masked} for more."


@pytest.mark.parametrize(
    "text",
    [
        "It is fine.it works from ISO 100-3200 at 1920 x 1080, and at 100 200 400 800 1600.",
        "I paid $1,299.99 on 2024-03-05, or 03/05/2024, for 2 in order to save.",
        "My order of 12 wings took 45 minutes, and the card 128GB is slow.",
        "Version 10.15.7 of the 500 GB Hard Drive, 2019-2021.",
    ],
)
def test_other_numbers_stay(text):
    assert mask(text) == text


def test_an_escaped_detail_is_masked_too():
    assert passages("Mail jo&#64;example.com now.") == ["Mail [email] now."]


def test_a_review_breaks_at_sentences_and_markup_but_not_at_a_wrapped_line():
    review = "too small. dr. Who liked\nthe hype.First Mr. Fox did<br />Pros:\n- light"
    assert passages(review) == ["too small.", "dr.", "Who liked\nthe hype.", "First Mr. Fox did", "Pros:", "- light"]
    assert opening("It is red. It is big. The lid sticks.", 20, ["lid"]) == ["The lid sticks.", "It is red."]


@given(
    st.lists(st.sampled_from(["lid", "A", "é", " ", "  ", ". ", "!", "\n", "\r\n", "<br>", "&amp;", ", ", "w " * 250]))
)
def test_passages_are_verbatim_short_and_lose_no_word(pieces):
    review = "".join(pieces)[:9000]
    found = passages(review)
    assert all(passage in review and len(passage) <= 402 for passage in found)
    assert sum(passage.count("w") for passage in found) == review.count("w")
