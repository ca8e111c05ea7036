import json
import math

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, BartForConditionalGeneration
from transformers.modeling_outputs import BaseModelOutput

from revsum import Summarizer
from revsum.config import Selection, load_config
from revsum.models import store
from revsum.opinions.selection import Reading, select
from revsum.storage import locate
from revsum.training.batches import Product, Target, summed_loss
from revsum.training.loop import Trainer
from tests.reviews import ROOT, cli, made_up, save

EXACT = {"engine.precision": "fp32", "engine.device": "cpu"}


def train(recipe, output, *settings):
    flags = [part for setting in settings for part in ("--set", setting)]
    return cli("train", "--config", recipe, "--data", recipe.parent, "--output", output, *flags)


def stages(adapter):
    return json.loads((adapter / "revsum.json").read_text())["stages"]


def test_training_lowers_the_perplexity_and_plots_each_step(tiny):
    first, second = stages(tiny)[0]["validation_perplexity"]
    assert second < first
    curves = EventAccumulator(str(tiny / "tensorboard")).Reload()
    assert [point.step for point in curves.Scalars("loss")] == list(range(1, 15))


def test_many_summaries_give_a_vocabulary_which_a_later_adapter_keeps(recipe, tiny, tmp_path):
    products = [{"reviews": ["Fine."], "summaries": [f"Lid {at}.", f"Zip {at}."]} for at in range(500)]
    many = save(tmp_path / "many.jsonl", products)
    assert train(recipe, tmp_path / "first", f"train.stages.0.data=[{many}]", "train.max_steps=1").code == 0
    assert train(recipe, tmp_path / "later", f"train.start={tmp_path / 'first'}", "train.max_steps=1").code == 0
    few, first, later = (
        store.read_adapter(str(one)).info.vocabulary for one in (tiny, tmp_path / "first", tmp_path / "later")
    )
    model = Summarizer.load(tmp_path / "first", {"checks.evidence": False})
    assert not few
    assert set(model.writer.layout.target("Zip 499.")) < set(first) < set(later)
    assert model.summarize([["The lid sticks.", "It is loud.", "It boils fast."]])[0].status == "ok"


def test_an_adapter_has_the_beams_of_its_recipe_unless_others_are_set(recipe, tiny, tmp_path):
    assert train(recipe, tmp_path, "decoding.beams=2", "train.max_steps=1").code == 0
    for model, settings, drafts in [(tiny, {}, 5), (tmp_path, {}, 2), (tmp_path, {"decoding.beams": 4}, 4)]:
        writer = Summarizer.load(model, settings | {"checks.evidence": False, "decoding.prose_rules": False}).writer
        assert len(writer([Reading(["The lid sticks."])])[0]) == drafts


def test_training_reads_the_reviews_that_the_job_would_select(recipe, tmp_path):
    reviews = [f"This is the review of buyer {at}." for at in range(40)]
    for name, given in {"all": reviews, "selected": select(reviews, Selection())[1].texts}.items():
        file = save(tmp_path / f"{name}.jsonl", [{"reviews": given, "summary": "Fine."}])
        assert train(recipe, tmp_path / name, f"train.stages.0.data=[{file}]", "train.max_steps=1").code == 0
    assert store.read_adapter(str(tmp_path / "all")).weights == store.read_adapter(str(tmp_path / "selected")).weights


def test_targets_that_share_an_encoder_pass_have_the_loss_of_transformers(tiny_base):
    model = BartForConditionalGeneration.from_pretrained(tiny_base).eval()
    segments = [[0, 9, 8, 7, 2], [0, 4, 2], [0, *range(10, 600), 2]]
    targets = [Target([0, 5, 6, 2], [0, 2]), Target([0, 11, 2], [1]), Target([0, 7, 7, 9, 2], [2, 1, 0])]
    states, expected = [model.get_encoder()(torch.tensor([segment]))[0] for segment in segments], 0
    for tokens, reads in targets:
        memory = BaseModelOutput(torch.cat([states[index] for index in reads], dim=1))
        expected += model(encoder_outputs=memory, labels=torch.tensor([tokens])).loss * len(tokens)
    loss, tokens = summed_loss(model, Product(segments, targets))
    assert tokens == 12
    assert torch.isclose(loss, expected)


@pytest.mark.parametrize("method", ["lora", "bottleneck", "full"])
def test_the_engine_serves_what_was_trained(recipe, gold, tmp_path, method):
    assert train(recipe, tmp_path, f"train.method={method}", "engine.precision=fp32").code == 0
    first, trained = stages(tmp_path)[0]["validation_perplexity"]
    assert trained < 0.97 * first
    for precision, tolerance in {"fp32": 0.002, "int8": 0.02}.items():
        settings = ["--set", f"engine.precision={precision}", "--set", "engine.device=cpu"]
        served = json.loads(cli("evaluate", "--gold", gold, "--model", tmp_path, "--json", *settings).out)
        assert math.isclose(served["perplexity"], trained, rel_tol=tolerance)


