"""Scores a model, or a file of its summaries, against reference summaries."""

from pathlib import Path
from typing import Any

from tqdm import tqdm

from revsum.config import Config
from revsum.evaluation.gold import Example, read_gold, read_predictions
from revsum.evaluation.scores import ROUGES, score
from revsum.inference.summarizer import Summarizer

_PRODUCTS_PER_CALL = 32


def evaluate(gold: Path, predictions: Path | None, config: Config) -> dict[str, Any]:
    examples = read_gold(gold)
    summaries = read_predictions(predictions, examples) if predictions else _summarize(examples, config)
    return score(summaries, examples)


def describe(scores: dict[str, Any]) -> str:
    lines = [f"{scores['products']} products, with 95% intervals"]
    for name in ROUGES:
        low, high = scores["intervals"][name]
        lines.append(f"ROUGE-{name[-1]}  {scores[name]:5.2f}  ({low:.2f} to {high:.2f})")
    return "\n".join([*lines, f"Clean    {scores['clean']}%", f"Words    {scores['words']}"])


def _summarize(examples: list[Example], config: Config) -> list[list[str]]:
    model = Summarizer(config)
    summaries: list[str] = []
    with tqdm(total=len(examples), unit="product", leave=False, delay=1) as bar:
        for start in range(0, len(examples), _PRODUCTS_PER_CALL):
            results = model.summarize(example.reviews for example in examples[start : start + _PRODUCTS_PER_CALL])
            summaries += [result.text or "" for result in results]
            bar.update(len(results))
    return [[summary] * len(example.references) for summary, example in zip(summaries, examples, strict=True)]
