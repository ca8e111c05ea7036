"""A sentence's AMR graph, and how its nodes lie on the sentence's words and on a model's tokens."""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from revsum.opinions.words import Span, letters

_RELATIONS = """
    other ARG0 ARG1 ARG2 ARG3 ARG4 op mod name quant time polarity domain unit location degree poss purpose mode manner
    condition accompanier duration consist frequency snt part concession topic
"""
RELATIONS = tuple(_RELATIONS.split())
"""Stored adapters know a relation by its place here."""
MAX_NODES = 256

Edge = tuple[int, str, int]


class Node(NamedTuple):
    concept: str
    words: tuple[int, ...]
    """The places of the words that it is aligned to."""


class Graph(NamedTuple):
    words: tuple[str, ...] = ()
    nodes: tuple[Node, ...] = ()
    edges: tuple[Edge, ...] = ()

    @property
    def key(self) -> str:
        return letters("".join(self.words))

    def word_edges(self) -> set[Edge]:
        """Between the first words of the nodes that have any."""
        first = {index: node.words[0] for index, node in enumerate(self.nodes) if node.words}
        return set(canonical((first[a], name, first[b]) for a, name, b in self.edges if a in first and b in first))

    def beside(self, other: "Graph") -> "Graph":
        """Of the two sentences, one after the other."""
        words, shift = len(self.words), len(self.nodes)
        nodes = (Node(node.concept, tuple(at + words for at in node.words)) for node in other.nodes)
        edges = ((source + shift, name, target + shift) for source, name, target in other.edges)
        return Graph(self.words + other.words, (*self.nodes, *nodes), (*self.edges, *edges))

    def aligned(self, text: str, tokens: Sequence[Span]) -> list[list[bool]]:
        """[nodes, tokens of the text]. Counting letters alone makes two ways to split a sentence agree."""
        ends = [0, *itertools.accumulate(len(letters(word)) for word in self.words)]
        spans = [(len(letters(text[:start])), len(letters(text[:end]))) for start, end in tokens]
        return [
            [any(max(start, ends[at]) < min(end, ends[at + 1]) for at in node.words) for start, end in spans]
            for node in self.nodes
        ]


def canonical(edges: Iterable[Edge]) -> tuple[Edge, ...]:
    """With inverse roles turned round, no loops, and one of `RELATIONS` from a node to another."""
    found: dict[tuple[int, int], str] = {}
    for source, role, target in edges:
        name = re.sub(r"^(op|snt)\d+$", r"\1", role.removeprefix(":").removesuffix("-of"))
        if source != target:
            pair = (target, source) if role.endswith("-of") else (source, target)
            found.setdefault(pair, name if name in RELATIONS else RELATIONS[0])
    return tuple((source, name, target) for (source, target), name in found.items())


def projected(words: Sequence[str], edges: Iterable[Edge]) -> Graph:
    """From edges between words: each word that has one is a node."""
    kept = canonical(edges)
    places = sorted({place for source, _, target in kept for place in (source, target)})
    nodes = tuple(Node(words[place].lower(), (place,)) for place in places)
    return Graph(tuple(words), nodes, tuple((places.index(a), name, places.index(b)) for a, name, b in kept))


def treebank_words(text: str) -> list[str]:
    return re.findall(r"\w+(?=n't\b)|n't\b|'\w{1,2}\b|\w+(?:[-.]\w+)*|\.\.\.|\S", text)
