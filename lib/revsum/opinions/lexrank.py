"""LexRank (Erkan and Radev, 2004): the reviews' own sentences, those that most others resemble first."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from revsum.opinions.cleaning import clean
from revsum.opinions.words import content_words, sentences

_WORDS = 55
_LONGEST_SENTENCE = 40
_MOST_SENTENCES = 512
_DAMPING = 0.85
_TOO_ALIKE = 0.5


def lexrank(reviews: Sequence[str]) -> str:
    share = max(1, _MOST_SENTENCES // len(reviews))
    found = list(dict.fromkeys(sentence for review in reviews for sentence in sentences(clean(review))[:share]))
    candidates = [sentence for sentence in found if sentence.count(" ") < _LONGEST_SENTENCE] or found
    if not candidates:
        return ""
    similarity = _cosines(candidates)
    chosen: list[int] = []
    for index in np.argsort(-_centrality(similarity).round(9), kind="stable"):
        if all(similarity[index, other] < _TOO_ALIKE for other in chosen):
            chosen.append(index)
        if sum(candidates[index].count(" ") + 1 for index in chosen) >= _WORDS:
            break
    return " ".join(_as_sentence(candidates[index]) for index in chosen)


def _cosines(texts: list[str]) -> np.ndarray[Any, Any]:
    bags = [set(content_words(text)) for text in texts]
    frequency = Counter(word for bag in bags for word in bag)
    columns = {word: column for column, word in enumerate(sorted(frequency))}
    vectors = np.zeros((len(texts), len(columns)))
    vectors[[row for row, bag in enumerate(bags) for _ in bag], [columns[word] for bag in bags for word in bag]] = 1
    vectors *= np.log(1 + len(texts) / vectors.sum(0))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12
    return np.asarray(vectors @ vectors.T).round(9)


def _centrality(similarity: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    links = similarity - np.diag(similarity.diagonal())
    walk = links / (links.sum(0) + 1e-12)
    return np.linalg.solve(np.eye(len(walk)) - _DAMPING * walk, np.ones(len(walk)))


def _as_sentence(text: str) -> str:
    text = " ".join(text.split()[:_WORDS])
    return text[0].upper() + text[1:] + ("" if text.rstrip("\"')").endswith((".", "!", "?")) else ".")
