"""Products a second through `Summarizer.summarize`, against CTranslate2 and transformers.

All get the same merged weights, read the same tokens, and write 60 with trigram blocking. The peers have 5 beams and
are handed tokens; revsum also cleans, applies its prose rules and checks the evidence.
"""

import argparse
import multiprocessing
import random
import statistics
import tempfile
from pathlib import Path

import catalogue
import peers
from measure import seconds, table

from revsum import Summarizer
from revsum.config import load_config
from revsum.pipelines.export import export

LENGTHS = {"decoding.min_tokens": peers.WRITTEN - 1, "decoding.max_tokens": peers.WRITTEN}
OURS = [{}, {"decoding.beams": peers.BEAMS}, {"decoding.beams": peers.BEAMS, "checks.evidence": False}]


def compare(model, flags, folder):
    settings = {"engine.device": flags.device, "engine.threads": flags.threads, **LENGTHS}
    ours = {}
    for own in OURS:
        one = Summarizer.load(model, settings | own)
        ours.setdefault(
            f"revsum, {one.writer.decoding.width} beams" + ", unchecked" * (not one.config.checks.evidence), one
        )
    merged = export(str(folder / "merged"), load_config(overrides={"model.name": model}))
    layout, choose = one.writer.layout, random.Random(0)
    count = 1024 if flags.device == "cuda" else flags.threads * (16 if model == "fast" else 8)

    def fresh(count):
        return catalogue.products(flags.reviews, layout, count, choose)

    def speed(call, products):
        return len(products) / seconds(call, products)

    if flags.device == "cuda":
        tried = {f"transformers bf16, batch {n}": peers.transformers(merged, layout, n, "cuda") for n in (32, 128, 256)}
    else:
        shapes = dict.fromkeys([(count // flags.threads // part, flags.threads) for part in (1, 2, 4)] + [(count, 1)])
        tried = {
            f"CTranslate2 int8, batch {size}, {n} at once": peers.ctranslate2(merged, layout, size, n, flags.threads)
            for size, n in shapes
        }
    runs = {name: one.summarize for name, one in ours.items()}
    for call in (*runs.values(), *tried.values()):
        call(fresh(1))
    products = fresh(count)
    first = {name: speed(call, products) for name, call in tried.items()}
    peer = max(first, key=first.get)
    rounds = [fresh(count) for _ in range(flags.rounds)]
    timed = [{name: speed(call, own) for name, call in (runs | {peer: tried[peer]}).items()} for own in rounds]
    speeds = {name: statistics.median(one[name] for one in timed) for name in timed[0]}
    speeds |= {f"{name} (one round)": first[name] for name in first if name != peer}
    if (model, flags.device) == ("fast", "cpu"):
        speeds["transformers fp32, batch 8 (one round)"] = speed(peers.transformers(merged, layout, 8), fresh(8))
    read = statistics.mean(sum(map(len, layout.source(reviews))) for own in rounds for reviews in own)
    print(f"\n{model}: {count} products a round, {read:.0f} tokens read, {flags.threads} threads")
    rows = [[name, f"{value:.2f}", f"{value / speeds[peer]:.2f}x"] for name, value in speeds.items()]
    table(["Engine", "Products a second", "Against the best peer"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["fast", "best"])
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--reviews", type=Path, default=catalogue.SAMPLE, help="JSON Lines: `product_id` and `text`")
    parser.add_argument("--threads", type=int, default=multiprocessing.cpu_count())
    parser.add_argument("--rounds", type=int, default=3)
    flags = parser.parse_args()
    for model in flags.models:
        with tempfile.TemporaryDirectory() as folder:
            compare(model, flags, Path(folder))


if __name__ == "__main__":
    main()
