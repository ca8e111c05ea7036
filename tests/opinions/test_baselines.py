from revsum.opinions.baselines import BASELINES

REVIEWS = ["My cat is orange. He naps.", "The lid is stiff.", "The lid is stiff and it leaks.", "And it leaks. A lot."]


def test_lead_takes_each_first_sentence():
    assert BASELINES["lead"](REVIEWS[::3]) == "My cat is orange. And it leaks."


def test_clustroid_takes_the_review_most_like_the_others():
    assert BASELINES["clustroid"](REVIEWS) == REVIEWS[2]


def test_random_takes_the_same_review_each_time():
    assert len({BASELINES["random"](REVIEWS) for _ in range(20)} & set(REVIEWS)) == 1
    assert len({BASELINES["random"]([*REVIEWS, str(n)]) for n in range(20)}) > 2
