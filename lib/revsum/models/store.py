"""Where an adapter and its base model come from. Imports no torch, so a driver can identify a model cheaply."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from revsum.config import Checks, Decoding
from revsum.errors import ConfigError, ModelError
from revsum.opinions.baselines import BASELINES
from revsum.opinions.vocabulary import COMMON_ASPECTS
from revsum.storage import S3, locate

ADAPTER_FILES = ADAPTER_INFO, ADAPTER_CONFIG, ADAPTER_WEIGHTS = (
    "revsum.json",
    "adapter_config.json",
    "adapter_model.safetensors",
)
BASE_FILES = BASE_CONFIG, TOKENIZER, BASE_WEIGHTS = ("config.json", "tokenizer.json", "model.safetensors")
CHECKER_FILES = (ADAPTER_INFO, TOKENIZER, BASE_WEIGHTS)
SHIPPED = ("fast", "best")
_SHIPPED_FOR = {
    "summaries": SHIPPED,
    "sentiment": ("sentiment", "graph"),
    "checker": ("checker",),
    "parser": ("parser",),
}
ADDED = "added"  # in front of the names of an adapter's new layers
LORA, BOTTLENECK, FULL = "LORA", "BOTTLENECK", "FULL"  # the `peft_type` in the adapter's config
FORMAT_VERSION, CHECKER_FORMAT_VERSION = 1, 2

BaseFiles = Mapping[str, Path]


class AdapterInfo(BaseModel):
    """`revsum.json`: what an adapter needs beside PEFT's own two files."""

    format_version: int = FORMAT_VERSION
    task: str = "summaries"
    base: str
    revision: str | None
    base_digest: str
    review_tokens: int
    stages: list[dict[str, Any]] = []
    lexicon: list[str] = []
    """The aspects that its training queries were made of; empty if it follows no query."""
    vocabulary: list[int] = []
    """The tokens of its training summaries, if those were many enough to show what it writes."""
    beams: int | None = Field(default=None, ge=1, le=16)

    def decoding(self, given: Decoding) -> Decoding:
        return given.model_copy(update={"beams": given.beams or self.beams})


@dataclass(frozen=True)
class Adapter:
    info: AdapterInfo
    config: dict[str, Any]
    weights: bytes

    def files(self) -> dict[str, bytes]:
        texts = self.info.model_dump_json(indent=2), json.dumps(self.config, indent=2)
        return dict(zip(ADAPTER_FILES, [*(f"{text}\n".encode() for text in texts), self.weights], strict=True))

    @property
    def has_added_layers(self) -> bool:
        header = self.weights[8 : 8 + int.from_bytes(self.weights[:8], "little")]  # safetensors' names
        return f'"{ADDED}.'.encode() in header

    @property
    def digest(self) -> str:
        given = [name for name in ("vocabulary", "beams") if getattr(self.info, name)]
        read = self.info.model_dump_json(include={"base_digest", "review_tokens", "lexicon", *given}) + json.dumps(
            self.config
        )
        return hashlib.sha256(read.encode() + self.weights).hexdigest()[:12]


def read_model(name: str) -> Adapter | None:
    """None for a baseline, which has no files."""
    return None if name in BASELINES else read_adapter(name)


def check_query(name: str, adapter: Adapter | None, query: Sequence[str]) -> None:
    if query and not (adapter and adapter.info.lexicon):
        raise ConfigError(f"The model {name} was not trained to follow a query.")


def read_adapter(name: str, task: str = "summaries") -> Adapter:
    info, config, weights = _read(name, task, ADAPTER_FILES)
    try:
        return Adapter(AdapterInfo.model_validate_json(info), json.loads(config), weights)
    except (ValidationError, ValueError):
        raise ModelError(f"The adapter {name} has a damaged {ADAPTER_INFO} or {ADAPTER_CONFIG}.") from None


def read_checker(name: str) -> list[bytes]:
    return _read(name, "checker", CHECKER_FILES)


