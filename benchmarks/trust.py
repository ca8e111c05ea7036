"""How far the checker can be trusted, on the public data: evidence, sentiment, alerts, and what they cost."""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from revsum import Summarizer
from revsum.evaluation.gold import read_gold
from revsum.evaluation.hazards import read_labelled
from revsum.evaluation.opinions import read_opinions
from revsum.inference.templates import Templates
from revsum.opinions.hazards import is_suspect
from revsum.opinions.polarity import POLARITIES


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
        right = share(polarity == opinion.polarity for polarity, opinion in zip(found, opinions, strict=True))
        print(f"{name}, {file}: {right}, {speed:.0f} a second")


def sentiment(model, data):
    accuracies("Checker", model.sentiment, data)


def templates(model, data):
    teacher = Templates("sentiment", model.config)
    accuracies("Templates", lambda pairs: [POLARITIES[at] for at in teacher.probabilities(pairs).argmax(1)], data)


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


def cost(model, data):
    bare = Summarizer.load("fast", {"engine.device": "cpu", "checks.evidence": False})
    products = [example.reviews for example in read_gold(data / "gold/model_written.jsonl.gz")]
    ratios = []
    for seed in range(4):
        batch, seconds = random.Random(seed).sample(products, 24 if seed else 1), []
        for summarizer in (model, bare):
            started = time.perf_counter()
            summarizer.summarize(batch)
            seconds.append(time.perf_counter() - started)
        ratios.append(seconds[0] / seconds[1])
    print(f"Evidence adds {100 * (statistics.median(ratios[1:]) - 1):.0f}% to Summarizer.summarize")


def timed(*arguments):
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "revsum", *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


def job(_, data):
    """And the report, on that job's rows repeated."""
    reviews = pd.read_json(data / "reviews/amazon_cameras.jsonl.gz", lines=True, dtype=False).drop_duplicates("text")
    full = reviews.groupby("product_id").head(16).groupby("product_id").filter(lambda own: len(own) == 16)
    unchecked = [f"--set=checks.{name}=false" for name in ("evidence", "aspects", "alerts")]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        full.sort_values("product_id").head(16 * 64).to_parquet(folder / "in.parquet")
        bare = timed("summarize", "--input", folder / "in.parquet", "--output", folder / "bare", *unchecked)
        whole = timed("summarize", "--input", folder / "in.parquet", "--output", folder / "out")
        print(f"The job on 64 products of 16 reviews: {bare:.0f} s without the checks, {whole:.0f} s with them")
        for output in ("bare", "out"):
            print(" ", json.loads(next(folder.glob(f"{output}/snapshots/*/manifest.json")).read_text())["timings"])
        (file,) = folder.glob("out/snapshots/*/summaries/*.parquet")
        rows = pq.read_table(file).take([at % 64 for at in range(100_000)])
        with pq.ParquetWriter(file, rows.schema) as writer:
            for part in range(10):
                ids = pa.array(f"{part}-{at}" for at in range(len(rows)))
                writer.write_table(rows.set_column(0, rows.field(0), ids))
        seconds = timed("report", folder / "out", "--output", folder / "report.html")
        megabytes = (folder / "report.html").stat().st_size / 1e6
        print(f"A report on a million products: {seconds:.0f} s, {megabytes:.1f} MB")


def main():
    parts = {part.__name__: part for part in (evidence, sentiment, templates, alerts, cost, job)}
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
