import json
import math

import pytest
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from transformers import BartForConditionalGeneration

from revsum import Summarizer
from revsum.config import load_config
from revsum.errors import ConfigError, InputError
from revsum.evaluation.opinions import read_opinions
from revsum.inference.templates import Templates
from revsum.models import store
from revsum.storage import locate
from revsum.training import regularisers
from revsum.training.job import Job
from revsum.training.sentiment import Sentiment
from tests.reviews import cli, json_lines, made_up, manifest, night, save, table

THINGS = ["lid", "bag", "bed", "cable", "screen", "coffee", "strap", "zip", "room", "food"]
CONCEPTS = {"good": "positive", "bad": "negative"}


def graph(thing, concept):
    return f"(c / {concept}~e.3 :domain (t / {thing}~e.1))"


def parse(sentences):
    """A parser that a user plugs in."""
    return [graph("lid", "bad") if "lid" in sentence else None for sentence in sentences]


@pytest.fixture(scope="module")
def folder(tiny_base, tmp_path_factory):
    """The tiny base with two more tokens, and sentences whose polarity only their graphs give away."""
    folder = tmp_path_factory.mktemp("graph")
    model = BartForConditionalGeneration.from_pretrained(tiny_base)
    tokenizer = Tokenizer.from_file(str(tiny_base / store.TOKENIZER))
    tokenizer.add_tokens(["<mask>", " negative"])
    torch.manual_seed(0)
    model.resize_token_embeddings(tokenizer.get_vocab_size(), mean_resizing=False)
    model.save_pretrained(folder / "base")
    tokenizer.save(str(folder / "base" / store.TOKENIZER))
    rows = [
        {"text": f"The {thing} is {word}", "aspect": "item", "polarity": polarity, "graph": graph(thing, concept)}
        for at, thing in enumerate(THINGS)
        for word, (concept, polarity) in zip(["here", "there"][:: (-1) ** at], CONCEPTS.items(), strict=True)
    ]
    (folder / "aspects.jsonl").write_text(json_lines(rows))
    return folder


def recipe(folder, **train):
    stages = [{"name": "noise", "denoise": True}, {"name": "aspects", "epochs": 12}]
    stages = [stage | {"data": ["aspects.jsonl"], "learning_rate": 4e-3} for stage in stages]
    base = {"task": "sentiment", "base": str(folder / "base"), "graph": {}, "stages": stages, "products_per_step": 1}
    settings = {"train": base | train, "engine": {"device": "cpu"}, "checks": {"parser": None}}
    (folder / "recipe.yaml").write_text(json.dumps(settings))
    return folder / "recipe.yaml"


def trained(folder, name, **train):
    result = cli("train", "--config", recipe(folder, **train), "--data", folder, "--output", folder / name)
    assert result.code == 0, result.error
    return str(folder / name)


@pytest.fixture(scope="module")
def adapter(folder):
    return trained(folder, "adapter")


def task(folder, **train):
    config = load_config(recipe(folder, **train), {"engine.precision": "fp32"})
    found = Sentiment(Job(config, [], folder, {}, None, locate(str(folder))), torch.device("cpu"))
    found.model.eval()
    return found


def test_untrained_the_model_is_exactly_bart_and_its_gates_can_learn(folder):
    opinions, with_graph = read_opinions(folder / "aspects.jsonl"), task(folder)
    logits, _ = with_graph.logits(opinions)
    assert torch.equal(logits, task(folder, graph=None).logits(opinions)[0])
    logits.sum().backward()
    assert all(layer.gate.grad.abs().sum() > 0 for layer in with_graph.model.added.cross)


def test_the_engine_serves_what_was_trained_whatever_the_batch(folder, adapter):
    opinions = read_opinions(folder / "aspects.jsonl")
    opinions[1] = opinions[1]._replace(graph=None)
    pairs, graphs = [one[:2] for one in opinions], [one.graph for one in opinions]
    expected = task(folder, start=adapter).logits(opinions)[0].softmax(-1).double()
    exact, int8 = (
        Templates(adapter, load_config(recipe(folder), {"engine.precision": name})) for name in ("fp32", "int8")
    )
    torch.testing.assert_close(exact.probabilities(pairs, graphs), expected, atol=1e-4, rtol=0)
    assert int8.polarities(pairs, graphs) == [int8.polarities([one[:2]], [one.graph])[0] for one in opinions]


