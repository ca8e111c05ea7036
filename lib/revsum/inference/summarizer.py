"""Summaries, evidence, sentiment and alerts in plain Python, with no Spark."""

from __future__ import annotations

import functools
import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from revsum.config import Config, Selection, load_config
from revsum.errors import InputError
from revsum.inference.editor import Editor, cited
from revsum.models import store
from revsum.opinions.aspects import Lexicon, answerable
from revsum.opinions.baselines import BASELINES
from revsum.opinions.passages import passages
from revsum.opinions.results import Summary
from revsum.opinions.selection import FAILED, OK, Reading, Review, select, text_of

if TYPE_CHECKING:
    from revsum.engine.batching import Item, Result
    from revsum.inference.checker import Alert, Checker
    from revsum.inference.templates import Templates
    from revsum.inference.writer import Writer
    from revsum.opinions.graphs import Graph

_log = logging.getLogger("revsum")


class Summarizer:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.device = "cpu"
        self.writer: Writer | None = None
        self._adapter = adapter = store.read_model(config.model.name)
        self.lexicon = Lexicon(adapter.info.lexicon if adapter else ())
        self._evidence_by = self.checker if config.checks.evidence else None
        if adapter:
            from revsum.inference import writer  # brings in torch

            self.writer = writer.Writer(adapter, config)
            self._editor = Editor(config, self._evidence_by, self.writer.dictionary, self.writer.layout.review_tokens)
            self.device = f"{self.writer.runner.device} {self.writer.runner.precision}"

    @classmethod
    def load(cls, model: str | os.PathLike[str] = "fast", settings: Mapping[str, Any] | None = None) -> Summarizer:
        """`model` is a name, such as `fast`, or an adapter's folder or S3 prefix. `settings` go by dotted key."""
        return cls(load_config(overrides={**(settings or {}), "model.name": os.fspath(model)}))

    @functools.cached_property
    def checker(self) -> Checker:
        from revsum.inference.checker import Checker  # brings in torch

        return Checker(self.config)

    @functools.cached_property
    def templates(self) -> Templates | None:
        """The model of sentiment, if it is not the checker."""
        if not self.config.checks.sentiment:
            return None
        from revsum.inference.templates import Templates

        return Templates(self.config.checks.sentiment, self.config)

    @property
    def without_graph(self) -> int:
        """How many sentences a model of sentiment with graphs has had to judge by their text alone."""
        return self.templates.graphs.counts["none"] if self.templates and self.templates.graphs else 0

    def summarize(self, products: Iterable[Iterable[Review]], query: Sequence[str] | None = None) -> list[Summary]:
        """One result a product. A review is a string, or a mapping with `text` and perhaps a `rating`."""
        settings = self.selection(query)
        return self.summarize_each((reviews, settings) for reviews in products)

    def evidence(self, sentences: Iterable[str], reviews: Iterable[Review]) -> list[list[int]]:
        """For each sentence, the indexes of the reviews that support it or a part of it, in order."""
        claims, texts = _listed(sentences, "sentences"), [passages(text) for text in _listed(reviews, "reviews")]
        if not (claims and texts):
            return [[] for _ in claims]
        evidence = self.checker.evidence(texts, claims)
        return [sorted(evidence.supporters(claim)) for claim in claims]

    def sentiment(self, pairs: Iterable[tuple[Review, str]]) -> list[str]:
        """For each text and aspect, `positive`, `neutral` or `negative`. A mapping may hold its text's `graph`."""
        asked = list(pairs)
        for pair in asked:
            if not (
                isinstance(pair, tuple | list) and len(pair) == 2 and isinstance(pair[1], str) and pair[1].strip("- ")
            ):
                raise InputError(f"sentiment takes a list of (text, aspect), and one is {str(pair)[:80]}.")
        graphs = [_graph_of(text, number) for number, (text, _) in enumerate(asked, 1)]
        found = self.polarities([(text_of(text), aspect.strip()) for text, aspect in asked], graphs)
        return [polarity for polarity, _ in found]

    def polarities(
        self, pairs: Sequence[tuple[str, str]], graphs: Sequence[Graph | None] = ()
    ) -> list[tuple[str, float]]:
        return self.templates.polarities(pairs, graphs) if self.templates else self.checker.polarities(pairs)

    def alerts(self, reviews: Iterable[Review]) -> list[Alert]:
        """The serious reports among the reviews, each with its `kind`, the index of its `review`, and a `quote`."""
        return self.checker.alerts(_listed(reviews, "reviews"))

    def selection(self, query: Sequence[str] | None) -> Selection:
        settings = self.config.selection
        if query:
            settings = load_config(overrides={"selection": settings.model_dump(), "selection.query": query}).selection
        store.check_query(self.config.model.name, self._adapter, settings.query)
        return settings

    def summarize_each(self, products: Iterable[tuple[Iterable[Review], Selection]]) -> list[Summary]:
        selected = []
        for reviews, settings in products:
            if isinstance(reviews, str | Mapping):
                raise InputError("summarize takes a list of products, each a list of reviews: [[review, ...], ...].")
            selected.append(select(reviews, settings))
        written = iter(self.write([reading for status, reading in selected if status == OK]))
        return [next(written) if status == OK else Summary(None, status) for status, _ in selected]

    def write(self, readings: Sequence[Reading]) -> list[Summary]:
        """Summarises reviews that are already selected. A product that makes the model fail, fails alone."""
        return self.share(self._write, readings)

    def share(self, work: Callable[[Sequence[Item]], list[Result]], products: Sequence[Item]) -> list[Result]:
        """`work` gives a result for each product that it is handed, and may run in several threads at once."""
        return self.writer.runner.share(work, products) if self.writer else work(products)

    def _write(self, readings: Sequence[Reading]) -> list[Summary]:
        try:
            fitted = map(self.writer.fit, readings) if self.writer else readings
            asked = [replace(r, query=answerable(r.query, r.texts, self.lexicon)) for r in fitted]
            if not self.writer:
                baseline = BASELINES[self.config.model.name]
                return [cited(baseline(reading.texts), reading, self._evidence_by) for reading in asked]
            return [self._editor.edit(*pair) for pair in zip(self.writer(asked), asked, strict=True)]
        except Exception as error:
            if len(readings) > 1:
                middle = len(readings) // 2
                return self._write(readings[:middle]) + self._write(readings[middle:])
            _log.warning("The model failed on a product.", exc_info=True)
            return [Summary(None, FAILED, error=f"{type(error).__name__}: {' '.join(str(error).split())[:200]}")]


def _graph_of(review: Review, number: int) -> Graph | None:
    if not (isinstance(review, Mapping) and isinstance(graph := review.get("graph"), str) and graph.strip()):
        return None
    from revsum.evaluation.graphs import from_penman

    return from_penman(graph, f"Pair {number}", text_of(review))


def _listed(texts: Iterable[Review], name: str) -> list[str]:
    if isinstance(texts, str | Mapping):
        raise InputError(f"Give the {name} as a list, even if there is only one.")
    return [text_of(text) for text in texts]
