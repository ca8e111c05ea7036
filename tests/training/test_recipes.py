import json

import torch
from transformers import BartForConditionalGeneration

from revsum import Summarizer
from revsum.training.batches import Product, summed_loss
from tests.reviews import cli, made_up


def stages(adapter):
    return json.loads((adapter / "revsum.json").read_text())["stages"]


def test_training_lowers_the_perplexity(tiny):
    first, second = stages(tiny)[0]["validation_perplexity"]
    assert second < first


def test_the_loss_is_that_of_transformers(tiny_base):
    model = BartForConditionalGeneration.from_pretrained(tiny_base).eval()
    products = [Product([[0, 9, 8, 7, 2]], [[0, 5, 6, 2], [0, 11, 2]]), Product([[0, 4, 2]], [[0, 7, 7, 9, 2]])]
    pairs = [(product.source[0], target) for product in products for target in product.targets]
    expected = sum(model(torch.tensor([s]), labels=torch.tensor([t])).loss * len(t) for s, t in pairs)
    loss, tokens = summed_loss(model, products)
    assert tokens == 12
    assert torch.isclose(loss, expected)


def test_a_recipe_cut_short_still_writes_an_adapter(recipe, s3):
    assert (
        cli("train", "--config", recipe, "--data", recipe.parent, "--output", s3, "--set", "train.max_steps=2").code
        == 0
    )
    assert Summarizer.load(s3).summarize([made_up("mug")])[0].status == "ok"


def test_missing_data_is_named_before_training(recipe, tmp_path):
    result = cli("train", "--config", recipe, "--data", tmp_path, "--output", tmp_path / "adapter")
    assert (result.code, "gold.jsonl" in result.error) == (3, True)
    assert not (tmp_path / "adapter").exists()
