"""Keeps the beam search from repeating words, respelling them, or stopping in mid-sentence, and steers it
toward the words of a query.

Blocking repeated tokens alone makes a model reach for "highlyrecommended". So the penalty covers every token that
spells the same word, and a token may be glued to a word only where the model finds that likely.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from revsum.engine.scores import Scores
from revsum.models.interfaces import NO_TOKEN, padded_vocabulary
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
            found = list(map(bool, map(re.compile(pattern).search, pieces)))
            return torch.tensor(found + [False] * (size - len(found)), device=device)

        self.eos = eos
        self._spellings = _spellings(pieces, size)
        self.spellings = self._spellings.to(device)
        self.ends_sentence = matching(r"[.!?][\"')]?$")
        self.ends_in_letter = matching(r"[A-Za-z]$")
        self.glued = matching(r"^[A-Za-z]")

    def kin(self, tokens: Sequence[int]) -> list[int]:
        """The tokens of the same words in another case or number."""
        return [token for token in self._spellings[torch.tensor(tokens)].unique().tolist() if token != NO_TOKEN]

    def penalize(self, scores: Scores, written: Tensor) -> None:
        tokens = self.spellings[written]  # [rows, tokens, spellings]
        scores.add_to_each(tokens.flatten(1), -_FAR_PENALTY)
        scores.add_to_each(tokens[:, -_NEAR_TOKENS:].flatten(1), _FAR_PENALTY - _NEAR_PENALTY)
        scores.add(self.eos, torch.where(self.ends_sentence[written[:, -1]], 0.0, -torch.inf))

    def reward(self, scores: Scores, written: Tensor, wanted: Tensor) -> None:
        """A nudge, not a constraint: a word still goes only where the model finds that it fits."""
        said = torch.cat([written, self.spellings[written].flatten(1)], dim=1)
        missing = wanted.masked_fill((wanted[:, :, None] == said[:, None]).any(-1), NO_TOKEN)
        scores.add_to_each(missing, _WANTED_REWARD)
        scores.add(self.eos, -_WANTED_REWARD * (missing != NO_TOKEN).any(-1))

    def dislikes(self, tokens: Tensor, scores: Tensor, written: Tensor) -> Tensor:
        return self.ends_in_letter[written[:, -1:]] & self.glued[tokens] & (scores < _LIKELY)


def _spellings(pieces: Sequence[str], size: int) -> Tensor:
    """For each token that starts a content word, the tokens for that word; the rest is `NO_TOKEN`."""
    families = defaultdict(list)
    for token, piece in enumerate(pieces):
        word = piece.strip().lower()
        if len(word) > 2 and word.isalpha() and word not in FUNCTION_WORDS:
            families[singular(word)].append(token)
    table = np.full((size, _SPELLINGS), NO_TOKEN)
    for family in families.values():
        family.sort(key=lambda token: not pieces[token].startswith(" "))
        for token in family:
            if not pieces[token][0].islower():
                table[token, : len(family)] = family[:_SPELLINGS]
    return torch.from_numpy(table)
