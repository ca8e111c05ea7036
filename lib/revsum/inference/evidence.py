"""Which of one product's reviews support a sentence, by the checker."""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor

from revsum.models.checker import CONTRADICTS, EVIDENCE, OPINIONS, SUPPORTS, Encoded, Heads
from revsum.opinions.claims import clauses, is_hedged, is_negated, recommends
from revsum.opinions.cleaning import clean
from revsum.opinions.words import Span, content_words, letters

Encode = Callable[[Iterable[str], str], dict[str, Encoded]]

# Logits.
_SUPPORT_FROM, _FIRM_FROM, _CONTRADICTION_FROM, _DENIAL_BELOW = 0.5, 2.0, 2.0, -1.5


class Evidence:
    def __init__(
        self, heads: Heads, encode: Encode, reviews: Sequence[Sequence[str]], sentences: Sequence[str]
    ) -> None:
        """Takes the passages of each review, and the sentences to judge at once. Others are judged when asked about."""
        self._heads, self._encode, self._reviews = heads, encode, [list(review) or [""] for review in reviews]
        self._cleaned, self._first = functools.cache(clean), sentences
        self._encoded: dict[str, dict[str, Encoded]] = {EVIDENCE: {}, OPINIONS: {}}
        self._logits: dict[str, Tensor] = {}  # [the whole sentence and then each clause, reviews]
        self._supporters: dict[str, list[int]] = {}
        self._spelt = [{letters(self._cleaned(passage)) for passage in review} for review in self._reviews]
        self._read([*sentences, *itertools.chain(*self._reviews)])
        self._judge(sentences)

    def supporters(self, sentence: str) -> list[int]:
        """The reviews that support the sentence or a part of it, the surest first."""
        if sentence not in self._supporters:
            logits, own = self._support(sentence)[0].tolist(), letters(sentence)
            ranked = [torch.inf if own in spelt else logit for logit, spelt in zip(logits, self._spelt, strict=True)]
            found = [index for index, logit in enumerate(ranked) if logit > _SUPPORT_FROM and self._reviews[index][0]]
            found = [index for index in found if own and not self._denies(index, sentence)]
            self._supporters[sentence] = sorted(found, key=lambda index: -ranked[index])
        return self._supporters[sentence]

    def supports(self, sentence: str, firmly: bool) -> bool:
        """Whether each of its clauses has a review behind it. A firm recommendation needs a review that makes one."""
        if firmly and recommends(sentence) and not any(map(recommends, itertools.chain(*self._reviews))):
            return False
        weakest = self._support(sentence)[1:].amax(1).min()
        return bool(weakest > (_FIRM_FROM if firmly else _SUPPORT_FROM) and self.supporters(sentence))

    def contradicts(self, sentence: str, earlier: Sequence[str]) -> bool:
        firm = [span for span in self._clauses(sentence) if not is_hedged(sentence[slice(*span)])]
        others = [other for other in earlier if not is_hedged(other)]
        if not (firm and others):
            return False
        self._read(self._first, OPINIONS)  # together is quicker than one by one
        return bool((self._stance(sentence, firm, others)[..., CONTRADICTS] > _CONTRADICTION_FROM).any())

    def cite(self, sentence: str) -> tuple[list[int], str]:
        """For a sentence that is supported or copied: its reviews, and the best passage of the first."""
        reviews = self.supporters(sentence) or [int(self._support(sentence)[0].argmax())]
        quotes = self._reviews[reviews[0]]
        logits = self._against([(sentence, self._whole(sentence))], [[quote] for quote in quotes])
        return reviews, quotes[int(logits[0].argmax())]

    def _denies(self, review: int, sentence: str) -> bool:
        """A second look, by the other encoder, where a review has the sentence's words with a "not" more or less."""
        words = set(content_words(sentence))
        alike = [
            text for text in self._reviews[review] if 2 * len(words.intersection(content_words(text))) > len(words)
        ]
        if not alike or any(is_negated(text) == is_negated(sentence) for text in alike):
            return False
        return bool((self._stance(sentence, self._clauses(sentence), alike)[..., SUPPORTS] < _DENIAL_BELOW).all())

    def _stance(self, sentence: str, spans: Sequence[Span], others: Sequence[str]) -> Tensor:
        """Logits [spans, others, questions]."""
        own, *theirs = self._read([sentence, *others], OPINIONS)
        return torch.as_tensor(self._heads.stance([(own, span) for span in spans], [[one] for one in theirs]))

    def _support(self, sentence: str) -> Tensor:
        if sentence not in self._logits:
            self._judge([sentence])
        return self._logits[sentence]

    def _judge(self, sentences: Sequence[str]) -> None:
        spans = {text: [self._whole(text), *self._clauses(text)] for text in sentences}
        logits = self._against([(text, span) for text in spans for span in spans[text]], self._reviews)
        self._logits.update(zip(spans, logits.split([len(own) for own in spans.values()]), strict=True))

    def _against(self, claims: Sequence[tuple[str, Span]], reviews: Sequence[Sequence[str]]) -> Tensor:
        """Logits of support, [claims, reviews]."""
        read = zip(self._read([text for text, _ in claims]), (span for _, span in claims), strict=True)
        logits = self._heads.support(list(read), [self._read(review) for review in reviews])
        return torch.as_tensor(logits)[..., SUPPORTS].round(decimals=6).cpu()

    def _read(self, texts: Sequence[str], encoder: str = EVIDENCE) -> list[Encoded]:
        known, cleaned = self._encoded[encoder], [self._cleaned(text) for text in texts]
        known.update(self._encode([text for text in cleaned if text not in known], encoder))
        return [known[text] for text in cleaned]

    def _whole(self, sentence: str) -> Span:
        return 0, len(self._cleaned(sentence))

    def _clauses(self, sentence: str) -> list[Span]:
        return clauses(self._cleaned(sentence))
