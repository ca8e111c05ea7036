"""ROUGE against the share of the training summaries, for a decoder alone, the same with an encoder, and BART.

The prose rules and the checks are off, so that the figures are of what each model writes.
"""

import json
import random
import statistics

from matplotlib.figure import Figure
from measure import table
from runs import Study

from revsum import Summarizer
from revsum.evaluation import scores
from revsum.evaluation.gold import read_gold
from revsum.opinions.words import sentences

MODELS = {
    "decoder": ("decoder", {}),
    "encoder-decoder": ("decoder", {"train.cross_attention": True}),
    "bart": ("human", {}),
}
EPOCHS_BY_PERCENT = {1: 6, 10: 2, 100: 1}
REVIEW_TOKENS = 48
RAW = {"decoding.shortlist": False, "decoding.prose_rules": False, "checks.evidence": False}


def fewsum(study, split, shops=("amazon", "yelp")):
    return [example for shop in shops for example in read_gold(study.data / f"gold/fewsum/{shop}/{split}.csv")]


def share_of_data(study, percent):
    """A file with that share of the human-summarised products and of the others. A larger share holds a smaller."""
    kinds = fewsum(study, "train"), read_gold(study.data / "gold/model_written.jsonl.gz")
    mixed = [random.Random(0).sample(kind, len(kind)) for kind in kinds]
    chosen = [example for kind in mixed for example in kind[: round(len(kind) * percent / 100)]]
    file = study.work / f"{percent}.jsonl"
    file.write_text("\n".join(json.dumps({"reviews": one.texts, "summaries": one.references}) for one in chosen))
    return file, len(chosen)


def run(study, name, model, percent):
    (recipe, settings), (file, products) = MODELS[model], share_of_data(study, percent)
    stage = {"name": "share", "data": [str(file)], "epochs": EPOCHS_BY_PERCENT[percent], "learning_rate": 8e-4}
    plan = {"stages": [stage], "validation": [], "review_tokens": REVIEW_TOKENS, "products_per_step": 1}
    config = study.config(recipe, settings | {f"train.{key}": value for key, value in plan.items()})
    summarizer, test = Summarizer.load(study.trained(name, config), RAW | study.settings), fewsum(study, "test")
    texts = [result.text or "" for result in summarizer.summarize(example.reviews for example in test)]
    summaries = [[text] * len(example.references) for text, example in zip(texts, test, strict=True)]
    return {"products": products, "texts": texts, **measured(summaries, test, summarizer)}


def measured(summaries, test, checker):
    supported = [
        bool(reviews)
        for texts, example in zip(summaries, test, strict=True)
        for reviews in checker.evidence(sentences(texts[0]), example.texts)
    ]
    copying = scores.copying(summaries, test)
    return {**scores.means(scores.rouges(summaries, test)), **copying, "supported": 100 * statistics.mean(supported)}


def plot(results, file):
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    for axes, name in zip(figure.subplots(1, 3), scores.ROUGES, strict=True):
        for model in MODELS:
            own = {percent: found for (other, percent), found in results.items() if other == model}
            axes.plot(list(own), [found[name] for found in own.values()], "o-", label=model)
            low, high = ([found["intervals"][name][end] for found in own.values()] for end in (0, 1))
            axes.fill_between(list(own), low, high, alpha=0.15)
        axes.set(xscale="log", xlabel="Share of the training summaries", title=f"ROUGE-{name[5:]}")
        axes.set_xticks(list(EPOCHS_BY_PERCENT), [f"{percent}%" for percent in EPOCHS_BY_PERCENT])
    axes.legend()
    figure.savefig(file, dpi=90)


def main():
    study = Study(__doc__)
    runs = [(model, percent) for model in MODELS for percent in EPOCHS_BY_PERCENT]
    results = {key: found for key in runs if (found := study.result("{}-{}".format(*key), run, *key))}
    columns = [*scores.ROUGES, "novel_unigrams", "novel_bigrams", "novel_trigrams", "coverage", "density", "supported"]
    rows = [
        [model, f"{percent}%", found["products"], *(f"{found[name]:.1f}" for name in columns)]
        for (model, percent), found in results.items()
    ]
    table(["Model", "Share", "Products", *columns], rows)
    plot(results, study.work / "decoders.png")


if __name__ == "__main__":
    main()
