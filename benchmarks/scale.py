"""The Spark side at scale, with `--model lexrank` and no checks. Each time is of a whole command, in 4 GB."""

import argparse
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import catalogue
import psutil
from measure import UNCHECKED, command, run, seconds

import revsum
from revsum.publishing.output import Output
from revsum.storage import locate

PLAIN_JOB = """
import sys
from pyspark.sql import SparkSession, functions as F
spark = SparkSession.builder.config("spark.driver.memory", "4g").config("spark.ui.enabled", "false")
spark = spark.config("spark.driver.host", "127.0.0.1").getOrCreate()
hashes = spark.read.parquet(sys.argv[1]).groupBy("product_id").agg(F.bit_xor(F.xxhash64("text")))
hashes.write.format("noop").mode("overwrite").save()
spark.stop()
"""
QUICK_START = "spark.conf.spark.driver.extraJavaOptions=-XX:TieredStopAtLevel=1"  # for the kills, which are not timed
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def job(source, output, *more):
    return command("summarize", "--input", source, "--output", output, "--model", "lexrank", *UNCHECKED, *more)


def timed(arguments):
    return seconds(run, arguments)


def counts(output):
    return Output.open(locate(output)).manifest()["counts"]


def rows(output):
    return revsum.load(output).drop(columns="generated_at").to_json()


def nights(folder, reviews, products):
    tenth = catalogue.write(folder / "tenth", reviews // 10, products // 10)
    source, out = catalogue.write(folder / "all", reviews, products), folder / "out"
    small, large = timed(job(tenth, folder / "out-tenth")), timed(job(source, out))
    print(f"First night: {reviews // 10:,} reviews {small:.0f} s, {reviews:,} {large:.0f} s: {large / small:.1f}x")

    pairs = [(timed([sys.executable, "-c", PLAIN_JOB, source]), timed(job(source, out))) for _ in range(3)]
    plain, unchanged = map(statistics.median, zip(*pairs, strict=True))
    assert counts(out)["unchanged"] == products
    print(f"No change: {unchanged:.1f} s, a plain job that hashes the text {plain:.1f} s: {unchanged / plain:.2f}x")

    before, changed = revsum.load(out), random.Random(0).sample(range(products), products // 100)
    catalogue.add_reviews(source, changed)
    took, after = timed(job(source, out)), revsum.load(out)
    rewritten = after.index[(after.generated_at != before.generated_at) & (after.status == "ok")]
    assert set(rewritten) <= set(changed)
    assert len(rewritten) == counts(out)["generated"] > 0
    print(f"{len(changed):,} products changed: {took:.0f} s; the model saw {len(rewritten):,} of them and no other")


def huge(folder, reviews):
    took = timed(job(catalogue.write(folder / "huge", reviews, 1), folder / "out-huge"))
    assert counts(folder / "out-huge")["generated"] == 1
    print(f"One product with {reviews:,} reviews: {took:.0f} s")


def kills(folder, times):
    """Each trial starts from last night's output, and kills the driver, the JVM or a worker at a random moment."""
    source, start, out = catalogue.write(folder / "kills", 20_000, 1000), folder / "out-start", folder / "out-kills"
    timed(job(source, start))
    catalogue.add_reviews(source, range(0, 1200, 2))
    night = job(source, shutil.copytree(start, out), "--set", "checkpoint.products=150", "--set", QUICK_START)
    span, choose = timed(night), random.Random(0)
    old, new, resumed, killed = rows(start), rows(out), 0, []
    while len(killed) < times:
        shutil.rmtree(out)
        shutil.copytree(start, out)
        driver = psutil.Popen(night, **QUIET)
        time.sleep(span * choose.random() ** 0.5)  # more often late, when there is something to lose
        with suppress(psutil.NoSuchProcess):
            if driver.poll() is None:
                family = driver.children(recursive=True)
                kinds = {"driver": [driver], "JVM": family[:1], "worker": family[2:]}
                kind = choose.choice([name for name, processes in kinds.items() if processes])
                choose.choice(kinds[kind]).kill()
                killed.append(kind)
        driver.wait()
        assert rows(out) in (old, new)
        timed(night)
        assert rows(out) == new
        resumed += counts(out)["resumed"] > 0
    tally = ", ".join(f"{killed.count(kind)} {kind}" for kind in sorted(set(killed)))
    print(f"{times} kills ({tally}): every rerun gave the uninterrupted table; {resumed} resumed from parts")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["nights", "huge", "kills"])
    parser.add_argument("--reviews", type=int, default=5_000_000)
    parser.add_argument("--products", type=int, default=100_000)
    parser.add_argument("--kills", type=int, default=20)
    flags = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    cases = {nights: (flags.reviews, flags.products), huge: (flags.reviews // 5,), kills: (flags.kills,)}
    for case, sizes in cases.items():
        if flags.only in (None, case.__name__):
            with tempfile.TemporaryDirectory() as folder:
                case(Path(folder), *sizes)


if __name__ == "__main__":
    main()
