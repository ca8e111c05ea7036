"""The other engines, each as a function of products, on a folder from `revsum export`."""

import functools
import itertools

import torch
from transformers import AutoTokenizer, BartForConditionalGeneration

BEAMS, WRITTEN = 5, 60


def joined(layout, products):
    return [list(itertools.chain(*layout.source(reviews))) for reviews in products]


def generate(model, sources, size):
    limits = {"min_new_tokens": WRITTEN - 1, "max_new_tokens": WRITTEN, "max_length": None, "min_length": None}
    for start in range(0, len(sources), size):
        ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, sources[start : start + size])), True, 1)
        ids = ids.to(model.device)
        written = model.generate(ids, attention_mask=ids != 1, num_beams=BEAMS, no_repeat_ngram_size=3, **limits)
        assert written.cpu().shape[1] == WRITTEN + 1


def transformers(merged, layout, size, device="cpu"):
    model = BartForConditionalGeneration.from_pretrained(merged, dtype="bfloat16" if device == "cuda" else "float32")
    model.to(device)
    return lambda products: generate(model, joined(layout, products), size)


@functools.cache
def _converted(merged):
    from ctranslate2.converters import TransformersConverter

    class Converter(TransformersConverter):
        def load_model(self, *arguments, **options):
            model = super().load_model(*arguments, **options)
            model.config.normalize_before = False  # it asks for this, which not every BART's config has
            return model

    AutoTokenizer.from_pretrained(merged).save_pretrained(merged)
    return Converter(str(merged)).convert(str(merged.with_name("converted")), quantization="int8")


def ctranslate2(merged, layout, size, replicas, threads):
    from ctranslate2 import Translator

    threading = {"inter_threads": replicas, "intra_threads": threads // replicas}
    translator = Translator(_converted(merged), compute_type="int8", **threading)

    def run(products):
        tokens = [list(map(layout.tokenizer.id_to_token, ids)) for ids in joined(layout, products)]
        limits = {"min_decoding_length": WRITTEN, "max_decoding_length": WRITTEN}
        found = translator.translate_batch(
            tokens, max_batch_size=size, beam_size=BEAMS, no_repeat_ngram_size=3, **limits
        )
        assert all(len(result.hypotheses[0]) == WRITTEN for result in found)

    return run