def task_of(name: str) -> str:
    """What a model was trained for. One that cannot be read counts as a summariser, whose loader says why."""
    with contextlib.suppress(ValueError, AttributeError):
        if name not in (*SHIPPED, *BASELINES) and (info := (locate(name) / ADAPTER_INFO).read()):
            return str(json.loads(info).get("task", "summaries"))
    return next((task for task, names in _SHIPPED_FOR.items() if name in names), "summaries")


def names_a_function(parser: str) -> bool:
    return bool(re.fullmatch(r"[\w.]+:[\w.]+", parser))


def checks_digest(checks: Checks) -> str:
    """Of the models that fill the checks' columns."""
    content = b"".join(read_checker(checks.model))
    if checks.aspects and checks.sentiment:
        content += (sentiment := read_adapter(checks.sentiment, "sentiment")).digest.encode()
        if sentiment.has_added_layers and (parser := checks.parser):
            content += (parser if names_a_function(parser) else read_adapter(parser, "parser").digest).encode()
    return hashlib.sha256(content).hexdigest()[:12]


def aspects_to_count(adapter: Adapter | None) -> list[str]:
    """A model's own lexicon, the default model's, so that a baseline has one too, and some common aspects."""
    return [*(adapter.info.lexicon if adapter else ()), *read_adapter(SHIPPED[0]).info.lexicon, *COMMON_ASPECTS]


def _read(name: str, task: str, files: Sequence[str]) -> list[bytes]:
    """Of a shipped model by its name, or of one in a folder or under an S3 prefix."""
    shipped = _SHIPPED_FOR[task]

    def read(file: str) -> bytes:
        if name in shipped:
            return (resources.files("revsum") / "adapters" / name / file).read_bytes()
        if (content := (locate(name) / file).read()) is None:
            names = ", ".join([*shipped, *(BASELINES if task == "summaries" else ())])
            raise ModelError(f"The model '{name}' is not one of {names}, nor an adapter's folder with a {file}.")
        return content

    first = read(files[0])
    try:
        info = json.loads(first)
        trained_for = info.get("task", "summaries")
        is_newer = info.get("format_version", 0) > (
            CHECKER_FORMAT_VERSION if trained_for == "checker" else FORMAT_VERSION
        )
    except (ValueError, AttributeError, TypeError):
        raise ModelError(f"The adapter {name} has a damaged {ADAPTER_INFO}.") from None
    if is_newer:
        raise ModelError(f"The adapter {name} was written by a newer revsum; upgrade to open it.")
    if trained_for != task:
        raise ModelError(f"The model {name} was trained with train.task={trained_for}, and this needs {task}.")
    return [first, *map(read, files[1:])]


def fetch_base(name: str, revision: str | None) -> tuple[BaseFiles, str | None]:
    """The files of a base model in a folder, on S3 or on the hub, on the local disk, and the hub's commit."""
    place = locate(name)
    if isinstance(place, S3):
        return {file: place.download(file) for file in BASE_FILES}, revision
    if os.path.isdir(str(place)) or name.startswith(("/", ".", "~", "file:")):
        folder = Path(str(place))
    else:
        folder = _from_hub(name, revision)
        revision = folder.name
    for file in BASE_FILES:
        if not (folder / file).is_file():
            raise ModelError(f"The base model {name} has no {file}.")
    return {file: folder / file for file in BASE_FILES}, revision


def _from_hub(name: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        # With a commit for a revision, cached files are used with no request to the hub.
        folder = Path(hf_hub_download(name, BASE_CONFIG, revision=revision)).parent
        for file in (TOKENIZER, BASE_WEIGHTS):
            hf_hub_download(name, file, revision=folder.name)
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's and the system's
        raise ModelError(
            f"Cannot fetch {name} from the Hugging Face hub ({type(error).__name__}); "
            "to use a copy, add --set model.base=FOLDER_OR_S3_PREFIX."
        ) from error
    return folder
