"""Products a second on a CPU: revsum against transformers and CTranslate2, and the memory of a worker.

All three get the same merged weights, read the same tokens, and write 60 tokens with 5 beams and trigram blocking.
revsum is timed through `Summarizer.summarize`, with its cleaning and prose rules; the peers are handed tokens.
"""

import argparse
import json
import multiprocessing
import random
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import resources
from pathlib import Path

from revsum import Summarizer
from revsum.models import store
from revsum.opinions.input_format import InputFormat

SAMPLE = Path(__file__).parent.parent / "sample/reviews.jsonl"
BEAMS, WRITTEN, READ = 5, 60, 490


def products(texts, layout, count, choose):
    def product():
        reviews = []
        for text in choose.sample(texts, 16):
            if sum(map(len, layout.source([*reviews, text]))) <= READ + 20:
                reviews.append(text)
        return reviews

    return [product() for _ in range(count)]


def engines(base, layout, folder, threads):
    """Each engine by name, with the number of products to time it on."""
    import ctranslate2
    import torch
    from peft import PeftModel
    from transformers import AutoTokenizer, BartForConditionalGeneration

    source = base[store.BASE_CONFIG].parent
    adapter = str(resources.files("revsum") / "adapters/fast")
    merged = PeftModel.from_pretrained(BartForConditionalGeneration.from_pretrained(source), adapter).merge_and_unload()
    merged.config.normalize_before = False  # the converter asks for it
    merged.save_pretrained(folder / "merged")
    AutoTokenizer.from_pretrained(source).save_pretrained(folder / "merged")
    ctranslate2.converters.TransformersConverter(str(folder / "merged")).convert(
        str(folder / "ct2"), quantization="int8"
    )
    lengths = {
        "decoding.no_repeat_ngram": 3,
        "decoding.beams": BEAMS,
        "decoding.min_tokens": WRITTEN - 1,
        "decoding.max_tokens": WRITTEN,
    }
    ours = Summarizer.load("fast", {"engine.device": "cpu", "engine.threads": threads, **lengths})

    def joined(batch):
        return [[token for segment in layout.source(reviews) for token in segment] for reviews in batch]

    def by_transformers(batch):
        ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, joined(batch))), True, 1)
        limits = {"min_new_tokens": WRITTEN - 1, "max_new_tokens": WRITTEN}
        written = merged.generate(ids, attention_mask=ids != 1, num_beams=BEAMS, no_repeat_ngram_size=3, **limits)
        assert written.shape[1] == WRITTEN + 1

    def by_ctranslate2(size, replicas):
        threading = {"inter_threads": replicas, "intra_threads": threads // replicas}
        translator = ctranslate2.Translator(str(folder / "ct2"), compute_type="int8", **threading)

        def run(batch):
            tokens = [list(map(layout.tokenizer.id_to_token, ids)) for ids in joined(batch)]
            limits = {"min_decoding_length": WRITTEN, "max_decoding_length": WRITTEN}
            found = translator.translate_batch(
                tokens, max_batch_size=size, beam_size=BEAMS, no_repeat_ngram_size=3, **limits
            )
            assert all(len(result.hypotheses[0]) == WRITTEN for result in found)

        return run

    shapes = dict.fromkeys([(16, 1), (32, 1), (8, threads), (16, threads)])
    return {
        "revsum int8": (ours.summarize, 32),
        **{f"CTranslate2 int8, batch {size}, {n} at once": (by_ctranslate2(size, n), 32) for size, n in shapes},
        "transformers fp32, batch 8": (by_transformers, 8),
    }


def worker_gigabytes(texts):
    """The peak of a process that does a worker's imports, and then the largest batch that the defaults allow."""
    import revsum.spark.udfs  # noqa: F401

    choose = random.Random(1)
    longest = [[" ".join(choose.sample(texts, 8)) for _ in range(16)] for _ in range(32)]
    shortest = [choose.sample(texts, 6) for _ in range(128)]
    Summarizer.load("fast", {"engine.device": "cpu"}).summarize(longest + shortest)
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reviews", type=Path, default=SAMPLE, help="JSON Lines with a `text` in each")
    parser.add_argument("--threads", type=int, default=multiprocessing.cpu_count())
    parser.add_argument("--rounds", type=int, default=3)
    flags = parser.parse_args()
    texts = sorted({json.loads(line)["text"] for line in flags.reviews.read_text().splitlines()})
    info = store.read_adapter("fast").info
    base, _ = store.fetch_base(info.base, info.revision)
    layout, choose = InputFormat(base[store.TOKENIZER], info.review_tokens), random.Random(0)

    with tempfile.TemporaryDirectory() as folder:
        runs = engines(base, layout, Path(folder), flags.threads)
        for run, _ in runs.values():
            run(products(texts, layout, 1, choose))
        speeds = {name: [] for name in runs}
        for _ in range(flags.rounds):
            fresh = products(texts, layout, 32, choose)
            for name, (run, count) in runs.items():
                started = time.perf_counter()
                run(fresh[:count])
                speeds[name].append(count / (time.perf_counter() - started))

    read = statistics.mean(sum(map(len, layout.source(reviews))) for reviews in fresh)
    print(f"{flags.threads} threads, {read:.0f} tokens read, {WRITTEN} written, median of {flags.rounds} rounds\n")
    print("| Engine | Products a second | revsum is |\n|---|---|---|")
    for name, speed in speeds.items():
        ratio = statistics.median(speeds["revsum int8"]) / statistics.median(speed)
        print(f"| {name} | {statistics.median(speed):.2f} | {ratio:.2f}x |")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        print(f"\nPeak memory of a worker: {pool.submit(worker_gigabytes, texts).result():.2f} GB")


if __name__ == "__main__":
    main()
