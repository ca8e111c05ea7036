from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from revsum.config import Selection
from revsum.errors import InputError
from revsum.opinions.selection import select
from tests.reviews import made_up

REVIEWS = st.lists(
    st.fixed_dictionaries(
        {"text": st.text("abAB <>", max_size=4), "rating": st.sampled_from([None, 1, 2.5, 5])},
        optional={"review_id": st.sampled_from("vwxyz"), "date": st.sampled_from(["2024-01-02", "2025-01-02"])},
    ),
    max_size=40,
)


@given(REVIEWS, st.randoms())
def test_order_and_repetition_change_nothing(reviews, random):
    assert select(random.sample(reviews * 2, 2 * len(reviews)), Selection()) == select(reviews, Selection())


@given(st.lists(st.integers(1, 5), min_size=16, max_size=300))
def test_the_sample_keeps_the_balance_of_ratings(ratings):
    reviews = [{"text": f"{rating} stars, review {n}", "rating": rating} for n, rating in enumerate(ratings)]
    read = Counter(int(text[0]) for text in select(reviews, Selection())[1].texts)
    assert read.total() == 16
    assert all(abs(read[stars] - 16 * ratings.count(stars) / len(ratings)) < 1.75 for stars in range(1, 6))


def test_one_more_review_seldom_changes_a_large_sample():
    reviews = made_up("kettle", 1040)
    before = select(reviews[:1000], Selection())
    assert sum(select([*reviews[:1000], extra], Selection()) != before for extra in reviews[1000:]) <= 4


def test_it_takes_three_distinct_english_reviews():
    assert select(["Good.", "good.", " GOOD. ", "Bad.", "", None], Selection())[0] == "too_few_reviews"
    assert select(["Good.", "Bad.", "muy bueno"], Selection())[0] == "not_english"
    assert select(["Good.", "Bad.", "Fine."], Selection())[0] == "ok"


def test_an_edited_review_is_read_as_it_stands_now():
    versions = [{"review_id": "r", "text": f"As of {year}", "date": f"{year}-01-01"} for year in (2021, 2024, 2022)]
    assert select(versions, Selection(min_reviews=1))[1].texts == ["As of 2024"]


@pytest.mark.parametrize("review", [{"body": "x"}, 7, {"text": "x", "rating": 9}, {"text": "x", "rating": "top"}])
def test_what_is_no_review_is_refused(review):
    with pytest.raises(InputError):
        select([review], Selection())
