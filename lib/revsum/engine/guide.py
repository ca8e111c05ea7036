"""Keeps the beam search from repeating words, respelling them, or stopping in mid-sentence, and steers it
toward the words of a query.

Blocking repeated tokens alone makes a model reach for "highlyrecommended". So the penalty covers every token that
spells the same word, and a token may be glued to a word only where the model finds that likely.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from revsum.models.interfaces import padded_vocabulary
from revsum.opinions.words import FUNCTION_WORDS, singular

_NEAR_TOKENS, _NEAR_PENALTY, _FAR_PENALTY = 8, 8.0, 1.0
_WANTED_REWARD = 3.0
_SPELLINGS = 6
_LIKELY = -2.5


class ProseGuide:
    def __init__(self, pieces: Sequence[str], vocabulary: int, eos: int, device: torch.device) -> None:
        """`pieces` holds the text of each token, with its leading space if it starts a word."""
        size = padded_vocabulary(vocabulary)

        def matching(pattern: str) -> Tensor:
            found = [bool(re.search(pattern, piece)) for piece in pieces]
            return torch.tensor(found + [False] * (size - len(found)), device=device)

        self.eos = eos
        self.spellings = _spellings(pieces, size).to(device)
        self.ends_sentence = matching(r"[.!?][\"')]?$")
        self.ends_in_letter = matching(r"[A-Za-z]$")
        self.glued = matching(r"^[A-Za-z]")

    def penalize(self, scores: Tensor, written: Tensor) -> None:
        tokens = self.spellings[written]  # [rows, tokens so far, spellings]
        before = scores.gather(1, tokens.flatten(1)).view_as(tokens)
        scores.scatter_(1, tokens.flatten(1), (before - _FAR_PENALTY).flatten(1))
        scores.scatter_(1, tokens[:, -_NEAR_TOKENS:].flatten(1), (before[:, -_NEAR_TOKENS:] - _NEAR_PENALTY).flatten(1))
        scores[:, self.eos].masked_fill_(~self.ends_sentence[written[:, -1]], -torch.inf)

    def reward(self, scores: Tensor, written: Tensor, wanted: Tensor) -> None:
        """A nudge, not a constraint: a word still goes only where the model finds that it fits."""
        unused = scores.shape[1] - 1
        said = torch.cat([written, self.spellings[written].flatten(1)], dim=1)
        missing = wanted.where((wanted >= 0) & ~(wanted[:, :, None] == said[:, None]).any(-1), unused)
        scores.scatter_(1, missing, scores.gather(1, missing) + _WANTED_REWARD)
        scores[:, self.eos] -= _WANTED_REWARD * (missing != unused).any(-1)

    def dislikes(self, tokens: Tensor, scores: Tensor, written: Tensor) -> Tensor:
        return self.ends_in_letter[written[:, -1:]] & self.glued[tokens] & (scores < _LIKELY)


def _spellings(pieces: Sequence[str], size: int) -> Tensor:
    """For each token that starts a content word, the tokens for that word; the rest is the last, unused, token."""
    families = defaultdict(list)
    for token, piece in enumerate(pieces):
        word = piece.strip().lower()
        if len(word) > 2 and word.isalpha() and word not in FUNCTION_WORDS:
            families[singular(word)].append(token)
    table = [[size - 1] * _SPELLINGS] * size
    for family in families.values():
        family.sort(key=lambda token: not pieces[token].startswith(" "))
        for token in family:
            if not pieces[token][0].islower():
                table[token] = (family + [size - 1] * _SPELLINGS)[:_SPELLINGS]
    return torch.tensor(table)
