"""Every setting, with its type and default, and how a YAML file and `--set` flags combine."""

from __future__ import annotations

import datetime
import difflib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from revsum.errors import ConfigError


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Columns(Section):
    """The input's own name for each field. `none` leaves an optional field unread."""

    product_id: str | None = None
    text: str | None = None
    review_id: str | None = None
    rating: str | None = None
    title: str | None = None
    date: str | None = None
    product_name: str | None = None


class Input(Section):
    columns: Columns = Columns()
    date_order: Literal["dmy", "mdy"] | None = None
    since: datetime.date | None = None


class Selection(Section):
    min_reviews: int = Field(default=3, ge=1)
    max_reviews: int = Field(default=16, ge=1, le=256)

    @model_validator(mode="after")
    def _ordered(self) -> Selection:
        if self.min_reviews > self.max_reviews:
            raise ValueError("min_reviews is above max_reviews")
        return self


class Model(Section):
    name: str = "fast"
    base: str | None = None


class Engine(Section):
    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    precision: Literal["auto", "int8", "fp32", "bf16", "fp16"] = "auto"
    batch_tokens: int | None = Field(default=None, ge=1)
    threads: int | None = Field(default=None, ge=1)


class Decoding(Section):
    beams: int = Field(default=5, ge=1, le=16)
    min_tokens: int = Field(default=62, ge=0)
    max_tokens: int = Field(default=96, ge=4, le=512)
    length_penalty: float = 1.0
    no_repeat_ngram: int = Field(default=3, ge=0)
    prose_rules: bool = True

    @model_validator(mode="after")
    def _ordered(self) -> Decoding:
        if self.min_tokens >= self.max_tokens:
            raise ValueError("min_tokens must be below max_tokens")
        return self


class Checkpoint(Section):
    products: int | None = Field(default=None, ge=1)


class Publish(Section):
    keep: int = Field(default=7, ge=1)
    min_products_share: float = Field(default=0.5, ge=0, le=1)
    max_unreadable_share: float = Field(default=0.05, ge=0, le=1)
    max_failed_share: float = Field(default=0.05, ge=0, le=1)


class Spark(Section):
    master: str | None = None
    driver_memory: str = Field(default="4g", pattern=r"^\d+[mMgG]$")
    jars: list[str] = []
    log: str | None = None
    conf: dict[str, str | bool] = {}


class Stage(Section):
    name: str
    data: list[str] = Field(min_length=1)
    epochs: int = Field(default=1, ge=1)
    learning_rate: float = Field(default=2e-4, gt=0)


class Train(Section):
    base: str = "facebook/bart-base"
    revision: str | None = None
    rank: int = Field(default=16, ge=1)
    alpha: int = Field(default=32, ge=1)
    review_tokens: int = Field(default=128, ge=8, le=1024)
    products_per_step: int = Field(default=2, ge=1)
    seed: int = 0
    max_steps: int | None = Field(default=None, ge=1)
    validation: list[str] = []
    stages: list[Stage] = []


class Config(Section):
    input: Input = Input()
    selection: Selection = Selection()
    model: Model = Model()
    engine: Engine = Engine()
    decoding: Decoding = Decoding()
    checkpoint: Checkpoint = Checkpoint()
    publish: Publish = Publish()
    spark: Spark = Spark()
    train: Train = Train()


def load_config(file: str | Path | None = None, overrides: Mapping[str, Any] | None = None) -> Config:
    """The defaults, then the YAML `file`, then `overrides` by dotted key."""
    tree = _read_yaml(Path(file)) if file else {}
    for key, value in (overrides or {}).items():
        _assign(tree, key, value)
    try:
        return Config.model_validate(tree)
    except ValidationError as error:
        raise ConfigError(_explain(error.errors()[0])) from None


def parse_overrides(assignments: Sequence[str]) -> dict[str, Any]:
    """Values stay text for pydantic to convert, so that a column called `no` or `007` keeps its name."""
    overrides = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise ConfigError(f"--set takes dotted.key=value, not '{assignment}'.")
        structured = text == "null" or (text.startswith("[") and not key.startswith("input.columns."))
        overrides[key.strip()] = _parse_yaml(text, f"--set {key}") if structured else text
    return overrides


def _parse_yaml(text: str, origin: object) -> Any:
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError) as error:
        raise ConfigError(f"{origin} is not valid YAML: {' '.join(str(error).split())}.") from None


def _read_yaml(file: Path) -> dict[str, Any]:
    try:
        tree = _parse_yaml(file.read_text(encoding="utf-8-sig"), file) or {}
    except (OSError, UnicodeDecodeError) as error:
        raise ConfigError(f"Cannot read the settings in {file}: {error}.") from None
    if not isinstance(tree, dict):
        raise ConfigError(f"{file} must hold a mapping of settings.")
    return tree


def _assign(tree: Any, key: str, value: Any) -> None:
    # Spark's own keys hold dots: spark.conf.spark.task.cpus is one key under spark.conf.
    *parents, leaf = key.split(".", 2 if key.startswith("spark.conf.") else -1)
    try:
        for name in parents:
            tree = tree[int(name)] if isinstance(tree, list) else tree.setdefault(name, {})
        tree[int(leaf) if isinstance(tree, list) else leaf] = value
    except (AttributeError, IndexError, TypeError, ValueError):
        raise ConfigError(f"Cannot set {key}, because {'.'.join(parents)} is not a section.") from None


def _keys(section: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in section.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from _keys(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name


def _explain(error: Mapping[str, Any]) -> str:
    key, value = ".".join(map(str, error["loc"])), error["input"]
    if error["type"] != "extra_forbidden":
        shown = "" if isinstance(value, dict) else f" (got {value!r})"
        return f"The setting {key} is wrong: {error['msg'].removeprefix('Value error, ')}{shown}."
    stage = _keys(Stage, key.rpartition(".")[0] + ".") if key.startswith("train.stages.") else ()
    while isinstance(value, dict) and value:
        name, value = next(iter(value.items()))
        key = f"{key}.{name}"
    known = [*_keys(Config), *stage]
    same_leaf = [name for name in known if name.endswith("." + key.rpartition(".")[2])]
    nearest = difflib.get_close_matches(key, same_leaf or known, n=1, cutoff=0)[0]
    return f"There is no setting {key}; did you mean {nearest}?"
