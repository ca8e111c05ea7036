import json
import math
import shutil

import pytest
import torch
from peft import PeftModel
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, GenerationConfig

from revsum import Summarizer
from revsum.config import Decoding
from revsum.engine.search import Request
from revsum.errors import ConfigError
from revsum.evaluation.gold import read_gold
from revsum.models import store
from revsum.opinions.selection import Reading
from tests.reviews import cli, made_up, night, sample, sample_by_product, save, table
from tests.training.test_recipes import EXACT, stages, train

RAW = {"decoding.prose_rules": False, "checks.evidence": False}
SIZES = {"vocab_size": 1500, "hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
KINDS = {"gpt2": {}, "llama": {"num_key_value_heads": 2, "intermediate_size": 128}}


def random_base(kind, tiny_base, folder, **more):
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **SIZES, **more, initializer_range=0.15, bos_token_id=0, eos_token_id=2)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer = json.loads((tiny_base / store.TOKENIZER).read_text()) | {"post_processor": None}
    (folder / store.TOKENIZER).write_text(json.dumps(tokenizer))
    return folder


@pytest.fixture(scope="module", params=KINDS)
def adapter(request, tiny_base, recipe, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    base = random_base(request.param, tiny_base, folder / "base", max_position_embeddings=400, **KINDS[request.param])
    result = train(recipe, folder / "adapter", f"train.base={base}", "engine.precision=fp32")
    assert result.code == 0, result.error
    return folder / "adapter"


def assert_writes_as_transformers(adapter, products, settings):
    writer = Summarizer.load(adapter, EXACT | RAW).writer
    groups = list(sample_by_product().values())[:products]
    sources = [writer.layout.source([one["text"] for one in group[: 1 + n]]) for n, group in enumerate(groups)]
    requests = [Request(writer.layout.asking(source, ()), settings.min_tokens) for source in sources]
    ours = [found[0].tokens for found in writer.runner.generate(requests, settings)]

    base = AutoModelForCausalLM.from_pretrained(store.read_adapter(str(adapter)).info.base, dtype=torch.float32)
    model, eos = PeftModel.from_pretrained(base, adapter).merge_and_unload(), writer.runner.model.eos
    lengths = {"min_new_tokens": settings.min_tokens, "max_new_tokens": settings.max_tokens}
    model.generation_config = GenerationConfig(
        num_beams=settings.width, early_stopping=True, eos_token_id=eos, forced_eos_token_id=eos, **lengths
    )
    for (reviews, question), tokens in zip((request.source for request in requests), ours, strict=True):
        prompt = torch.tensor([[*reviews, *question, writer.runner.model.start]])
        assert tokens == model.generate(prompt, pad_token_id=eos)[0, prompt.shape[1] :].tolist()
    assert len(set(map(tuple, ours))) > 1


def test_fp32_gives_the_tokens_of_transformers(adapter):
    assert_writes_as_transformers(adapter, 4, Decoding(min_tokens=3, max_tokens=20, no_repeat_ngram=0))


@pytest.mark.parametrize("base", ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_a_published_model_gives_the_tokens_of_transformers(base, recipe, tmp_path):
    short = ["train.max_steps=1", "train.validation=[]", "train.review_tokens=24", "train.products_per_step=1"]
    assert train(recipe, tmp_path, f"train.base={base}", "engine.precision=fp32", *short).code == 0
    assert_writes_as_transformers(tmp_path, 2, Decoding(beams=3, min_tokens=4, max_tokens=8, no_repeat_ngram=0))


@pytest.mark.parametrize("cross_attention", [False, True])
def test_the_engine_serves_what_was_trained(adapter, recipe, gold, tmp_path, cross_attention):
    if cross_attention:
        base, adapter = f"train.base={adapter.with_name('base')}", tmp_path
        assert train(recipe, adapter, base, "train.cross_attention=true", "engine.precision=fp32").code == 0
        assert cli("export", "--model", adapter, "--output", tmp_path / "merged").code == 2
    first, trained = stages(adapter)[0]["validation_perplexity"]
    assert trained < first
    for precision, tolerance in {"fp32": 0.002, "int8": 0.02}.items():
        writer = Summarizer.load(adapter, EXACT | RAW | {"engine.precision": precision}).writer
        losses, tokens = zip(*(writer.loss(Reading(one.texts), one.references) for one in read_gold(gold)), strict=True)
        assert math.isclose(math.exp(sum(losses) / sum(tokens)), trained, rel_tol=tolerance)


def test_transformers_opens_an_export(adapter, tmp_path):
    assert cli("export", "--model", adapter, "--output", tmp_path).code == 0
    tokenizer, model = AutoTokenizer.from_pretrained(tmp_path), AutoModelForCausalLM.from_pretrained(tmp_path)
    loss, count = Summarizer.load(adapter, EXACT | RAW).writer.loss(Reading(["The lid sticks."]), ["Stiff lid."])
    tokens = torch.tensor([[*tokenizer(" The lid sticks.\n Summary of the reviews: Stiff lid.").input_ids, 2]])
    labels = tokens.where(torch.arange(tokens.shape[1]) >= tokens.shape[1] - count, -100)
    assert math.isclose(model(tokens, labels=labels).loss.item(), loss / count, rel_tol=1e-4)


def test_a_long_input_loses_whole_reviews_and_the_job_says_how_many_were_read(spark, adapter, tmp_path):
    long = [review | {"product_id": "long"} for review in sample()[:16]]
    model = Summarizer.load(adapter, {"engine.device": "cpu", **RAW})
    together = model.summarize([long, made_up("mug")])
    assert together == [*model.summarize([long]), *model.summarize([made_up("mug")])]
    assert 3 < together[0].reviews_read < 16
    source = save(tmp_path / "in.jsonl", long + made_up("mug"))
    night(source, tmp_path / "out", "decoding.prose_rules=false", "engine.device=cpu", model=adapter)
    rows = table(tmp_path / "out")
    assert [(rows[name]["summary"], rows[name]["reviews_read"]) for name in ("long", "mug")] == [
        (result.text, result.reviews_read) for result in together
    ]
    with pytest.raises(ConfigError, match="no room"):
        Summarizer.load(adapter, {"decoding.max_tokens": 390})


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"model_type": "t5", "architectures": ["T5ForConditionalGeneration"]}, "is of a t5"),
        ({"model_type": "bert", "architectures": ["BertForMaskedLM"]}, "is of a bert"),
        ({"model_type": "mamba", "architectures": ["MambaForCausalLM"]}, "A mamba model"),
        ({"model_type": "own", "architectures": ["OwnForCausalLM"]}, "has no causal model"),
        ({"model_type": "gpt2", "architectures": ["GPT2LMHeadModel"]}, "by LoRA"),
    ],
)
def test_a_base_of_the_wrong_kind_is_named(tiny_base, recipe, tmp_path, config, cause):
    base = shutil.copytree(tiny_base, tmp_path / "base")
    (base / store.BASE_CONFIG).write_text(json.dumps(config))
    assert cause in train(recipe, tmp_path / "adapter", f"train.base={base}", "train.method=full").error