@pytest.mark.parametrize("method", ["lora", "full"])
def test_transformers_opens_an_export(recipe, tmp_path, method):
    train(recipe, tmp_path / "adapter", f"train.method={method}")
    assert cli("export", "--model", tmp_path / "adapter", "--output", tmp_path / "merged").code == 0
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "merged")
    model, review, summary = AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "merged"), "The lid sticks.", "Stiff lid."
    loss, tokens = Summarizer.load(tmp_path / "adapter", EXACT).writer.loss(Reading([review]), [summary])
    found = model(**tokenizer(review, text_target=summary, return_tensors="pt")).loss.item()
    assert math.isclose(found, loss / tokens, rel_tol=1e-4)
    assert model.generation_config.num_beams == 5
    assert cli("export", "--model", tmp_path / "adapter", "--output", tmp_path / "merged").code == 2


def test_a_run_resumed_from_s3_equals_one_that_never_stopped(recipe, tiny, s3, monkeypatch):
    step, steps = Trainer._step, []

    def interrupted(self, *arguments):
        steps.append(self.progress.step)
        if len(steps) == 11:
            raise KeyboardInterrupt
        return step(self, *arguments)

    monkeypatch.setattr(Trainer, "_step", interrupted)
    assert [train(recipe, s3, "train.checkpoint_steps=3").code for _ in range(2)] == [130, 0]
    assert steps == [*range(11), *range(9, 14)]
    assert store.read_adapter(s3) == store.read_adapter(str(tiny))
    assert "checkpoint.safetensors" not in locate(s3).files()


def test_two_processes_learn_what_one_does(spark, recipe, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    for count in (1, 2):
        result = train(
            recipe, tmp_path / str(count), f"train.processes={count}", *(f"{k}={v}" for k, v in EXACT.items())
        )
        assert result.code == 0, result.error
    one, two = (load_file(tmp_path / name / store.ADAPTER_WEIGHTS) for name in "12")
    torch.testing.assert_close(one, two, atol=1e-3, rtol=0.01)


def test_a_stage_stops_when_validation_stops_improving(recipe, tmp_path):
    unlike = recipe.with_name("unlike.jsonl")
    unlike.write_text(json.dumps({"reviews": ["a"], "summary": "#~^|{}" * 9}))
    train(recipe, tmp_path, "train.stages.0.epochs=30", "train.validation=[unlike.jsonl]")
    perplexities = stages(tmp_path)[0]["validation_perplexity"]
    assert len(perplexities) == perplexities.index(min(perplexities)) + 3 < 30


def test_a_recipe_builds_its_pairs_skips_what_is_optional_and_can_be_cut_short(spark, recipe, tmp_path):
    save(recipe.with_name("reviews.jsonl"), [row for name in "abcdefgh" for row in made_up(name, 12)])
    plan = (
        "[{name: a, pairs: 30}, {name: b, data: [absent], optional: true}, {name: c, pairs: all, data: [gold.jsonl]}]"
    )
    settings = [
        f"train.stages={plan}",
        "train.reviews=[{path: reviews.jsonl}]",
        "pairs.min_words=5",
        "train.max_steps=5",
    ]
    result = train(recipe, tmp_path, *settings)
    assert result.code == 0, result.error
    first, last = stages(tmp_path)
    assert (first["pairs"], first["steps"] + last["steps"], last["name"]) == (30, 5, "c")
    assert store.read_adapter(str(tmp_path)).info.lexicon
    assert not list(tmp_path.rglob("*.parquet"))
    assert Summarizer.load(tmp_path).summarize([made_up("mug", 40)], ["lid", "unicorn"])[0].query == ("lid",)


def test_a_run_goes_on_from_an_adapter_and_keeps_its_history(recipe, tiny, tmp_path):
    assert train(recipe, tmp_path, f"train.start={tiny}", "train.stages.0.epochs=1").code == 0
    earlier, own = stages(tmp_path)
    assert [earlier] == stages(tiny)
    assert own["validation_perplexity"][0] < earlier["validation_perplexity"][-1]


def test_missing_data_is_named_before_training(recipe, tmp_path):
    result = cli("train", "--config", recipe, "--data", tmp_path, "--output", tmp_path / "adapter")
    assert (result.code, "gold.jsonl" in result.error) == (3, True)
    assert not (tmp_path / "adapter").exists()


@pytest.mark.parametrize("file", sorted((ROOT / "conf/train").iterdir()), ids=lambda file: file.name)
def test_each_recipe_pins_its_base(file):
    assert len(load_config(file).train.revision) == 40
