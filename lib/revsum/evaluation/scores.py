"""ROUGE against several references, with bootstrap intervals over products, and the share of clean summaries."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
from rouge_score.rouge_scorer import RougeScorer

from revsum.evaluation.gold import Example
from revsum.opinions.prose import is_clean

ROUGES = ("rouge1", "rouge2", "rougeL")
_RESAMPLES = 2000


def score(summaries: Sequence[Sequence[str]], examples: Sequence[Example]) -> dict[str, Any]:
    """Takes a summary for each reference. ROUGE is stemmed F1 in percent: the mean by product, then over products."""
    scorer = RougeScorer(ROUGES, use_stemmer=True)

    def rouges(texts: Sequence[str], example: Example) -> Any:
        results = [scorer.score(*pair) for pair in zip(example.references, texts, strict=True)]
        return [100 * np.mean([result[name].fmeasure for result in results]) for name in ROUGES]

    table = np.array([rouges(*pair) for pair in zip(summaries, examples, strict=True)])
    generator = np.random.default_rng(0)
    resampled = [generator.choice(table, len(table)).mean(0) for _ in range(_RESAMPLES)]
    intervals = np.percentile(resampled, [2.5, 97.5], axis=0).T.round(2).tolist()
    return {
        "products": len(table),
        **dict(zip(ROUGES, table.mean(0).round(2).tolist(), strict=True)),
        "intervals": dict(zip(ROUGES, intervals, strict=True)),
        "clean": round(100 * fmean(fmean(map(is_clean, texts)) for texts in summaries), 1),
        "words": round(fmean(fmean(len(text.split()) for text in texts) for texts in summaries), 1),
    }