def test_the_graph_decides_and_a_sentence_without_one_is_counted(folder, adapter):
    model = Summarizer.load("lead", {"checks.sentiment": adapter, "checks.parser": None, "checks.evidence": False})
    asked = [({"text": "The lid is here", "graph": graph("lid", concept)}, "item") for concept in CONCEPTS]
    assert model.sentiment(asked) == [*CONCEPTS.values()]
    assert (len(model.sentiment([("No graph.", "item")])), model.without_graph) == (1, 1)
    with pytest.raises(InputError, match="Pair 1 is malformed"):
        model.sentiment([({"text": "The lid is here", "graph": "(a /"}, "item")])
    scores = json.loads(cli("evaluate", "--gold", folder / "aspects.jsonl", "--model", adapter, "--json").out)
    assert scores["by_category"] == {"item": {"pairs": 20, "accuracy": 100.0}}
    assert scores["graphs"] == {"given": 20, "parsed": 0, "none": 0}


def test_a_parser_can_be_plugged_in(folder, adapter):
    model = Templates(adapter, load_config(recipe(folder), {"checks.parser": f"{__name__}:parse"}))
    assert model.polarities([("The lid is here", "item"), ("The bag is here", "item")])[0][0] == "negative"
    assert model.graphs.counts == {"given": 0, "parsed": 1, "none": 1}
    with pytest.raises(ConfigError, match="Cannot import the parser"):
        Templates(adapter, load_config(recipe(folder), {"checks.parser": "absent:parse"})).polarities([("A b", "b")])


def test_a_parser_learns_the_edges_and_the_job_can_use_both_models(spark, folder, adapter, tmp_path):
    records = [{"amr_tokens": ["The", thing, "is", "here"], "amr_edges": [[3, ":domain", 1]]} for thing in THINGS]
    (folder / "graphs.json").write_text(json.dumps(records))
    stage = {"name": "graphs", "data": ["graphs.json"], "epochs": 30, "learning_rate": 4e-3}
    parser = trained(folder, "parser", task="parser", graph=None, stages=[stage])
    assert not any("decoder" in name for name in load_file(f"{parser}/{store.ADAPTER_WEIGHTS}"))
    assert "F1 100.0 labelled" in cli("evaluate", "--gold", folder / "graphs.json", "--model", parser).out

    rows = [review | {"text": f"The lid is here. Day {at}."} for at, review in enumerate(made_up("mug"))]
    chosen = ["checks.aspects=true", f"checks.sentiment={adapter}", f"checks.parser={parser}"]
    assert night(save(tmp_path / "in.jsonl", rows), tmp_path / "out", *chosen)["sentences_without_graph"] == 0
    model = Summarizer.load("lead", {"checks.sentiment": adapter, "checks.parser": parser, "checks.evidence": False})
    assert table(tmp_path / "out")["mug"]["aspects"][0][model.sentiment([("The lid is here.", "lid")])[0]] == 4
    night(tmp_path / "in.jsonl", tmp_path / "out", *chosen, "checks.parser=null")
    assert manifest(tmp_path / "out")["counts"]["sentences_without_graph"] == 1


def test_the_shipped_models_tell_two_aspects_of_one_sentence_apart():
    model = Summarizer.load("lead", {"checks.sentiment": "graph", "checks.evidence": False, "engine.device": "cpu"})
    said = "The pasta was delicious, but our waiter was rude."
    assert model.sentiment([(said, "food"), (said, "service"), ("", "food")])[:2] == ["positive", "negative"]
    graph, weights = model.templates.attention(said, "food")
    assert {(3, 1), (9, 7)} <= {(source, target) for source, _, target in graph.word_edges()}
    assert math.isclose(sum(weights), 1, rel_tol=1e-6)


def test_the_regularisers_have_their_formulas():
    on_nodes, on_tokens = torch.tensor([[[0.25, 0.25, 0.5]]]), torch.tensor([[[0.6, 0.1, 0.2, 0.1]]])
    aligned = torch.tensor([[[0, 1, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0]]]).bool()
    assert math.isclose(regularisers.identical(on_nodes, on_tokens, aligned), 2 * 0.25**2, rel_tol=1e-5)
    assert math.isclose(regularisers.entropy(on_nodes), 1.5 * math.log(2), rel_tol=1e-5)


def test_a_start_that_does_not_fit_is_refused(folder, adapter):
    result = cli(
        "train", "--config", recipe(folder, start=adapter, rank=2), "--data", folder, "--output", folder / "no"
    )
    assert "another base, method, rank" in result.error
