"""Measures of summaries, with bootstrap intervals over products, and a paired test between two models."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from rouge_score.rouge_scorer import RougeScorer

from revsum.evaluation.gold import Example
from revsum.opinions.aspects import mentions
from revsum.opinions.prose import is_clean
from revsum.opinions.words import words

ROUGES = ("rouge1", "rouge2", "rougeL")
_RESAMPLES = 2000

ByProduct = Mapping[str, Sequence[float]]
"""For each measure, a value for each product."""


def rouges(summaries: Sequence[Sequence[str]], examples: Sequence[Example]) -> dict[str, list[float]]:
    """Takes a summary for each reference. ROUGE is stemmed F1 in percent, and a product's is their mean."""
    scorer = RougeScorer(ROUGES, use_stemmer=True)
    results = [
        [scorer.score(*pair) for pair in zip(example.references, texts, strict=True)]
        for texts, example in zip(summaries, examples, strict=True)
    ]
    return {name: [100 * fmean(one[name].fmeasure for one in product) for product in results] for name in ROUGES}


def means(measures: ByProduct) -> dict[str, Any]:
    table = np.array(list(measures.values())).T
    generator = np.random.default_rng(0)
    resampled = [generator.choice(table, len(table)).mean(0) for _ in range(_RESAMPLES)]
    intervals = np.percentile(resampled, [2.5, 97.5], axis=0).T.round(2).tolist()
    return {
        **dict(zip(measures, table.mean(0).round(2).tolist(), strict=True)),
        "intervals": dict(zip(measures, intervals, strict=True)),
    }


def differences(ours: ByProduct, theirs: ByProduct) -> dict[str, Any]:
    """The mean leads, and how often swapping the two models at random, product by product, gives one as large."""
    leads = {name: np.subtract(ours[name], theirs[name]).tolist() for name in ours}
    table, generator = np.array(list(leads.values())), np.random.default_rng(0)
    swapped = np.abs([table @ generator.choice([-1, 1], table.shape[1]) for _ in range(_RESAMPLES)])
    as_large = (swapped >= np.abs(table.sum(1)) - 1e-9).sum(0)
    return {**means(leads), "p": dict(zip(leads, ((as_large + 1) / (_RESAMPLES + 1)).round(4).tolist(), strict=True))}


def form(summaries: Sequence[Sequence[str]]) -> dict[str, float]:
    """Unique n-grams are the share of different ones in a summary for each product: stock phrases lower it."""
    texts = [words(texts[0]) for texts in summaries]
    grams = {n: [tuple(text[i : i + n]) for text in texts for i in range(len(text) - n + 1)] for n in (1, 2)}
    return {
        "clean": round(100 * fmean(fmean(map(is_clean, texts)) for texts in summaries), 1),
        "words": round(fmean(fmean(len(text.split()) for text in texts) for texts in summaries), 1),
        "unique_unigrams": round(100 * len(set(grams[1])) / max(1, len(grams[1])), 1),
        "unique_bigrams": round(100 * len(set(grams[2])) / max(1, len(grams[2])), 1),
    }


def copying(summaries: Sequence[Sequence[str]], examples: Sequence[Example]) -> dict[str, float]:
    """The share of n-grams that no review has, and the extractive coverage and density of Grusky et al. (2018)."""
    rows = []
    for texts, example in zip(summaries, examples, strict=True):
        source = " | ".join(" ".join(["", *words(text), ""]) for text in example.texts)
        for text in filter(None, map(words, texts)):
            copied = [
                sum(1 for _ in itertools.takewhile(source.__contains__, _growing(text[at:]))) for at in range(len(text))
            ]
            fragments, at = [], 0
            while at < len(text):
                fragments.append(copied[at])
                at += copied[at] or 1
            novel = [100 * fmean([run < n for run in copied[: len(text) - n + 1]] or [0]) for n in (1, 2, 3)]
            rows.append([*novel, 100 * sum(fragments) / len(text), sum(run**2 for run in fragments) / len(text)])
    names = "novel_unigrams", "novel_bigrams", "novel_trigrams", "coverage", "density"
    return dict(zip(names, np.mean(rows, axis=0).round(2).tolist(), strict=True)) if rows else {}


def _growing(text: Sequence[str]) -> Iterator[str]:
    return (" ".join(["", *text[:end], ""]) for end in range(1, len(text) + 1))


def aspect_recall(answers: Sequence[tuple[Sequence[str], str]]) -> float | None:
    """Takes queries with their summaries. None if nothing was asked."""
    found = [mentions(summary, aspect) for query, summary in answers for aspect in query]
    return round(100 * fmean(found), 1) if found else None
