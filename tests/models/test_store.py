import json
import shutil

import pytest
from safetensors.torch import load_file, save_file

from revsum import Summarizer
from revsum.errors import ModelError
from revsum.storage import locate
from tests.reviews import made_up

RAW = {"decoding.prose_rules": False, "checks.evidence": False}


def test_an_adapter_on_the_wrong_base_is_an_error(tiny_base):
    with pytest.raises(ModelError, match="trained on facebook/bart-base"):
        Summarizer.load("fast", {"model.base": str(tiny_base)})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda weights: {f"base_model.model.{name}": value for name, value in weights.items()}, "base model lacks"),
        (lambda weights: dict(list(weights.items())[1:]), "not pairs"),
    ],
    ids=["wrapped twice", "a key missing"],
)
def test_an_adapter_that_would_have_no_effect_is_an_error(tiny, tmp_path, change, cause):
    folder = shutil.copytree(tiny, tmp_path / "adapter")
    save_file(change(load_file(tiny / "adapter_model.safetensors")), folder / "adapter_model.safetensors")
    with pytest.raises(ModelError, match=cause):
        Summarizer.load(folder)


def test_an_adapter_from_a_newer_release_says_so(tiny, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "adapter")
    (folder / "revsum.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(ModelError, match="newer revsum"):
        Summarizer.load(folder)


def test_a_pickled_base_is_never_opened(tiny, tiny_base, tmp_path):
    folder = shutil.copytree(tiny_base, tmp_path / "base")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(ModelError, match=r"no model\.safetensors"):
        Summarizer.load(tiny, {"model.base": str(folder)})


def test_an_adapter_and_its_base_load_from_s3(tiny, tiny_base, s3, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for file in [*tiny.glob("*.*"), *tiny_base.iterdir()]:
        (locate(s3) / file.name).write(file.read_bytes())
    remote = Summarizer.load(s3, {"model.base": s3, **RAW})
    assert remote.summarize([made_up("mug")]) == Summarizer.load(tiny, RAW).summarize([made_up("mug")])
