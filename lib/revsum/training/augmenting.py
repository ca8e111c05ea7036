"""Sentences made harder for a model of sentiment: corrupted, to be restored, or joined, to be told apart."""

import random
from collections.abc import Sequence

from revsum.evaluation.opinions import MISCELLANEOUS, Opinion
from revsum.opinions.graphs import Graph
from revsum.opinions.input_format import Segment
from revsum.training.lessons import of_each_text

_SHARE, _LONGEST_SPAN = 0.12, 4  # of the places at which a corruption starts
_JOINTS = ("but", "but", "and", "though", "while", "")


def corrupted(segment: Segment, mask: int, chance: random.Random) -> Segment:
    """By masking a token, by one mask for a span that may be empty (infilling), and by deleting a token."""
    kept, at = segment[:1], 1
    while at < len(segment) - 1:
        put, taken = [segment[at]], 1
        if chance.random() < _SHARE:
            put, taken = chance.choice([([mask], 1), ([mask], chance.randint(0, _LONGEST_SPAN)), ([], 1)])
        kept, at = kept + put, at + taken
    return kept + segment[-1:]


def contrasted(opinions: Sequence[Opinion], chance: random.Random) -> list[Opinion]:
    """Joins sentences in twos where they differ in aspects and polarities. Then the aspect matters."""
    waiting, found = of_each_text(opinions, chance), []
    while waiting:
        first = waiting.pop()
        if not (second := next((other for other in waiting if _differ(first, other)), None)):
            found += first
            continue
        waiting.remove(second)
        start, end, joint = first[0], second[0], chance.choice(_JOINTS)
        text = " ".join(f"{start.text.rstrip(' .!')}, {joint} {end.text[:1].lower()}{end.text[1:]}".split())
        graph = start.graph and end.graph and start.graph.beside(Graph((joint,))).beside(end.graph)
        found += [one._replace(text=text, graph=graph) for one in (*first, *second)]
    return found


def _differ(first: Sequence[Opinion], second: Sequence[Opinion]) -> bool:
    shared = any(one.aspect == other.aspect or one.polarity == other.polarity for one in first for other in second)
    return not shared and all(one.aspect != MISCELLANEOUS for one in (*first, *second))
