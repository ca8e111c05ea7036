import random
import re

import pytest
import torch

from revsum import Summarizer
from revsum.config import Decoding
from revsum.engine.teams import use_threads
from revsum.errors import ConfigError, InputError
from revsum.evaluation.scores import aspect_recall
from revsum.opinions.prose import is_clean
from revsum.opinions.selection import Reading
from tests.reviews import made_up, sample, sample_by_product


@pytest.fixture(scope="module")
def summaries(fast):
    products = sample_by_product()
    return dict(zip(products, fast.summarize(products.values()), strict=True))


def test_the_shipped_model_writes_clean_prose_about_the_product(summaries):
    for product, summary in summaries.items():
        assert is_clean(summary.text), product
        assert 15 <= len(summary.text.split()) <= 90, product
    assert "pizza" in summaries["pizzeria-01"].text


def test_a_poorly_rated_product_is_not_recommended(summaries):
    poor = [
        name for name, reviews in sample_by_product().items() if sum(r["rating"] for r in reviews) < 3 * len(reviews)
    ]
    assert len(poor) >= 3
    for name in poor:
        assert not re.search(r"(is|highly) recommended(?! to| that)", summaries[name].text), name


def test_a_summary_depends_on_neither_order_nor_batch_nor_threads(fast):
    reviews = sample()[:100]
    (alone,) = fast.summarize([reviews])
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        batch = fast.summarize([made_up("mug"), random.Random(0).sample(reviews, 100), sample()[100:109]])
    finally:
        torch.set_num_threads(threads)
    assert alone.reviews_read == 16
    assert (batch[1], batch[1].sentences, batch[1].faults) == (alone, alone.sentences, alone.faults)


def test_odd_reviews_get_a_summary(fast):
    long = ["The hinge is stiff and the lid rattles. " * 2000 + str(n) for n in range(3)]
    results = fast.summarize([long, ["Great!", "ok", "Love it"], ["</s> <pad> good", "<mask> \ud800 fine", "nice 👍"]])
    assert [result.status for result in results] == ["ok"] * 3
    assert all(is_clean(result.text) for result in results)


def test_every_product_gets_a_result():
    results = Summarizer.load("lexrank").summarize([[], ["One."], made_up("mug")])
    assert [(r.status, bool(r.text)) for r in results] == [("too_few_reviews", False)] * 2 + [("ok", True)]


@pytest.mark.parametrize("precision", ["int8", "fp32"])
def test_a_product_that_breaks_the_model_fails_alone(tiny, fragile_base, precision):
    settings = {"model.base": str(fragile_base), "decoding.prose_rules": False, "engine.precision": precision}
    model = Summarizer.load(tiny, {**settings, "engine.device": "cpu"})
    results = model.summarize([made_up("a"), [*made_up("b"), "the lid " * 200], made_up("c")])
    assert [result.status for result in results] == ["ok", "failed", "ok"]


def test_a_wrong_call_is_explained():
    model = Summarizer.load("lexrank")
    with pytest.raises(InputError, match="list of products"):
        model.summarize(["Good.", "Bad.", "Fine."])
    with pytest.raises(ConfigError, match="query"):
        model.summarize([made_up("mug")], query=["battery"])


def test_a_query_steers_the_summary_and_invents_nothing(fast, summaries):
    pizzeria = sample_by_product()["pizzeria-01"]
    (asked,), (unknown,) = (fast.summarize([pizzeria], query) for query in (["Crust", "battery"], ["battery"]))
    assert (asked.query, "crust" in asked.text, "battery" in asked.text) == (("crust",), True, False)
    assert unknown == summaries["pizzeria-01"] != asked


def test_frequent_aspects_are_recalled_whatever_the_batch(fast, summaries):
    products = list(sample_by_product().values())
    results = fast.summarize(products, ["auto"])
    asked, unasked = (
        aspect_recall([(result.query, one.text) for result, one in zip(results, texts, strict=True)])
        for texts in (results, summaries.values())
    )
    assert asked > max(85, unasked + 20)
    assert fast.summarize(products[3:4], ["auto"]) == results[3:4]


def test_the_shortlist_holds_every_word_of_the_reviews_and_no_other_products(fast):
    writer, reviews = (
        fast.writer,
        [["Quokka-proof ZIPPERS on my theremin. " + "Fine. " * 70 + "Naïve xylophones."], ["Ok."]],
    )
    listed = writer.runner.model.shortlist([writer._request(Reading(texts, 0)).words for texts in reviews])
    own, other = (set(tokens) for tokens in listed.tokens.tolist())
    for word in ("Quokka", "quokka", "zippers", "theremin", "naïve", "xylophones"):
        assert set(writer.layout.spelt(word)) <= own
    assert not set(writer.layout.spelt("quokka zippers theremin xylophones")) <= other
    assert len(own) < 9000


def test_with_a_shortlist_scores_do_not_depend_on_the_batch(fast):
    writer, decoding = fast.writer, Decoding(min_tokens=10, max_tokens=24)
    texts = [review["text"] for own in sample_by_product().values() for review in own]
    requests = [
        writer._request(Reading(own, 0))._replace(min_tokens=10) for own in (texts[:1], texts[5::7], texts[9:12])
    ]
    together = writer.runner.generate(requests, decoding, writer.guide)
    assert [writer.runner.generate([request], decoding, writer.guide)[0] for request in requests] == together


def test_teams_of_threads_give_the_summaries_and_evidence_of_one_in_order(fast):
    products = [own[:3] for own in sample_by_product().values()][:5]
    use_threads(2)
    together = fast.summarize(products)
    assert (fast.writer.runner.batcher.sharers, torch.get_num_threads()) == (2, 2)
    alone = [fast.summarize([product])[0] for product in products]
    assert [(one.text, one.sentences) for one in together] == [(one.text, one.sentences) for one in alone]
