"""Scores a model, or a file of its summaries, against reference summaries."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tqdm import tqdm

from revsum.config import Config
from revsum.errors import ConfigError
from revsum.evaluation import scores
from revsum.evaluation.gold import Example, read_gold, read_predictions
from revsum.inference.summarizer import Summarizer
from revsum.opinions.results import Summary
from revsum.opinions.selection import OK, select

_ORACLE = "oracle"
_PRODUCTS_PER_CALL = 32
_LABELS = {
    "rouge1": "ROUGE-1",
    "rouge2": "ROUGE-2",
    "rougeL": "ROUGE-L",
    "semantic": "Semantic",
    "perplexity": "Perplexity",
    "aspect_recall": "Aspect recall %",
    "clean": "Clean %",
    "words": "Words",
    "unique_unigrams": "Unique words %",
    "unique_bigrams": "Unique bigrams %",
    "novel_unigrams": "Novel words %",
    "novel_bigrams": "Novel bigrams %",
    "novel_trigrams": "Novel trigrams %",
    "coverage": "Copy coverage %",
    "density": "Copy density",
}


@dataclass(frozen=True)
class _Entry:
    summaries: list[list[str]]
    """For each product, one for each reference."""
    of_the_model: dict[str, float | None] = field(default_factory=dict)


def evaluate(
    gold: Path, predictions: Path | None, against: str | None, semantic: bool, config: Config
) -> dict[str, Any]:
    if predictions and config.selection.query:
        raise ConfigError("--query is for a model; the summaries in --predictions are already written.")
    examples = read_gold(gold)
    entries = [_entry(predictions or config.model.name, examples, config)]
    if against:
        entries.append(_entry(Path(against) if Path(against).is_file() else against, examples, config))
    measures = [scores.rouges(entry.summaries, examples) for entry in entries]
    if semantic:
        from revsum.inference.similarity import Similarity

        similarity, references = Similarity(), [example.references for example in examples]
        for entry, measured in zip(entries, measures, strict=True):
            measured["semantic"] = list(map(similarity.mean, entry.summaries, references))
    result = {"products": len(examples), **scores.means(measures[0]), **scores.form(entries[0].summaries)}
    result |= scores.copying(entries[0].summaries, examples)
    compared = {"lead_over_other": scores.differences(*measures)} if against else {}
    return {**result, **entries[0].of_the_model, **compared}


def describe(result: dict[str, Any]) -> str:
    lines = [f"{result['products']} products, with 95% intervals", *_lines(result)]
    if lead := result.get("lead_over_other"):
        lines += ["", "Lead over the other", *_lines(lead)]
    return "\n".join(lines)


def _lines(result: dict[str, Any]) -> list[str]:
    def line(name: str) -> str:
        interval = "  ({:.2f} to {:.2f})".format(*result["intervals"][name]) if name in result["intervals"] else ""
        return f"{_LABELS[name]:17}{result[name]:6.2f}{interval}" + (
            f"  p = {result['p'][name]}" if "p" in result else ""
        )

    return [line(name) for name in _LABELS if result.get(name) is not None]


def _entry(source: Path | str, examples: list[Example], config: Config) -> _Entry:
    if isinstance(source, Path):
        return _Entry(read_predictions(source, examples))
    model = Summarizer(config.model_copy(update={"model": config.model.model_copy(update={"name": source})}))
    results = _summarize(model, examples)
    recall = scores.aspect_recall([(one.query, one.text or "") for product in results for one in product])
    summaries = [[one.text or "" for one in product] for product in results]
    return _Entry(summaries, {"aspect_recall": recall, "perplexity": _perplexity(model, examples)})


def _summarize(model: Summarizer, examples: list[Example]) -> list[list[Summary]]:
    settings = model.selection(None)

    def query(reference: str) -> tuple[str, ...]:
        return tuple(model.lexicon.find(reference) if settings.query == [_ORACLE] else settings.query)

    asked = [[(index, query(reference)) for reference in example.references] for index, example in enumerate(examples)]
    distinct, results = list(dict.fromkeys(key for keys in asked for key in keys)), []
    with tqdm(total=len(distinct), unit="summary", leave=False, delay=1) as bar:
        for start in range(0, len(distinct), _PRODUCTS_PER_CALL):
            keys = distinct[start : start + _PRODUCTS_PER_CALL]
            products = [(examples[i].reviews, settings.model_copy(update={"query": list(q)})) for i, q in keys]
            results += model.summarize_each(products)
            bar.update(len(keys))
    found = dict(zip(distinct, results, strict=True))
    return [[found[key] for key in keys] for keys in asked]


def _perplexity(model: Summarizer, examples: list[Example]) -> float | None:
    """Of the references, with no query."""
    if not model.writer or model.config.selection.query:
        return None
    selected = [(select(example.reviews, model.config.selection), example.references) for example in examples]
    losses = [model.writer.loss(reading, references) for (status, reading), references in selected if status == OK]
    return round(math.exp(sum(loss for loss, _ in losses) / sum(tokens for _, tokens in losses)), 2) if losses else None
