"""Every setting, with its type and default, and how a YAML file and `--set` flags combine."""

from __future__ import annotations

import datetime
import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from revsum.errors import ConfigError

AUTO = "auto"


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
    query: list[str] = Field(default=[], max_length=16)

    @field_validator("query", mode="before")
    @classmethod
    def _aspects(cls, query: Any) -> list[str]:
        given = query if isinstance(query, list | tuple) else str(query or "").split(",")
        aspects = list(dict.fromkeys(filter(None, (" ".join(str(aspect).lower().split()) for aspect in given))))
        if not all(re.search(r"[^\W_]", aspect) and len(aspect) <= 40 for aspect in aspects):
            raise ValueError("an aspect is a word or a phrase of at most 40 characters")
        if AUTO in aspects and len(aspects) > 1:
            raise ValueError(f"{AUTO} stands alone")
        return aspects

    @property
    def named_aspects(self) -> list[str]:
        return [] if self.query == [AUTO] else self.query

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
    graphs: bool = True


class Decoding(Section):
    beams: int | None = Field(default=None, ge=1, le=16)
    min_tokens: int = Field(default=50, ge=0)
    max_tokens: int = Field(default=96, ge=4, le=512)
    length_penalty: float = 1.0
    no_repeat_ngram: int = Field(default=3, ge=0)
    prose_rules: bool = True
    shortlist: bool = True

    @property
    def width(self) -> int:
        return self.beams or 5

    @model_validator(mode="after")
    def _ordered(self) -> Decoding:
        if self.min_tokens >= self.max_tokens:
            raise ValueError("min_tokens must be below max_tokens")
        return self


class Checks(Section):
    evidence: bool = True
    aspects: bool = True
    alerts: bool = True
    model: str = "checker"
    sentiment: str | None = None
    parser: str | None = "parser"
    base: str | None = None

    @property
    def any(self) -> bool:
        return self.evidence or self.aspects or self.alerts


class Checkpoint(Section):
    products: int | None = Field(default=None, ge=1)


class Publish(Section):
    keep: int = Field(default=7, ge=1)
    min_products_share: float = Field(default=0.5, ge=0, le=1)
    max_unreadable_share: float = Field(default=0.05, ge=0, le=1)
    max_failed_share: float = Field(default=0.05, ge=0, le=1)


class Report(Section):
    products: int = Field(default=1000, ge=1, le=20_000)


class Spark(Section):
    master: str | None = None
    driver_memory: str = Field(default="4g", pattern=r"^\d+[mMgG]$")
    jars: list[str] = []
    log: str | None = None
    conf: dict[str, str | bool] = {}


class Pairs(Section):
    sources: int = Field(default=10, ge=1, le=64)
    min_words: int = Field(default=20, ge=1)
    max_words: int = Field(default=120, ge=1)
    max_reviews: int = Field(default=1000, ge=2, le=5000)
    validation_share: float = Field(default=0.1, ge=0, lt=1)

    @model_validator(mode="after")
    def _ordered(self) -> Pairs:
        if self.min_words > self.max_words or self.sources >= self.max_reviews:
            raise ValueError("min_words must not be above max_words, and sources must be below max_reviews")
        return self


class References(Section):
    kinds: list[Literal["paraphrase", "direct"]] = Field(default=["paraphrase", "direct"], min_length=1)
    min_words: int = Field(default=40, ge=1)
    max_words: int = Field(default=60, ge=1)
    keyword_share: float = Field(default=0.6, ge=0, le=1)
    attempts: int = Field(default=3, ge=1)
    temperature: float = Field(default=0.7, gt=0, le=2)
    concurrency: int = Field(default=4, ge=1, le=256)


class Stage(Section):
    name: str
    data: list[str] = []
    pairs: Annotated[int, Field(ge=0)] | Literal["all"] = 0
    optional: bool = False
    denoise: bool = False
    contrast: bool = False
    epochs: int = Field(default=1, ge=1)
    learning_rate: float = Field(default=2e-4, gt=0)
    products_per_step: int | None = Field(default=None, ge=1)

    @model_validator(mode="after")
    def _has_data(self) -> Stage:
        if not (self.data or self.pairs):
            raise ValueError("a stage needs data or pairs")
        return self


class Reviews(Section):
    path: str
    columns: Columns | None = None


class Amr(Section):
    files: list[str] = []
    identical: float = Field(default=0.2, ge=0)
    entropy: float = Field(default=0.02, ge=0)


class Train(Section):
    task: Literal["summaries", "sentiment", "checker", "parser"] = "summaries"
    base: str = "facebook/bart-base"
    revision: str | None = None
    method: Literal["lora", "bottleneck", "full"] = "lora"
    rank: int = Field(default=16, ge=1)
    alpha: int = Field(default=32, ge=1)
    bottleneck_share: float = Field(default=0.05, gt=0, lt=1)
    review_tokens: int = Field(default=128, ge=8, le=1024)
    products_per_step: int = Field(default=2, ge=1)
    seed: int = 0
    max_steps: int | None = Field(default=None, ge=1)
    patience: int = Field(default=2, ge=1)
    checkpoint_steps: int = Field(default=100, ge=1)
    processes: int = Field(default=1, ge=1)
    pairs: str | None = None
    reviews: list[Reviews] = []
    validation: list[str] = []
    held_out: list[str] = []
    teacher: str | None = None
    start: str | None = None
    graph: Amr | None = None
    cross_attention: bool = False
    stages: list[Stage] = []

    @model_validator(mode="after")
    def _fits_the_task(self) -> Train:
        if self.task != "sentiment" and (self.graph or any(stage.denoise or stage.contrast for stage in self.stages)):
            raise ValueError("graph, denoise and contrast are for the task sentiment")
        if self.task == "checker" and self.start:
            raise ValueError("start is for adapters, and a checker is none")
        return self


class Config(Section):
    input: Input = Input()
    selection: Selection = Selection()
    model: Model = Model()
    engine: Engine = Engine()
    decoding: Decoding = Decoding()
    checks: Checks = Checks()
    checkpoint: Checkpoint = Checkpoint()
    publish: Publish = Publish()
    report: Report = Report()
    spark: Spark = Spark()
    pairs: Pairs = Pairs()
    references: References = References()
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
    listed = re.match(r"train\.(stages|reviews)\.\d+\.", key)
    item = _keys(Stage if listed[1] == "stages" else Reviews, listed[0]) if listed else ()
    while isinstance(value, dict) and value:
        name, value = next(iter(value.items()))
        key = f"{key}.{name}"
    known = [*_keys(Config), *item]
    same_leaf = [name for name in known if name.endswith("." + key.rpartition(".")[2])]
    nearest = difflib.get_close_matches(key, same_leaf or known, n=1, cutoff=0)[0]
    return f"There is no setting {key}; did you mean {nearest}?"
