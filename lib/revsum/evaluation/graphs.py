"""AMR graphs in PENMAN notation, or projected on words as in APARN's JSON, and the score of a parser's."""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import penman
from penman import surface

from revsum.errors import InputError
from revsum.evaluation.gold import read_text
from revsum.opinions.graphs import MAX_NODES, Graph, Node, canonical, projected, treebank_words
from revsum.opinions.words import letters

_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_STEM = 5  # letters

logging.getLogger("penman").setLevel(logging.ERROR)  # what it would warn of is an error here


def read_graphs(file: Path) -> list[Graph]:
    text = read_text(file)
    if text.lstrip().startswith("["):
        try:
            records = json.loads(text)
        except ValueError as error:
            raise InputError(f"{file} is not JSON ({error}).") from None
        graphs = [from_edges(record, f"Record {number} of {file}") for number, record in enumerate(records, 1)]
    else:
        blocks = [block for block in re.split(r"\n\s*\n", text) if re.search(r"(?m)^\s*[^#\s]", block)]
        graphs = [from_penman(block, f"Graph {number} of {file}") for number, block in enumerate(blocks, 1)]
    if not graphs:
        raise InputError(f"{file} holds no graphs.")
    return graphs


def from_edges(record: Mapping[str, Any], place: str) -> Graph:
    try:
        words = [_BRACKETS.get(word, word.strip()) for word in record["amr_tokens"]]
        edges = [(source, role.strip(), target) for source, role, target in record["amr_edges"]]
    except (KeyError, TypeError, ValueError, AttributeError):
        raise InputError(f"{place} needs `amr_tokens`, and `amr_edges` as [token, relation, token].") from None
    _check_range([at for source, _, target in edges for at in (source, target)], words, place)
    return _within_limit(projected(words, edges), place)


def from_penman(text: str, place: str, sentence: str | None = None) -> Graph:
    """Alignments count the words of `::tok`, or else those between the spaces of `::snt` or of the sentence."""
    graph = _decoded(text, place)
    said = graph.metadata.get("tok") or graph.metadata.get("snt") or sentence
    if not said:
        raise InputError(f"{place} has no `# ::snt` or `# ::tok` line to name its sentence.")
    marks = surface.alignments(graph)
    words = [_BRACKETS.get(word, word) for word in (said.split() if marks else treebank_words(said))]
    if sentence is not None and letters("".join(words)) != letters(sentence):
        raise InputError(f"{place} has the graph of another sentence: {said[:80]}")
    _check_range([at for mark in marks.values() for at in mark.indices], words, place)

    def node(triple: Any) -> Node:
        concept = re.sub(r"-\d\d+$", "", triple[2]).strip('"').lower()
        concept = "not" if triple[1:] == (":polarity", "-") else concept
        alike = (at for at, word in enumerate(words) if not marks and word.lower()[:_STEM] == concept[:_STEM])
        return Node(concept, tuple(marks[triple].indices if triple in marks else alike))

    instances, constants = graph.instances(), [one for one in graph.attributes() if one.role != ":wiki"]
    places = {one.source: index for index, one in enumerate(instances)}
    edges = [(places[source], role, places[target]) for source, role, target in graph.edges()]
    edges += [(places[one.source], one.role, index) for index, one in enumerate(constants, len(instances))]
    return _within_limit(Graph(tuple(words), tuple(map(node, [*instances, *constants])), canonical(edges)), place)


def edge_scores(predicted: Sequence[Graph], gold: Sequence[Graph]) -> dict[str, float]:
    """F1 in percent over all the edges between words: with direction and relation, and with neither."""

    def f1(labelled: bool) -> float:
        ours, theirs = (
            {
                (index, edge if labelled else frozenset(edge[::2]))
                for index, graph in enumerate(graphs)
                for edge in graph.word_edges()
            }
            for graphs in (predicted, gold)
        )
        return round(200 * len(ours & theirs) / max(1, len(ours) + len(theirs)), 1)

    return {"labelled_f1": f1(True), "unlabelled_f1": f1(False)}


def _decoded(text: str, place: str) -> Any:
    try:
        graphs = penman.loads(text)
    except (penman.PenmanError, RecursionError, ValueError) as error:
        raise InputError(f"{place} is malformed: {getattr(error, 'message', None) or error}.") from None
    bare = re.sub(r'(?m)^\s*#.*|"(?:\\.|[^"\\])*"', "", text)  # penman stops, in silence, at a bracket too many
    if len(graphs) != 1 or bare.count("(") != bare.count(")"):
        raise InputError(f"{place} is malformed: it must be one graph, with its brackets in pairs.")
    (graph,) = graphs
    if any(None in triple for triple in graph.triples) or len(graph.instances()) != len(graph.variables()):
        raise InputError(f"{place} is malformed: each variable needs one concept, and each role a value.")
    return graph


def _check_range(places: Sequence[object], words: Sequence[str], place: str) -> None:
    for at in places:
        if not (isinstance(at, int) and 0 <= at < len(words)):
            raise InputError(f"{place} has the alignment {at!r}, out of range for its {len(words)} words.")


def _within_limit(graph: Graph, place: str) -> Graph:
    if len(graph.nodes) > MAX_NODES:
        raise InputError(f"{place} has {len(graph.nodes)} nodes, and the limit is {MAX_NODES}.")
    return graph
