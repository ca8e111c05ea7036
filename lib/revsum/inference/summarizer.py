"""Summaries in plain Python, with no Spark."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from revsum.config import Config, load_config
from revsum.errors import ConfigError, InputError
from revsum.models import store
from revsum.opinions.lexrank import lexrank
from revsum.opinions.selection import FAILED, OK, Reading, select

_log = logging.getLogger("revsum")


@dataclass(frozen=True)
class Summary:
    text: str | None
    status: str
    """`ok`, or why `text` is None: `too_few_reviews`, `not_english` or `failed`."""
    reviews_read: int = 0
    error: str | None = None


class Summarizer:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.device = "cpu"
        self._write: Callable[[Sequence[Reading]], list[str]] = _extract
        if config.model.name != store.LEXRANK:
            adapter = store.read_adapter(config.model.name)
            base, _ = store.fetch_base(config.model.base or adapter.info.base, adapter.info.revision)
            from revsum.inference.writer import Writer  # brings in torch

            self._write = writer = Writer(base, adapter, config)
            self.device = f"{writer.runner.device} {writer.runner.precision}"

    @classmethod
    def load(cls, model: str | os.PathLike[str] = "fast", settings: Mapping[str, Any] | None = None) -> Summarizer:
        """`model` is `fast`, `lexrank`, or an adapter's folder or S3 prefix. `settings` go by dotted key."""
        return cls(load_config(overrides={**(settings or {}), "model.name": os.fspath(model)}))

    def summarize(
        self, products: Iterable[Iterable[str | Mapping[str, Any]]], query: Sequence[str] | None = None
    ) -> list[Summary]:
        """One result a product. A review is a string, or a mapping with `text` and perhaps a `rating`."""
        if query:
            raise ConfigError(f"The model {self.config.model.name} was not trained to follow a query.")
        selected = []
        for reviews in products:
            if isinstance(reviews, str | Mapping):
                raise InputError("summarize takes a list of products, each a list of reviews: [[review, ...], ...].")
            selected.append(select(reviews, self.config.selection))
        written = iter(self.write([reading for status, reading in selected if status == OK]))
        return [next(written) if status == OK else Summary(None, status) for status, _ in selected]

    def write(self, readings: Sequence[Reading]) -> list[Summary]:
        """Summarises reviews that are already selected. A product that makes the model fail, fails alone."""
        try:
            texts = self._write(readings)
        except Exception as error:
            if len(readings) > 1:
                middle = len(readings) // 2
                return self.write(readings[:middle]) + self.write(readings[middle:])
            _log.warning("The model failed on a product.", exc_info=True)
            return [Summary(None, FAILED, error=f"{type(error).__name__}: {' '.join(str(error).split())[:200]}")]
        return [
            Summary(text, OK, len(reading.texts)) if text else Summary(None, FAILED, error="the model wrote nothing")
            for text, reading in zip(texts, readings, strict=True)
        ]


def _extract(readings: Sequence[Reading]) -> list[str]:
    return [lexrank(reading.texts) for reading in readings]
