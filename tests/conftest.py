import json
import os
import shutil
import uuid

import pytest
from hypothesis import settings

from revsum import Summarizer
from revsum.config import Spark
from tests import s3_server
from tests.reviews import cli, json_lines, sample, sample_by_product

for name in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID=s3_server.KEY,
    AWS_SECRET_ACCESS_KEY=s3_server.SECRET,
    AWS_DEFAULT_REGION="us-east-1",
    AWS_CONFIG_FILE=os.devnull,
    AWS_EC2_METADATA_DISABLED="true",
    HF_HUB_DISABLE_TELEMETRY="1",
    JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=400m -XX:+UseSerialGC",  # for short jobs
    OMP_WAIT_POLICY="passive",  # two processes share the cores
    SPARK_LOCAL_IP="127.0.0.1",
)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process has the S3 server and the shared Spark: two would fetch the same jars at once."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("s3" if "endpoint" in item.fixturenames else item.path.stem))


@pytest.fixture(scope="session")
def endpoint(tmp_path_factory):
    with s3_server.server(tmp_path_factory.mktemp("s3")) as url, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", url)
        yield url


@pytest.fixture
def s3(endpoint):
    """An empty prefix."""
    return f"s3://{s3_server.BUCKET}/{uuid.uuid4().hex}"


@pytest.fixture(scope="session")
def spark(endpoint, tmp_path_factory):
    """One Spark for all tests. A job that runs in this process joins it."""
    from revsum.spark.session import session

    conf = {
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.sql.shuffle.partitions": "3",
    }
    with session(Spark(master="local[2]", conf=conf), uses_s3=True) as started:
        assert started.sparkContext._jsc.hadoopConfiguration().get("fs.s3a.endpoint") == endpoint
        yield started


@pytest.fixture(scope="session")
def fast():
    return Summarizer.load("fast", {"engine.device": "cpu"})


@pytest.fixture(scope="session")
def tiny_base(tmp_path_factory):
    """A random BART with a vocabulary from the sample, and a config that asks for bad decoding settings."""
    import torch
    from tokenizers import ByteLevelBPETokenizer, processors
    from transformers import BartConfig, BartForConditionalGeneration

    folder = tmp_path_factory.mktemp("base")
    tokenizer = ByteLevelBPETokenizer()
    texts = [review["text"] for review in sample()]
    tokenizer.train_from_iterator(texts, 1500, special_tokens=["<s>", "<pad>", "</s>"], show_progress=False)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    tokenizer.save(str(folder / "tokenizer.json"))
    sizes = {"layers": 2, "attention_heads": 4, "ffn_dim": 128}
    sizes = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
    torch.manual_seed(0)
    config = BartConfig(vocab_size=tokenizer.get_vocab_size(), d_model=64, init_std=0.15, **sizes)
    model = BartForConditionalGeneration(config)
    model.final_logits_bias[0, 2] = 3.0  # so that summaries end, at lengths that differ
    model.save_pretrained(folder)
    (folder / "generation_config.json").write_text(json.dumps({"num_beams": 1, "max_length": 3}))
    return folder


@pytest.fixture(scope="session")
def gold(tmp_path_factory):
    examples = [
        {"reviews": [review["text"] for review in reviews[1:5]], "summary": reviews[0]["text"]}
        for reviews in sample_by_product().values()
    ]
    file = tmp_path_factory.mktemp("data") / "gold.jsonl"
    file.write_text(json_lines(examples))
    return file


@pytest.fixture(scope="session")
def recipe(tiny_base, gold):
    stage = {"name": "only", "data": [gold.name], "epochs": 2, "learning_rate": 3e-3}
    train = {"base": str(tiny_base), "rank": 4, "alpha": 8, "validation": [gold.name], "stages": [stage]}
    file = gold.with_name("recipe.yaml")
    file.write_text(json.dumps({"train": train}))
    return file


@pytest.fixture(scope="session")
def tiny(recipe, tmp_path_factory):
    """An adapter on the tiny base, from `revsum train`."""
    folder = tmp_path_factory.mktemp("adapters") / "tiny"
    result = cli("train", "--config", recipe, "--data", recipe.parent, "--output", folder)
    assert result.code == 0, result.error
    return folder


@pytest.fixture(scope="session")
def fragile_base(tiny_base, tmp_path_factory):
    """The tiny base with one damaged weight, which only a review of over 100 tokens touches."""
    from safetensors.torch import load_file, save_file

    folder = shutil.copytree(tiny_base, tmp_path_factory.mktemp("fragile") / "base")
    weights = load_file(tiny_base / "model.safetensors")
    weights["model.encoder.embed_positions.weight"][102] = float("nan")
    save_file(weights, folder / "model.safetensors")
    return folder
