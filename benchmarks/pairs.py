"""Leave-one-out pairs: the overlap against a loop over rouge-score, and `revsum pairs` at two sizes."""

import argparse
import tempfile
import time
from pathlib import Path

import catalogue
import pandas as pd
from measure import command, run, seconds
from rouge_score.rouge_scorer import RougeScorer

from revsum.opinions.overlap import nearest


def overlap(texts):
    """Training pairs a second, for products of 30 and of 100 reviews."""
    scorer = RougeScorer(["rouge1"], use_stemmer=True)
    for size in (30, 100):
        products = [texts[start : start + size] for start in range(0, 50 * size, size)]
        started = time.perf_counter()
        for target in products[0]:
            sorted(scorer.score(target, other)["rouge1"].fmeasure for other in products[0] if other is not target)
        loop, started = size / (time.perf_counter() - started), time.perf_counter()
        for product in products:
            nearest(product, 10)
        ours = size * len(products) / (time.perf_counter() - started)
        print(f"{size} reviews a product: {ours:,.0f} pairs a second, the loop {loop:.0f}: {ours / loop:.0f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reviews", type=int, default=1_000_000)
    most = parser.parse_args().reviews
    with tempfile.TemporaryDirectory() as folder:
        sources = {size: catalogue.write(Path(folder, str(size)), size, size // 50) for size in (most // 10, most)}
        overlap(pd.read_parquet(sources[most // 10]).text.tolist())
        for size, source in sources.items():
            took = seconds(run, command("pairs", "--input", source, "--output", f"{source}-pairs"))
            pairs = len(pd.read_parquet(f"{source}-pairs", columns=["split"]))
            print(f"{size:,} reviews: {pairs:,} pairs in {took:.0f} s")


if __name__ == "__main__":
    main()
