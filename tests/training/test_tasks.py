import json
import random

import pytest
import torch
from transformers import BertConfig, BertModel

from revsum import Summarizer
from revsum.config import Config
from revsum.errors import InputError, ModelError
from revsum.evaluation.opinions import Opinion, read_opinions
from revsum.inference.templates import Templates
from revsum.models import store
from revsum.training import exercises
from revsum.training.checker import bert_as_bart
from revsum.training.opposites import opposite
from tests.reviews import ROOT, cli, json_lines

POLARITY_OF = {"good": "positive", "here": "neutral", "bad": "negative"}
THINGS = ["lid", "food", "room", "bag", "bed", "cable", "screen", "coffee"]


def xml(things):
    term = '<sentence><text>The {0} is {1}.</text><aspectTerms><aspectTerm term="{0}" polarity="{2}"/></aspectTerms>'
    terms = (term.format(thing, *pair) + "</sentence>" for thing in things for pair in POLARITY_OF.items())
    return f"<sentences>{''.join(terms)}</sentences>"


def trained(folder, name, **train):
    (folder / "terms.xml").write_text(xml(THINGS))
    (folder / "recipe.yaml").write_text(json.dumps({"train": train, "engine": {"device": "cpu"}}))
    result = cli("train", "--config", folder / "recipe.yaml", "--data", folder, "--output", folder / name)
    assert result.code == 0, result.error
    return folder / name


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    BertModel(BertConfig(**sizes, initializer_range=0.2)).save_pretrained(folder)
    (folder / store.TOKENIZER).write_bytes((ROOT / "lib/revsum/adapters/checker" / store.TOKENIZER).read_bytes())
    return folder


def test_a_bert_gives_the_same_states_as_a_bart_encoder(bert):
    tokens, encoder = torch.tensor([[101, 2023, 2003, 102]]), bert_as_bart(store.fetch_base(str(bert), None)[0]).eval()
    torch.testing.assert_close(encoder(tokens)[0], BertModel.from_pretrained(bert)(tokens)[0], atol=1e-3, rtol=0)


def test_templates_are_learnt_and_served_and_teach_a_checker(tiny_base, bert, tmp_path, monkeypatch):
    monkeypatch.setattr(exercises, "of_hazards", lambda data, of=exercises.of_hazards: of(data)[:2])  # for speed
    stage = {"name": "terms", "data": ["terms.xml"], "epochs": 30, "learning_rate": 1e-2}
    teacher = trained(tmp_path, "teacher", task="sentiment", base=str(tiny_base), stages=[stage])
    pairs = [(f"The bed is {word}.", "bed") for word in POLARITY_OF]
    positive = Templates(str(teacher), Config()).probabilities(pairs)[:, 0]
    assert (positive > 0.5).tolist() == [True, False, False]  # the tiny vocabulary starts the other two words alike
    with pytest.raises(ModelError, match="task=sentiment"):
        Summarizer.load(teacher)

    reviews, said = ["The food is good.", "The room is bad."], {"text": "The food is good.", "supported_by": [0]}
    (tmp_path / "gold.jsonl").write_text(json_lines([{"reviews": reviews, "summary": "Good.", "sentences": [said]}]))
    stage |= {"data": ["gold.jsonl", *["terms.xml"] * 40], "epochs": 1}
    checker = trained(tmp_path, "mine", task="checker", base=str(bert), teacher=str(teacher), stages=[stage])
    assert Summarizer.load("lead", {"checks.model": str(checker)}).sentiment(pairs) == list(POLARITY_OF.values())


def test_a_sentence_is_recognised_however_it_was_tokenised(tmp_path):
    record = {"token": ["It", "does", "n't", "fit", "."], "aspects": [{"term": ["fit"], "polarity": "negative"}]}
    (tmp_path / "a.json").write_text(json.dumps([record]))
    (found,) = read_opinions(tmp_path / "a.json")
    assert found == ("It doesn't fit.", "fit", "negative", None)
    assert found.key == Opinion("it does n't  fit", "", "").key


@pytest.mark.parametrize(
    ("content", "cause"),
    [(xml(["lid"]).replace("neutral", "so-so"), "so-so"), ("<sentences>", "ParseError"), ("[]", "no aspects")],
)
def test_a_bad_file_of_opinions_is_explained(tmp_path, content, cause):
    (tmp_path / "bad").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_opinions(tmp_path / "bad")


@pytest.mark.parametrize(
    ("clause", "opposites"),
    [
        ("The battery doesn't last", {"The battery lasts"}),
        ("The battery lasts", {"The battery does not last", "The battery doesn't last"}),
        ("The staff is rude", {"The staff is friendly", "The staff is not rude", "The staff isn't rude"}),
        ("Five stars", {None}),
    ],
)
def test_opposites(clause, opposites):
    assert {opposite(clause, random.Random(seed)) for seed in range(30)} == opposites
