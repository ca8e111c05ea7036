"""ROUGE-1 between all of a product's reviews at once. It equals rouge-score's, with stemming."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from nltk.stem.porter import PorterStemmer
from scipy.sparse import csr_matrix

_STEMMER = PorterStemmer()


def rouge1(texts: Sequence[str]) -> np.ndarray[Any, Any]:
    """F1 [texts, texts]. The nth use of a word has a column of its own, so a dot product is the clipped overlap."""
    columns: dict[tuple[str, int], int] = {}
    indices, starts = [], [0]
    for text in texts:
        counts = Counter(map(_stem, re.findall(r"[a-z0-9]+", text.lower())))
        indices += [columns.setdefault((word, n), len(columns)) for word, uses in counts.items() for n in range(uses)]
        starts.append(len(indices))
    uses = csr_matrix((np.ones(len(indices), np.int32), indices, starts), shape=(len(texts), len(columns)))
    lengths = np.diff(starts)
    return np.asarray(2 * (uses @ uses.T).toarray() / np.maximum(1, lengths[:, None] + lengths))


def nearest(texts: Sequence[str], count: int) -> np.ndarray[Any, Any]:
    """For each text, the indexes of the `count` others most like it, best first."""
    scores = rouge1(texts)
    np.fill_diagonal(scores, -1)
    return np.argsort(-scores, axis=1, kind="stable")[:, :count]


@functools.lru_cache(maxsize=1 << 17)
def _stem(word: str) -> str:
    return str(_STEMMER.stem(word)) if len(word) > 3 else word
