"""The engine against transformers' `generate` in bf16, on random weights of BART's shapes. Needs no Spark, no download.

Random weights write no sentences, so this leaves out the editor and the evidence check: `engine.py --device cuda` has
them. `--device cpu` only shows that the script works.
"""

import argparse
import random
import tempfile
from pathlib import Path

import peers
import torch
from measure import seconds, table
from transformers import BartConfig, BartForConditionalGeneration

from revsum.config import Decoding, Engine
from revsum.engine.guide import ProseGuide
from revsum.engine.runner import Runner
from revsum.engine.search import Request
from revsum.models import store
from revsum.models.shape import read_shape
from revsum.models.weights import Weights, base_digest

SHAPES = {"fast": (768, 6, 12), "best": (1024, 12, 16)}
REVIEWS, TOKENS = 8, 61


def random_base(name, folder):
    width, layers, heads = SHAPES[name]
    sizes = {"layers": layers, "attention_heads": heads, "ffn_dim": 4 * width}
    config = BartConfig(
        d_model=width, **{f"{side}_{key}": sizes[key] for side in ("encoder", "decoder") for key in sizes}
    )
    (model := BartForConditionalGeneration(config).eval()).save_pretrained(folder)
    base, adapter = {file: folder / file for file in store.BASE_FILES}, store.read_adapter(name)
    adapter.info.base_digest = base_digest(base)
    return model, read_shape(base), Weights(base, adapter)


def compare(name, flags, folder):
    model, shape, weights = random_base(name, folder)
    choose, device = random.Random(0), torch.device(flags.device)
    common = store.read_adapter("fast").info.vocabulary[3:]
    guide = ProseGuide(["."] * shape.vocabulary, shape.vocabulary, shape.eos, device)

    def speed(call, count):
        def fresh(count):  # nine tokens in ten are common ones, as in reviews
            def token():
                return choose.choice(common) if choose.random() < 0.9 else choose.randrange(4, 50_000)

            return [[[token() for _ in range(TOKENS)] for _ in range(REVIEWS)] for _ in range(count)]

        call(fresh(min(count, 8)))
        return count / min(seconds(call, fresh(count)) for _ in range(flags.rounds))

    def ours(beams, graphs):
        runner = Runner(shape, weights, Engine(device=flags.device, graphs=graphs))
        settings = Decoding(beams=beams, min_tokens=peers.WRITTEN - 1, max_tokens=peers.WRITTEN)

        def run(sources):
            requests = [Request(one, settings.min_tokens, (), [t for own in one for t in own]) for one in sources]
            assert all(len(found[0].tokens) == peers.WRITTEN for found in runner.generate(requests, settings, guide))

        return speed(run, flags.products)

    def theirs(size):
        return speed(
            lambda sources: peers.generate(model, [[t for own in one for t in own] for one in sources], size), size
        )

    speeds = {
        f"revsum, {beams} beams{'' if graphs else ', no graph'}": ours(beams, graphs)
        for beams, graphs in [
            (store.read_adapter(name).info.decoding(Decoding()).width, True),
            (peers.BEAMS, True),
            (peers.BEAMS, False),
        ]
    }
    model.to(device, torch.bfloat16 if device.type == "cuda" else torch.float32)
    others = {}
    for size in flags.batches:
        try:
            others[f"transformers, batch {size}"] = theirs(size)
        except torch.OutOfMemoryError:
            break
    print(f"\n{name}, on {torch.cuda.get_device_name() if device.type == 'cuda' else 'a CPU'}")
    rows = [[key, f"{value:.1f}", f"{value / max(others.values()):.1f}x"] for key, value in (speeds | others).items()]
    table(["Engine", "Products a second", "Against the best peer"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=SHAPES, default=[*SHAPES])
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--products", type=int, default=2048)
    parser.add_argument("--batches", type=int, nargs="+", default=[32, 64, 128, 256, 512])
    parser.add_argument("--rounds", type=int, default=3)
    flags = parser.parse_args()
    if flags.device == "cuda" and not torch.cuda.is_available():
        print("There is no GPU to measure.")
        return
    for name in flags.models:
        with tempfile.TemporaryDirectory() as folder:
            compare(name, flags, Path(folder))


if __name__ == "__main__":
    main()
