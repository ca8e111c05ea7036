"""BART's corruptions of a sentence, from which a model learns to restore it."""

import random

from revsum.opinions.input_format import Segment

_SHARE, _LONGEST_SPAN = 0.12, 4  # of the places at which a corruption starts


def corrupted(segment: Segment, mask: int, chance: random.Random) -> Segment:
    """By masking a token, by one mask for a span that may be empty (infilling), and by deleting a token."""
    kept, at = segment[:1], 1
    while at < len(segment) - 1:
        put, taken = [segment[at]], 1
        if chance.random() < _SHARE:
            put, taken = chance.choice([([mask], 1), ([mask], chance.randint(0, _LONGEST_SPAN)), ([], 1)])
        kept, at = kept + put, at + taken
    return kept + segment[-1:]
