import os
import subprocess
import sys

import pytest
import torch
from peft import PeftModel
from transformers import BartForConditionalGeneration, GenerationConfig
from transformers.modeling_outputs import BaseModelOutput

from revsum.config import Decoding, Engine
from revsum.engine import multipliers
from revsum.engine.runner import Runner
from revsum.engine.search import Request
from revsum.models import store
from revsum.models.shape import read_shape
from revsum.models.weights import Weights
from revsum.opinions.input_format import InputFormat
from tests.reviews import ROOT, sample_by_product


def opened(adapter_folder, products, reviews, **engine):
    adapter = store.read_adapter(str(adapter_folder))
    base, _ = store.fetch_base(adapter.info.base, adapter.info.revision)
    layout = InputFormat(base[store.TOKENIZER], 128)
    groups = list(sample_by_product().values())[:products]
    sources = [layout.source([r["text"] for r in group[: 1 + n % reviews]]) for n, group in enumerate(groups)]
    runner = Runner(read_shape(base), Weights(base, adapter), Engine(**{"device": "cpu", **engine}))
    return runner, sources, base[store.BASE_CONFIG].parent


def best(runner, sources, settings):
    return [found[0].tokens for found in runner.generate([Request(s, settings.min_tokens) for s in sources], settings)]


@torch.inference_mode()
def by_transformers(base, adapter, sources, settings):
    model = PeftModel.from_pretrained(BartForConditionalGeneration.from_pretrained(base), adapter).merge_and_unload()
    model.generation_config = GenerationConfig(
        **{"decoder_start_token_id": 2, "eos_token_id": 2, "pad_token_id": 1, "bos_token_id": 0},
        **{"forced_bos_token_id": 0, "forced_eos_token_id": 2, "num_beams": settings.width},
        **({"early_stopping": True, "length_penalty": settings.length_penalty} if settings.width > 1 else {}),
        min_new_tokens=settings.min_tokens,
        max_new_tokens=settings.max_tokens,
        no_repeat_ngram_size=settings.no_repeat_ngram,
    )
    encoded = [torch.cat([model.get_encoder()(torch.tensor([s]))[0] for s in source], dim=1) for source in sources]
    return [model.generate(encoder_outputs=BaseModelOutput(states))[0, 1:].tolist() for states in encoded]


@pytest.mark.parametrize(
    "settings",
    [
        Decoding(min_tokens=5, max_tokens=30),
        Decoding(beams=1, min_tokens=0, max_tokens=20, no_repeat_ngram=0),
        Decoding(beams=3, min_tokens=8, max_tokens=16, length_penalty=2.0, no_repeat_ngram=2),
    ],
)
def test_fp32_gives_the_tokens_of_transformers(tiny, settings):
    runner, sources, base = opened(tiny, 10, 4, precision="fp32")
    tokens = best(runner, sources, settings)
    assert tokens == by_transformers(base, tiny, sources, settings)
    assert len(set(map(tuple, tokens))) > 1


def test_fp32_gives_the_tokens_of_transformers_with_the_shipped_adapter():
    adapter, settings = ROOT / "lib/revsum/adapters/fast", Decoding(min_tokens=15, max_tokens=40)
    runner, sources, base = opened(adapter, 3, 3, precision="fp32")
    assert best(runner, sources, settings) == by_transformers(base, adapter, sources, settings)


def test_a_search_outlives_a_guide_that_dislikes_every_token(tiny):
    class Fussy:
        def penalize(self, scores, written):
            pass

        def dislikes(self, tokens, scores, written):
            return torch.ones_like(tokens, dtype=torch.bool)

    runner, sources, _ = opened(tiny, 3, 2, precision="fp32")
    assert all(runner.generate([Request(source) for source in sources], Decoding(min_tokens=0, max_tokens=8), Fussy()))


def second_step_logits(runner, sources):
    with torch.inference_mode():
        beams = runner.model.prefill(sources, 2, 4)
        rows = torch.full((2 * len(sources),), 2, device=runner.device)
        runner.model.step(beams, rows)
        beams.follow(torch.zeros(len(sources), 2, dtype=torch.long, device=runner.device))
        return runner.model.step(beams, rows * 0)[:, :1000].float().cpu()


needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize(
    "engine",
    [
        {"precision": "int8"},
        {"precision": "bf16"},
        {"precision": "fp16"},
        pytest.param({"device": "cuda"}, marks=needs_gpu),
        pytest.param({"device": "cuda", "precision": "fp16"}, marks=needs_gpu),
    ],
    ids=str,
)
def test_low_precision_stays_near_fp32(tiny, engine):
    exact, sources, _ = opened(tiny, 6, 4, precision="fp32")
    expected = second_step_logits(exact, sources)
    runner = opened(tiny, 6, 4, **engine)[0]
    assert (second_step_logits(runner, sources) - expected).norm() < 0.08 * expected.norm()
    assert all(tokens[0] == 0 and tokens[-1] == 2 for tokens in best(runner, sources, Decoding(min_tokens=3)))


def test_int8_stays_near_fp32_at_every_length_of_source(tiny):
    sources = [[[0, *range(9, 9 + length), 2]] for length in range(130)]
    exact, found = (second_step_logits(opened(tiny, 1, 1, precision=name)[0], sources) for name in ("fp32", "int8"))
    assert ((found - exact).norm(dim=1) < 0.1 * exact.norm(dim=1)).all()


@pytest.mark.parametrize("beams", [1, 5, 7])
def test_int8_scores_do_not_depend_on_the_batch_or_on_the_instructions(tiny, monkeypatch, beams):
    settings = Decoding(beams=beams, min_tokens=4, max_tokens=24)
    runner, sources, _ = opened(tiny, 9, 5)
    requests = [Request(source, 4) for source in sources]
    together = runner.generate(requests, settings)
    assert [runner.generate([request], settings)[0] for request in requests] == together
    for way in multipliers.available():
        monkeypatch.setattr(multipliers, "available", lambda way=way: [way])
        assert opened(tiny, 9, 5)[0].generate(requests, settings) == together


IN_A_NEW_PROCESS = """
import sys, torch
from revsum import Summarizer
from revsum.engine.search import Request
writer = Summarizer.load(sys.argv[1], {"engine.device": "cpu", "engine.threads": int(sys.argv[2])}).writer
print(writer.runner.generate([Request([[0, *range(9, 99), 2], [0, *range(200, 320), 2]], 60)], writer.decoding))
assert torch.get_num_threads() == int(sys.argv[2])
"""


def test_a_first_run_on_one_thread_has_the_scores_of_a_later_one_on_two(tmp_path):
    first, later = (
        subprocess.check_output(
            [sys.executable, "-c", IN_A_NEW_PROCESS, "fast", threads],
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        )
        for threads in "12"
    )
    assert b"score" in first
    assert first == later
