"""The share of sentences that one review entails, on FewSum's test split, by a judge that revsum does not use.

A sentence counts if entailment is the likeliest of the judge's three answers for any of the product's eight reviews.
"""

import argparse
import random
import statistics
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from revsum import Summarizer
from revsum.evaluation.gold import read_gold, read_predictions
from revsum.models import store
from revsum.models.shape import read_shape
from revsum.opinions.words import content_words, sentences
from revsum.training.frozen import quantize_frozen

JUDGE = "facebook/bart-large-mnli"


def judge():
    tokenizer = AutoTokenizer.from_pretrained(JUDGE)
    model = AutoModelForSequenceClassification.from_pretrained(JUDGE, use_safetensors=True).requires_grad_(False)
    quantize_frozen(model.model, read_shape(store.fetch_base(JUDGE, None)[0]))

    @torch.inference_mode()
    def entails(review, sentence):
        logits = model(**tokenizer(review, sentence, return_tensors="pt"), use_cache=False).logits
        return model.config.id2label[logits.argmax().item()] == "entailment"

    def is_entailed(sentence, reviews):
        words = set(content_words(sentence))
        likeliest_first = sorted(reviews, key=lambda review: -len(words.intersection(content_words(review))))
        return any(entails(review, sentence) for review in likeliest_first)

    return is_entailed


def summaries(system, data):
    """Pairs of a summary and its product's reviews."""
    if system not in ("human", "adasum"):
        name = system.removesuffix("-unchecked")
        model = Summarizer.load(name, {"checks.evidence": name == system})
    for shop in ("amazon", "yelp"):
        examples = read_gold(data / f"gold/fewsum/{shop}/test.csv")
        if system == "human":
            texts = [example.references for example in examples]
        elif system == "adasum":
            released = read_predictions(data / f"gold/adasum_outputs/{shop}/generic.test.txt", examples)
            texts = [own[:1] for own in released]
        else:
            texts = [[result.text] for result in model.summarize(example.reviews for example in examples)]
        yield from ((text, example.texts) for own, example in zip(texts, examples, strict=True) for text in own)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data that the model card lists")
    parser.add_argument("--systems", nargs="+", default=["human", "adasum", "fast", "best"])
    parser.add_argument("--sentences", type=int, default=120, help="a sample of each system's")
    flags, is_entailed = parser.parse_args(), judge()
    for system in flags.systems:
        claims = [(one, reviews) for text, reviews in summaries(system, flags.data) for one in sentences(text)]
        sample = random.Random(0).sample(claims, min(flags.sentences, len(claims)))
        share = statistics.mean(is_entailed(*claim) for claim in sample)
        margin = 196 * (share * (1 - share) / len(sample)) ** 0.5
        print(f"{system}: {100 * share:.1f}% ± {margin:.1f}, on {len(sample)} of {len(claims)} sentences", flush=True)


if __name__ == "__main__":
    main()
