"""Summaries made of the reviews' own words, with no neural model."""

import random
from collections.abc import Callable, Sequence

from revsum.opinions.cleaning import clean
from revsum.opinions.lexrank import lexrank
from revsum.opinions.words import sentences


def lead(reviews: Sequence[str]) -> str:
    return " ".join(sentence for review in reviews for sentence in sentences(clean(review))[:1])


def random_review(reviews: Sequence[str]) -> str:
    return clean(random.Random("".join(reviews)).choice(reviews))


def clustroid(reviews: Sequence[str]) -> str:
    """The review with the highest mean ROUGE-L against the others."""
    from rouge_score.rouge_scorer import RougeScorer  # takes a second to import

    texts, scorer = [clean(review) for review in reviews], RougeScorer(["rougeL"], use_stemmer=True)
    totals = [0.0] * len(texts)
    for first in range(len(texts)):
        for second in range(first):
            score = scorer.score(texts[first], texts[second])["rougeL"].fmeasure
            totals[first] += score
            totals[second] += score
    return texts[totals.index(max(totals))]


BASELINES: dict[str, Callable[[Sequence[str]], str]] = {
    "lexrank": lexrank,
    "lead": lead,
    "random": random_review,
    "clustroid": clustroid,
}
