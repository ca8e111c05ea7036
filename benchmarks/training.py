"""A training step on two products with three references each, against transformers' `Trainer` with PEFT.

Both have the same LoRA on bart-base. The peer takes each reference as an example, with the reviews joined.
"""

import argparse
import itertools
import random
import statistics
import tempfile
import time
from pathlib import Path

import catalogue
import peers
import torch
from measure import table
from peft import LoraConfig, get_peft_model
from torch.optim.optimizer import register_optimizer_step_post_hook
from transformers import AutoTokenizer, BartForConditionalGeneration, DataCollatorForSeq2Seq, Trainer, TrainingArguments

from revsum.config import load_config
from revsum.engine.devices import computes_bf16
from revsum.models import store
from revsum.models.weights import open_model
from revsum.pipelines.train import train

REFERENCES, PRODUCTS = 3, 2


def a_step(call, *arguments):
    """The median of the seconds from one update to the next."""
    moments = []
    with register_optimizer_step_post_hook(lambda *_: moments.append(time.perf_counter())):
        call(*arguments)
    return statistics.median(later - earlier for earlier, later in itertools.pairwise(moments))


def by_trainer(gold, adapter, layout, base, folder):
    lora = LoraConfig(**{key: adapter.config[key] for key in ("task_type", "r", "lora_alpha", "target_modules")})
    model = get_peft_model(BartForConditionalGeneration.from_pretrained(base), lora)
    examples = [
        {"input_ids": peers.joined(layout, [product["reviews"]])[0], "labels": layout.target(summary)}
        for product in gold
        for summary in product["summaries"]
    ]
    quiet = {"save_strategy": "no", "report_to": "none", "disable_tqdm": True, "logging_strategy": "no"}
    machine = {"use_cpu": True, "bf16": computes_bf16(torch.device("cpu"))}
    sizes = {"per_device_train_batch_size": REFERENCES * PRODUCTS, "num_train_epochs": 1}
    collator = DataCollatorForSeq2Seq(AutoTokenizer.from_pretrained(base), model)
    Trainer(model, TrainingArguments(folder, **quiet, **machine, **sizes), collator, examples).train()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=6)
    steps, adapter = parser.parse_args().steps, store.read_adapter("fast")
    _, weights, layout = open_model(adapter, None)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        products = catalogue.products(catalogue.SAMPLE, layout, PRODUCTS * steps, random.Random(3))
        gold = catalogue.write_gold(folder / "gold.jsonl", products, REFERENCES)
        recipe = {"train.revision": adapter.info.revision, "train.stages": [{"name": "timed", "data": ["gold.jsonl"]}]}
        # The peer goes second, so it too has the allocator's settings that revsum's training makes.
        ours = a_step(train, folder, str(folder / "ours"), load_config(overrides=recipe | {"engine.device": "cpu"}))
        theirs = a_step(by_trainer, gold, adapter, layout, weights.base[store.BASE_CONFIG].parent, folder / "theirs")
    rows = [["revsum train", f"{ours:.2f}", f"{theirs / ours:.2f}x"], ["Trainer with PEFT", f"{theirs:.2f}", "1.00x"]]
    table(["Training", "Seconds a step", "Speed"], rows)


if __name__ == "__main__":
    main()
