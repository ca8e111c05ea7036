"""Summaries in plain Python, with no Spark."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from revsum.config import Config, Selection, load_config
from revsum.errors import InputError
from revsum.models import store
from revsum.opinions.aspects import Lexicon, answerable
from revsum.opinions.baselines import BASELINES
from revsum.opinions.selection import FAILED, OK, Reading, select

if TYPE_CHECKING:
    from revsum.inference.writer import Writer

_log = logging.getLogger("revsum")


@dataclass(frozen=True)
class Summary:
    text: str | None
    status: str
    """`ok`, or why `text` is None: `too_few_reviews`, `not_english` or `failed`."""
    reviews_read: int = 0
    error: str | None = None
    query: tuple[str, ...] = ()
    """The aspects that the model was asked for: those of the query that the reviews mention."""


class Summarizer:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.device = "cpu"
        self.writer: Writer | None = None
        self._adapter = adapter = store.read_model(config.model.name)
        self.lexicon = Lexicon(adapter.info.lexicon if adapter else ())
        if adapter:
            base, _ = store.fetch_base(config.model.base or adapter.info.base, adapter.info.revision)
            from revsum.inference import writer  # brings in torch

            self.writer = writer.Writer(base, adapter, config)
            self.device = f"{self.writer.runner.device} {self.writer.runner.precision}"

    @classmethod
    def load(cls, model: str | os.PathLike[str] = "fast", settings: Mapping[str, Any] | None = None) -> Summarizer:
        """`model` is a name, such as `fast`, or an adapter's folder or S3 prefix. `settings` go by dotted key."""
        return cls(load_config(overrides={**(settings or {}), "model.name": os.fspath(model)}))

    def summarize(
        self, products: Iterable[Iterable[str | Mapping[str, Any]]], query: Sequence[str] | None = None
    ) -> list[Summary]:
        """One result a product. A review is a string, or a mapping with `text` and perhaps a `rating`."""
        settings = self.selection(query)
        return self.summarize_each((reviews, settings) for reviews in products)

    def selection(self, query: Sequence[str] | None) -> Selection:
        settings = self.config.selection
        if query:
            settings = load_config(overrides={"selection": settings.model_dump(), "selection.query": query}).selection
        store.check_query(self.config.model.name, self._adapter, settings.query)
        return settings

    def summarize_each(self, products: Iterable[tuple[Iterable[str | Mapping[str, Any]], Selection]]) -> list[Summary]:
        selected = []
        for reviews, settings in products:
            if isinstance(reviews, str | Mapping):
                raise InputError("summarize takes a list of products, each a list of reviews: [[review, ...], ...].")
            selected.append(select(reviews, settings))
        written = iter(self.write([reading for status, reading in selected if status == OK]))
        return [next(written) if status == OK else Summary(None, status) for status, _ in selected]

    def write(self, readings: Sequence[Reading]) -> list[Summary]:
        """Summarises reviews that are already selected. A product that makes the model fail, fails alone."""
        try:
            asked = [replace(r, query=answerable(r.query, r.texts, self.lexicon)) for r in readings]
            texts = self.writer(asked) if self.writer else [BASELINES[self.config.model.name](r.texts) for r in asked]
        except Exception as error:
            if len(readings) > 1:
                middle = len(readings) // 2
                return self.write(readings[:middle]) + self.write(readings[middle:])
            _log.warning("The model failed on a product.", exc_info=True)
            return [Summary(None, FAILED, error=f"{type(error).__name__}: {' '.join(str(error).split())[:200]}")]
        return [
            Summary(text, OK, len(reading.texts), query=tuple(reading.query))
            if text
            else Summary(None, FAILED, error="the model wrote nothing")
            for text, reading in zip(texts, asked, strict=True)
        ]
