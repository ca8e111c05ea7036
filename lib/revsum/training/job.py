"""What a process needs to train, and what the loop asks of the task that it trains a model for."""

import hashlib
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

from torch import Tensor

from revsum.config import Config, Stage
from revsum.evaluation.gold import Example
from revsum.evaluation.opinions import Opinion
from revsum.opinions.graphs import Graph
from revsum.publishing.pairs import TRAIN, PairFolder
from revsum.storage import Location
from revsum.training.lessons import Course

Records = Sequence[Example | Opinion | Graph]
Kind = TypeVar("Kind")
Sentence = TypeVar("Sentence", Opinion, Graph)


@dataclass(frozen=True)
class Job:
    config: Config
    stages: list[Stage]
    data: Path
    records: dict[str, Records]
    """Of each file that the recipe names."""
    pairs: PairFolder | None
    output: Location

    def digest(self, base: str) -> str:
        recipe = self.config.train.model_dump_json(exclude={"checkpoint_steps", "processes"})
        pairs = self.pairs and (self.pairs.aspects(), list(itertools.islice(self.pairs.rows(TRAIN), 1000)))
        return hashlib.sha256(repr((recipe, base, self.records, pairs)).encode()).hexdigest()

    def of_kind(self, files: Iterable[str], kind: type[Kind]) -> list[Kind]:
        return [record for file in files for record in self.records[file] if isinstance(record, kind)]

    def to_learn(self, files: Iterable[str], kind: type[Sentence]) -> list[Sentence]:
        """The public sets repeat each other's sentences across their splits."""
        scored = [*self.config.train.validation, *self.config.train.held_out]
        barred = {one.key for one in self.of_kind(scored, Opinion)} | {one.key for one in self.of_kind(scored, Graph)}
        return [record for record in self.of_kind(files, kind) if record.key not in barred]


class Task(Protocol):
    model: Any
    base_digest: str
    precision: str

    def lessons(self, stage: Stage) -> tuple[Course, Sequence[Any]]:
        """The groups that a stage learns from, and those that it is validated on."""

    def loss(self, group: Any) -> tuple[Tensor, int]:
        """A sum, and how many terms it has."""

    def files(self, history: list[dict[str, Any]]) -> dict[str, bytes]:
        """The first is written last, and so marks the rest as complete."""
