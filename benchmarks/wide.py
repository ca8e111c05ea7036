"""The time and the memory of every command and Python call, on a small and a large input."""

import multiprocessing
import os
import random
import sys
import tempfile
from pathlib import Path

import catalogue
from measure import UNCHECKED, command, run, table, with_memory

import revsum
from revsum.config import Spark
from revsum.engine.devices import release_freed_memory
from revsum.models import store
from revsum.spark.session import session

CORES, CHOOSE = multiprocessing.cpu_count(), random.Random(4)
LINE, LONG = 8, 2000
JOBS = Path(__file__).parent.parent / "jobs"


def products(count, reviews, words):
    return [catalogue.reviews(reviews, words, CHOOSE) for _ in range(count)]


def commands(folder):
    one = catalogue.write_products(folder / "one.parquet", products(1, 3, LINE))
    long = catalogue.write_products(folder / "long.parquet", products(16, 64, LONG))
    many = catalogue.write(folder / "many", 500_000, 100_000)
    catalogue.write_gold(folder / "small.jsonl", products(1, 3, LINE), 1)
    catalogue.write_gold(folder / "large.jsonl", products(4, 64, LONG), 3)
    small, large, wide = "1 product, 3 one-line reviews", "16 products, 64 reviews of 2,000 words", "100,000 products"

    def summarize(source, output, *more):
        return command("summarize", "--input", source, "--output", folder / output, *more)

    yield "revsum summarize", small, summarize(one, "one")
    yield "revsum summarize", large, summarize(long, "long")
    for case in (f"{wide}, `lexrank` with no checks", "The same, with no change"):
        yield "revsum summarize", case, summarize(many, "many-out", "--model", "lexrank", *UNCHECKED)
    submit = [Path(sys.executable).with_name("spark-submit"), "--conf", "spark.ui.enabled=false", JOBS / "summarize.py"]
    yield "spark-submit", small, [*submit, "--input", one, "--output", folder / "one", "--full"]
    yield "spark-submit", large, [*submit, "--input", long, "--output", folder / "submitted"]
    for case, source, output in [(small, one, "one"), (wide, many, "many-out")]:
        yield "revsum report", case, command("report", folder / output, "--output", folder / f"{output}.html")
        yield "revsum rollback", case, command("rollback", folder / output)
        few = ["--set=pairs.sources=2", "--set=pairs.min_words=1"] * (source == one)
        yield "revsum pairs", case, command("pairs", "--input", source, "--output", folder / f"{output}-pairs", *few)
    recipe = f"--set=train.revision={store.read_adapter('fast').info.revision}", "--set=train.products_per_step=4"
    for case, name in [(small, "small"), (large.replace("16", "4"), "large")]:
        yield "revsum evaluate", case, command("evaluate", "--gold", folder / f"{name}.jsonl")
        stages = f"--set=train.stages=[{{name: timed, data: [{name}.jsonl]}}]"
        yield (
            "revsum train",
            f"{case}, one step",
            command("train", "--data", folder, "--output", folder / name, *recipe, stages),
        )
    for name in store.SHIPPED:
        yield "revsum export", f"`{name}`", command("export", "--model", name, "--output", folder / name)


def calls(folder):
    yield "revsum.load", "1 product", revsum.load, folder / "one"
    yield "revsum.load", "100,000 products", revsum.load, folder / "many-out"
    yield "Summarizer.load", "`fast`", revsum.Summarizer.load
    for threads in dict.fromkeys([1, CORES]):
        model, on = revsum.Summarizer.load("fast", {"engine.threads": threads}), f"; {threads} of {CORES} threads"
        model.summarize(products(1, 3, LINE))
        for count, reviews, words in [(1, 3, LINE), (32, 3, LINE), (1, 64, LINE), (1, 64, LONG), (8, 64, LONG)]:
            case = f"{count} x {reviews} reviews of {words:,} words{on}"
            yield "summarize", case, model.summarize, products(count, reviews, words)
    for reviews, words in [(3, LINE), (64, LONG)]:
        (texts,), case = products(1, reviews, words), f"{reviews} reviews of {words:,} words"
        yield "evidence", f"4 sentences, {case}", model.evidence, catalogue.reviews(4, LINE, CHOOSE), texts
        yield "sentiment", case, model.sentiment, [(text, "price") for text in texts]
        yield "alerts", case, model.alerts, texts
    del model
    with session(Spark(), uses_s3=False) as spark:
        from revsum.spark import summarize

        for case, name in [
            ("1 product, 3 one-line reviews", "one"),
            ("16 products, 64 reviews of 2,000 words", "long"),
        ]:
            yield "revsum.spark.summarize", case, summarize, spark.read.parquet(str(folder / f"{name}.parquet"))


def rows(folder):
    for name, case, arguments in commands(folder):
        yield name, case, *with_memory(run, arguments)
    for name, case, *call in calls(folder):
        release_freed_memory()
        yield name, case, *with_memory(*call)


def main():
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as folder:
        shown = (
            [f"`{name}`", case, f"{took:.2f}" if took < 10 else f"{took:.0f}", f"{most:.1f}"]
            for name, case, took, most in rows(Path(folder))
        )
        table(["Command or call", "Input", "Seconds", "GB"], shown)


if __name__ == "__main__":
    main()
