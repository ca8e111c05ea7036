"""From a model's drafts to the sentences that are published, each with its evidence."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from revsum.config import Config
from revsum.opinions.cleaning import MAX_CHARACTERS, clean
from revsum.opinions.lexrank import lexrank
from revsum.opinions.passages import opening
from revsum.opinions.prose import ProseRules, polish, without_invented_conclusions
from revsum.opinions.results import CONTRADICTORY, UNSUPPORTED, Sentence, Summary
from revsum.opinions.selection import FAILED, OK, Reading
from revsum.opinions.words import sentences, singular, words

if TYPE_CHECKING:
    from revsum.inference.checker import Checker
    from revsum.inference.evidence import Evidence

_NOTHING = Summary(None, FAILED, error="the model wrote nothing")
_CHARACTERS_PER_TOKEN = 5
_LEAST_FIRM_SHARE, _LEAST_SHARE = 0.6, 0.2  # of the best draft's length


class Editor:
    def __init__(
        self, config: Config, checker: Checker | None, dictionary: Collection[str], review_tokens: int
    ) -> None:
        self._prose_rules, self._checker, self._dictionary = config.decoding.prose_rules, checker, dictionary
        self._characters_read = review_tokens * _CHARACTERS_PER_TOKEN

    def edit(self, drafts: Sequence[str], reading: Reading) -> Summary:
        if not drafts:
            return _NOTHING
        rules = None
        if self._prose_rules:
            read = {singular(word) for text in reading.texts for word in words(clean(text))}
            drafts = [without_invented_conclusions(draft, read) for draft in drafts]
            rules = ProseRules(reading.leaning, self._word_test(read))
        parts = [sentences(draft) for draft in drafts]
        evidence = _evidence(self._checker, reading, self._characters_read, next(filter(None, parts), []))

        def fault(firmly: bool, sentence: str, earlier: Sequence[str]) -> str | None:
            if rules and (found := rules.fault(sentence, earlier)):
                return found
            if evidence and not evidence.supports(sentence, firmly):
                return UNSUPPORTED
            return CONTRADICTORY if evidence and evidence.contradicts(sentence, earlier) else None

        # Under a query, covering its aspects counts for more than the firmness of the support.
        polished = functools.cache(lambda firmly: polish(parts, functools.partial(fault, firmly), reading.query))
        for firmly, share in [(not reading.query, _LEAST_FIRM_SHARE), (False, _LEAST_SHARE)]:
            kept, faults = polished(firmly)
            if sum(map(len, kept)) > share * len(drafts[0]):
                return replace(_summary(kept, evidence, reading), faults=faults)
        return replace(cited(lexrank(reading.texts), reading, self._checker), faults=faults, fell_back=True)

    def _word_test(self, read: Collection[str]) -> Callable[[str], bool]:
        return lambda word: any(form in read or form in self._dictionary for form in _base_forms(word))


def cited(text: str, reading: Reading, checker: Checker | None) -> Summary:
    """For a text that is made of the reviews' own sentences."""
    evidence = _evidence(checker, reading, MAX_CHARACTERS, parts := sentences(text))
    return _summary(parts, evidence, reading) if parts else _NOTHING


def _evidence(checker: Checker | None, reading: Reading, characters: int, claims: Sequence[str]) -> Evidence | None:
    if not (checker and claims):
        return None
    return checker.evidence([opening(text, characters, reading.query) for text in reading.originals], claims)


def _summary(kept: Sequence[str], evidence: Evidence | None, reading: Reading) -> Summary:
    summary = Summary(" ".join(kept), OK, len(reading.texts), query=tuple(reading.query))
    if not evidence:
        return summary
    found = zip(kept, map(evidence.cite, kept), strict=True)
    backed = (Sentence(text, tuple(reading.ids[at] for at in reviews), quote) for text, (reviews, quote) in found)
    return replace(summary, sentences=tuple(backed))


def _base_forms(word: str) -> list[str]:
    stems = [word.removesuffix(ending) for ending in ("ed", "ing", "ly", "er", "ness", "able") if word.endswith(ending)]
    return [singular(word), *stems, *(stem + "e" for stem in stems)]
