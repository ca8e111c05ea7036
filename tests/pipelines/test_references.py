import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download

from revsum.config import References
from revsum.evaluation.gold import read_gold
from revsum.opinions.prompts import Prompt
from tests.reviews import cli, free_port, is_listening, save

REVIEWS = ["The kettle boils water fast.", "A quiet kettle, but the handle gets hot.", "Fast kettle, hot handle."]
SUMMARY = "This kettle is fast, but its handle gets hot."
# A small model would copy well-written text, and be refused.
CLUMSY = {
    "reviews": ["kettle boil water fast", "quiet kettle but handle get hot", "fast kettle hot handle"],
    "summary": "kettle is fast but handle get hot",
}
LENIENT = ["references.min_words=3", "references.max_words=45", "references.keyword_share=0.2", "references.attempts=6"]


@pytest.fixture(scope="module")
def chat_model():
    return snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "model.safetensors"])


@pytest.fixture(scope="module")
def server(chat_model):
    port = free_port()
    command = [Path(sys.executable).with_name("transformers"), "serve", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen([*command, "--dtype", "float32"]) as process:
        while process.poll() is None and not is_listening(port):
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
        process.kill()


def references(folder, model, *more, output="references.jsonl"):
    source = save(folder / "gold.jsonl", [CLUMSY])
    settings = [part for setting in [*LENIENT, "references.concurrency=1"] for part in ("--set", setting)]
    return cli("references", "--input", source, "--output", folder / output, "--model", model, *settings, *more)


def test_an_endpoint_writes_both_kinds_and_a_killed_run_resumes(server, chat_model, tmp_path):
    assert "2 references written" in references(tmp_path, chat_model, "--endpoint", server).out
    file = tmp_path / "references.jsonl"
    first, second = file.read_text().splitlines()
    file.write_text(f"{first}\n{second[:60]}")
    assert "1 references written, 1 there already" in references(tmp_path, chat_model, "--endpoint", server).out
    records = [json.loads(line) for line in file.read_text().splitlines()]
    assert [(r["kind"], r["model_written"]) for r in records] == [("paraphrase", True), ("direct", True)]
    assert [example.texts for example in read_gold(file)] == [CLUMSY["reviews"]] * 2


def test_a_local_model_needs_no_endpoint(chat_model, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{free_port()}")
    assert "1 references written" in references(tmp_path, chat_model, "--set", "references.kinds=[paraphrase]").out


def test_a_refusal_is_one_sentence_without_the_key(server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-key")
    result = references(tmp_path, "any", "--endpoint", f"{server}/elsewhere")
    assert (result.code, "answered 404" in result.error, "dummy-key" in result.error) == (5, True, False)


def test_another_file_is_not_appended_to(tmp_path):
    assert references(tmp_path, "any", output="gold.jsonl").code == 2
    assert len(read_gold(tmp_path / "gold.jsonl")) == 1


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        ("A fast kettle whose handle can burn.", None),
        ("Fast kettle, handle.", "length"),
        ("It is a nice thing to have.", "keywords"),
        (SUMMARY, "copying"),
    ],
)
def test_an_answer_is_filtered(answer, fault):
    assert Prompt.of(REVIEWS, SUMMARY, References(min_words=5, max_words=12)).fault(answer) == fault
