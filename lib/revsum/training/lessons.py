"""What a stage learns from, as text: summarised products, and leave-one-out pairs streamed from Parquet."""

import itertools
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from revsum.evaluation.gold import Example
from revsum.opinions.aspects import Lexicon
from revsum.publishing.pairs import PairFolder

_SHARE_WITHOUT_QUERY = 0.25
_MOST_TARGETS, _MOST_SOURCES = 16, 32  # in one encoder pass
_SHUFFLED_TOGETHER = 1024

Record = TypeVar("Record", bound=tuple[Any, ...])


class Lesson(NamedTuple):
    sources: Sequence[str]
    target: str
    query: Sequence[str] = ()


Group = list[Lesson]
"""Lessons of one product, which share an encoder pass."""


def summarised(example: Example, lexicon: Lexicon) -> Group:
    """Each reference, and with a lexicon each again under the query of its own aspects."""
    texts, order = example.texts, random.Random(example.references[0])
    asked = [*((lexicon.find(text), text) for text in example.references), *example.answers] if lexicon else []
    queried = [Lesson(texts, text, order.sample(query, len(query))) for query, text in asked if query]
    return [*(Lesson(texts, text) for text in example.references), *queried]


def of_each_text(records: Iterable[Record], order: random.Random) -> list[list[Record]]:
    together = defaultdict(list)
    for record in records:
        together[record[0]].append(record)
    return order.sample(list(together.values()), len(together))


def by_text(records: Iterable[Record], texts: int) -> list[list[Record]]:
    """Groups of records with that many different texts, each of which is then encoded once."""
    mixed = of_each_text(records, random.Random(0))
    return [[*itertools.chain(*mixed[start : start + texts])] for start in range(0, len(mixed), texts)]


@dataclass(frozen=True)
class PairStream:
    folder: PairFolder
    split: str
    limit: int | None

    def __iter__(self) -> Iterator[Group]:
        rows = itertools.islice(self.folder.rows(self.split), self.limit)
        for _, product in itertools.groupby(rows, key=lambda row: row["product_id"]):
            group: Group = []
            for lesson in map(_pair, product):
                sources = {text for other in (*group, lesson) for text in other.sources}
                if group and (len(group) == _MOST_TARGETS or len(sources) > _MOST_SOURCES):
                    yield group
                    group = []
                group.append(lesson)
            yield group


def _pair(row: dict[str, Any]) -> Lesson:
    keeps_query = random.Random(row["target"]).random() >= _SHARE_WITHOUT_QUERY
    return Lesson(row["sources"], row["target"], row["query"] if keeps_query else ())


class Course:
    """A stage's groups. Those from pairs are never all in memory."""

    def __init__(self, held: Sequence[Any], streamed: Iterable[Any]) -> None:
        self._held, self._streamed = held, streamed
        sizes = [len(group) for group in streamed]
        self.groups, self.pairs = len(held) + len(sizes), sum(sizes)

    def epoch(self, seed: str) -> Iterator[Any]:
        order = random.Random(seed)
        streamed = _shuffled(iter(self._streamed), order)
        for index in order.sample(range(self.groups), self.groups):
            yield self._held[index] if index < len(self._held) else next(streamed)


def _shuffled(groups: Iterator[Group], order: random.Random) -> Iterator[Group]:
    while window := list(itertools.islice(groups, _SHUFFLED_TOGETHER)):
        yield from order.sample(window, len(window))
