"""Which of one product's reviews support a sentence, by the checker."""

import functools
from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor

from revsum.models.checker import CONTRADICTS, EVIDENCE, OPINIONS, SUPPORTS, Encoded, Heads
from revsum.opinions.claims import clauses, is_hedged, is_negated
from revsum.opinions.cleaning import clean
from revsum.opinions.words import Span, content_words, letters

Encode = Callable[[Iterable[str], str], dict[str, Encoded]]

# Logits.
_SUPPORT_FROM, _CONTRADICTION_FROM, _DENIAL_BELOW = 0.0, 2.0, -1.5


class Evidence:
    def __init__(
        self, heads: Heads, encode: Encode, reviews: Sequence[Sequence[str]], sentences: Sequence[str]
    ) -> None:
        """Takes the passages of each review, and every sentence that it will be asked about."""
        self._heads, self._reviews = heads, [list(review) or [""] for review in reviews]
        cleaned = functools.cache(clean)
        texts = [*sentences, *(passage for review in self._reviews for passage in review)]
        read = encode(map(cleaned, texts), EVIDENCE)
        self._stances = functools.cache(lambda text: encode([cleaned(text)], OPINIONS)[cleaned(text)])
        self._read = {text: read[cleaned(text)] for text in texts}
        self._spans = {text: [(0, len(cleaned(text))), *clauses(cleaned(text))] for text in sentences}
        self._spelt = [{letters(cleaned(passage)) for passage in review} for review in self._reviews]
        claims = [(self._read[text], span) for text, spans in self._spans.items() for span in spans]
        logits = self._judge(claims, self._reviews).split([len(spans) for spans in self._spans.values()])
        self._logits = dict(zip(self._spans, logits, strict=True))

    def supporters(self, sentence: str) -> list[int]:
        """The reviews that support the sentence or a part of it, the surest first."""
        logits, own = self._logits[sentence][0, :, SUPPORTS].tolist(), letters(sentence)
        ranked = [torch.inf if own in spelt else logit for logit, spelt in zip(logits, self._spelt, strict=True)]
        found = [index for index, logit in enumerate(ranked) if logit > _SUPPORT_FROM and self._reviews[index][0]]
        found = [index for index in found if own and not self._denies(index, sentence)]
        return sorted(found, key=lambda index: -ranked[index])

    def supports(self, sentence: str) -> bool:
        """Whether each of its clauses has a review behind it."""
        surest = self._logits[sentence][1:, :, SUPPORTS].amax(1)
        return bool(self.supporters(sentence)) and bool((surest > _SUPPORT_FROM).all())

    def contradicts(self, sentence: str, earlier: Sequence[str]) -> bool:
        firm = [span for span in self._spans[sentence][1:] if not is_hedged(sentence[slice(*span)])]
        others = [other for other in earlier if not is_hedged(other)]
        return bool(
            firm and others and (self._stance(sentence, firm, others)[..., CONTRADICTS] > _CONTRADICTION_FROM).any()
        )

    def cite(self, sentence: str) -> tuple[list[int], str]:
        """For a sentence that is supported or copied: its reviews, and the best passage of the first."""
        reviews = self.supporters(sentence) or [int(self._logits[sentence][0, :, SUPPORTS].argmax())]
        quotes = self._reviews[reviews[0]]
        logits = self._judge([(self._read[sentence], self._spans[sentence][0])], [[quote] for quote in quotes])
        return reviews, quotes[int(logits[0, :, SUPPORTS].argmax())]

    def _denies(self, review: int, sentence: str) -> bool:
        """A second look, by the other encoder, where a review has the sentence's words with a "not" more or less."""
        words, spans = set(content_words(sentence)), self._spans[sentence][1:]
        alike = [
            text for text in self._reviews[review] if 2 * len(words.intersection(content_words(text))) > len(words)
        ]
        if not alike or any(is_negated(text) == is_negated(sentence) for text in alike):
            return False
        return bool((self._stance(sentence, spans, alike)[..., SUPPORTS] < _DENIAL_BELOW).all())

    def _stance(self, sentence: str, spans: Sequence[Span], others: Sequence[str]) -> Tensor:
        """Logits [spans, others, questions]."""
        stances = self._stances
        logits = self._heads.stance([(stances(sentence), span) for span in spans], [[stances(one)] for one in others])
        return torch.as_tensor(logits)

    def _judge(self, claims: Sequence[tuple[Encoded, Span]], reviews: Sequence[Sequence[str]]) -> Tensor:
        logits = self._heads.support(claims, [[self._read[passage] for passage in review] for review in reviews])
        return torch.as_tensor(logits).round(decimals=6).cpu()
