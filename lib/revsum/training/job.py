"""What a process needs to train, and what the loop asks of the task that it trains a model for."""

import hashlib
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from torch import Tensor

from revsum.config import Config, Stage
from revsum.evaluation.gold import Example
from revsum.evaluation.opinions import Opinion
from revsum.publishing.pairs import TRAIN, PairFolder
from revsum.storage import Location
from revsum.training.lessons import Course


@dataclass(frozen=True)
class Job:
    config: Config
    stages: list[Stage]
    data: Path
    records: dict[str, Sequence[Example | Opinion]]
    """Of each file that the recipe names."""
    pairs: PairFolder | None
    output: Location

    def digest(self, base: str) -> str:
        recipe = self.config.train.model_dump_json(exclude={"checkpoint_steps", "processes"})
        pairs = self.pairs and (self.pairs.aspects(), list(itertools.islice(self.pairs.rows(TRAIN), 1000)))
        return hashlib.sha256(repr((recipe, base, self.records, pairs)).encode()).hexdigest()

    def examples(self, files: Iterable[str]) -> list[Example]:
        return [record for file in files for record in self.records[file] if isinstance(record, Example)]

    def opinions(self, files: Iterable[str]) -> list[Opinion]:
        return [record for file in files for record in self.records[file] if isinstance(record, Opinion)]

    def opinions_to_learn(self, files: Iterable[str]) -> list[Opinion]:
        """The public sets repeat each other's sentences across their splits."""
        settings = self.config.train
        barred = {opinion.key for opinion in self.opinions([*settings.validation, *settings.held_out])}
        return [opinion for opinion in self.opinions(files) if opinion.key not in barred]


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
