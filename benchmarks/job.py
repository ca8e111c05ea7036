"""The whole job with all its columns: against the usual recipe, against Python alone, and its start on the sample."""

import argparse
import functools
import multiprocessing
import os
import random
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import catalogue
from measure import command, run, seconds, table, with_memory

import revsum
from revsum.config import load_config
from revsum.inference import notes
from revsum.models import store
from revsum.models.weights import open_model
from revsum.opinions.aspects import mentions
from revsum.pipelines.export import export

BARE = """
import torch
from pyspark.sql import SparkSession
SparkSession.builder.config("spark.ui.enabled", "false").config("spark.driver.host", "127.0.0.1").getOrCreate().stop()
"""
CORES = multiprocessing.cpu_count()


def start(folder):
    job = functools.partial(command, "summarize", "--input", catalogue.SAMPLE, "--output")
    pairs = [(seconds(run, [sys.executable, "-c", BARE]), seconds(run, job(folder / f"{n}"))) for n in range(3)]
    bare, whole = map(statistics.median, zip(*pairs, strict=True))
    print(f"\nThe sample takes {whole:.1f} s, and a bare session with torch {bare:.1f} s: {whole / bare:.2f}x")


def alone(products):
    """A worker's share with no Spark: each product's reviews, with the aspects that the job chose for it."""
    model = revsum.Summarizer.load("fast", {"engine.device": "cpu", "engine.threads": 1})
    started = time.perf_counter()
    model.summarize([reviews for reviews, _ in products])
    for reviews, names in products:
        texts = {name: [review for review in reviews if mentions(review, name)] for name in names}
        notes.aspects([{"name": name, "mentions": 0, "texts": texts[name]} for name in names], model.polarities)
        model.alerts(reviews)
    return time.perf_counter() - started


def whole(folder, flags):
    *_, layout = open_model(store.read_adapter("fast"), None)
    products = catalogue.products(flags.reviews, layout, flags.products, random.Random(2))
    source = catalogue.write_products(folder / "all.parquet", products)
    ours, gigabytes = with_memory(run, command("summarize", "--input", source, "--output", folder / "out"))
    rows = revsum.load(folder / "out")
    assert (rows.status == "ok").all()

    asked = [(own, [aspect["name"] for aspect in found]) for own, found in zip(products, rows.aspects, strict=True)]
    asked, started = asked[:: flags.one_in], time.perf_counter()
    with ProcessPoolExecutor(CORES, multiprocessing.get_context("spawn")) as pool:
        work = list(pool.map(alone, [asked[first::CORES] for first in range(CORES)]))
    loading = time.perf_counter() - started - max(work)
    python = loading + statistics.mean(work) * len(products) / len(asked)

    merged = export(str(folder / "merged"), load_config(overrides={"decoding.beams": 5}))
    recipe = [sys.executable, Path(__file__).with_name("usual_job.py")]
    sizes = CORES, 17 * CORES  # the difference leaves out its start, which a large job would not notice
    few, more = (
        seconds(
            run, [*recipe, catalogue.write_products(folder / f"{n}.parquet", products[:n]), merged, folder / f"u{n}"]
        )
        for n in sizes
    )
    speeds = {
        f"revsum summarize: {len(products):,} products in {ours:.0f} s and {gigabytes:.1f} GB": len(products) / ours,
        f"The same work in Python alone, timed on {len(asked)}": len(products) / python,
        f"The usual recipe, timed on {sizes[1] - sizes[0]}": (sizes[1] - sizes[0]) / (more - few),
    }
    shown = [[name, f"{speed:.2f}", f"{len(products) / ours / speed:.2f}x"] for name, speed in speeds.items()]
    table(["Job", "Products a second", "revsum is"], shown)
    print(f"\nSpark adds {100 * (ours / python - 1):.0f}%.", end=" ")
    print(f"A million products take {ours * CORES / len(products) / 0.0036:.0f} core-hours.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reviews", type=Path, default=catalogue.SAMPLE, help="JSON Lines: `product_id` and `text`")
    parser.add_argument("--products", type=int, default=2000)
    parser.add_argument("--one-in", type=int, default=5, help="Python alone is timed on one product in so many")
    flags = parser.parse_args()
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "CUDA_VISIBLE_DEVICES": ""}
    with tempfile.TemporaryDirectory() as folder:
        start(Path(folder))
        whole(Path(folder), flags)


if __name__ == "__main__":
    main()
