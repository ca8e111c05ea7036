"""How far the checker can be trusted, on the public data: evidence, sentiment and alerts."""

import argparse
import json
import statistics
import time
from collections import Counter
from pathlib import Path

from revsum import Summarizer
from revsum.evaluation.hazards import read_labelled
from revsum.evaluation.opinions import accuracy, read_opinions
from revsum.inference.templates import Templates
from revsum.opinions.hazards import is_suspect


def share(outcomes):
    outcomes = list(outcomes)
    return f"{100 * statistics.mean(outcomes):.1f}% of {len(outcomes)}"


def evidence(model, data):
    judged = [json.loads(line) for line in (data / "gold/review_nli_dev.jsonl").read_text().splitlines()]
    by_review, right = {}, {True: [], False: []}
    for one in judged:
        by_review.setdefault(one["review"], []).append(one)
    for review, own in by_review.items():
        for one, found in zip(own, model.evidence([one["sentence"] for one in own], [review]), strict=True):
            right[one["supported"]].append(bool(found) == one["supported"])
    balanced = 50 * sum(map(statistics.mean, right.values()))
    print(f"Evidence: balanced accuracy {balanced:.1f}; supported {share(right[True])}, not {share(right[False])}")


def accuracies(name, predict, data):
    for file in ("acsa/mams_terms/val.xml", "acsa/mams_terms/test.xml", "amr/laptop14_test.json.gz"):
        opinions, started = read_opinions(data / file), time.perf_counter()
        found = predict([opinion[:2] for opinion in opinions])
        speed = len(opinions) / (time.perf_counter() - started)
        print(f"{name}, {file}: {accuracy(found, opinions)['accuracy']}% of {len(opinions)}, {speed:.0f} a second")


def sentiment(model, data):
    accuracies("Checker", model.sentiment, data)


def templates(model, data):
    teacher = Templates("sentiment", model.config)
    accuracies("Templates", lambda pairs: [polarity for polarity, _ in teacher.polarities(pairs)], data)


def alerts(model, data):
    labelled = read_labelled(Path(__file__).parent / "data/alert_labels.csv", data)
    found = model.alerts([text for text, _ in labelled])
    raised = {alert.review for alert in found}
    serious = {index for index, (_, kind) in enumerate(labelled) if kind not in ("none", "unclear")}
    unclear = {index for index, (_, kind) in enumerate(labelled) if kind == "unclear"}
    named = {alert.review for alert in found if alert.kind in labelled[alert.review][1]}
    print(f"Alerts over {len(labelled)} reviews, of kinds {Counter(labelled[index][1] for index in serious)}")
    print(f"  the filter passes {share(is_suspect(labelled[index][0]) for index in serious)} serious ones")
    print(f"  recall {share(index in raised for index in serious)}, with the right kind {len(named)}")
    print(f"  precision {share(index in serious for index in raised - unclear)}")
    print(f"  raised on {share(index in raised for index in unclear)} unclear ones")


def main():
    parts = {part.__name__: part for part in (evidence, sentiment, templates, alerts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data that the model card lists")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--checker", default="checker", help="a folder from revsum train")
    flags = parser.parse_args()
    model = Summarizer.load("fast", {"engine.device": "cpu", "checks.model": flags.checker})
    for name in flags.only:
        parts[name](model, flags.data)


if __name__ == "__main__":
    main()
