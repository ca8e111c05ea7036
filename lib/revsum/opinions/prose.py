"""What a shopper would notice in a summary, and the choice of a draft that has none of it."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from revsum.opinions.aspects import mentions
from revsum.opinions.results import AGAINST_RATINGS, CONTRADICTORY, ILL_FORMED
from revsum.opinions.words import FUNCTION_WORDS, content_words, sentences, words

Fault = Callable[[str, Sequence[str]], str | None]
"""Why a sentence cannot follow the earlier ones, if it cannot."""

_VERDICT = re.compile(
    r"\brecommend(?:ed)?\b|\bworth (?:the|a|it|every|buying|trying|checking)\b|\b(?:good|great|excellent) value\b"
    r"|^overall\b.*\b(?:good|great|excellent|solid|perfect|fantastic|nice|poor|bad|disappoint\w+)\b",
    re.IGNORECASE,
)
_NEGATIVE = re.compile(r"\b(?:not|cannot|never|hard to|poor|bad|disappoint\w+)\b|n't", re.IGNORECASE)
_COARSE = re.compile(r"(?i)fuck|\b(?:bull)?shit(?!ake)|\bbitch|\bass(?:holes?)?\b|\bbastard|\bcunt|\bdouche")
_ADVICE = re.compile(r"\brecommend(?:ed)? (?:to|that|\w+ing)\b(?! (?:any|every|all|those|people))", re.IGNORECASE)


def is_clean(text: str) -> bool:
    """No content word follows itself, no two sentences share half their content words, and the last is finished."""
    parts = sentences(text)
    repeats = any(_repeats(*pair) for pair in itertools.combinations(parts, 2))
    return _is_finished(text) and not repeats and not any(map(_stutters, parts))


@dataclass(frozen=True)
class ProseRules:
    leaning: int
    is_word: Callable[[str], bool]

    def fault(self, sentence: str, earlier: Sequence[str]) -> str | None:
        verdict = _verdict(sentence)
        if verdict * self.leaning < 0:
            return AGAINST_RATINGS
        if any(verdict * _verdict(other) < 0 for other in earlier):
            return CONTRADICTORY
        again = any(word in sentence and word in other for word in ("recommended", "Overall") for other in earlier)
        repeated = again or any(_repeats(sentence, other) or _echoes(sentence, other) for other in earlier)
        return ILL_FORMED if repeated or not _is_sound(sentence, self.is_word) else None


def polish(drafts: Sequence[Sequence[str]], fault: Fault, query: Sequence[str] = ()) -> tuple[list[str], Counter[str]]:
    """The sentences to publish, and the faults of the first draft.

    That is the best draft without a fault, or else the most that is left of any once its faulty sentences are cut,
    filled up from the other drafts. Only the drafts that are left with most of the query's aspects take part.
    """
    cuts = []
    for draft in drafts:
        kept: list[str] = []
        faults: Counter[str] = Counter()
        for sentence in draft:
            if found := fault(sentence, kept):
                faults[found] += 1
            else:
                kept.append(sentence)
        covered = sum(mentions(" ".join(kept), aspect) for aspect in query)
        cuts.append(((covered, sum(map(len, kept)) if faults else math.inf), kept, faults))
        if cuts[-1][0] == (len(query), math.inf):
            break
    _, kept, faults = max(cuts, key=lambda cut: cut[0])
    full = len(kept) + faults.total()
    for sentence in dict.fromkeys(itertools.chain(*drafts)):
        if len(kept) < full and sentence not in kept and not fault(sentence, kept):
            kept.append(sentence)
    return sorted(kept, key=lambda sentence: sentence.startswith("Overall")), cuts[0][2]


def without_invented_conclusions(draft: str, read: Collection[str]) -> str:
    """Cuts a closing ", so it's best to ..." unless the reviews have all its words: small models pad with these."""

    def kept(clause: re.Match[str]) -> str:
        return clause[0] if all(word in read for word in content_words(clause[0])) else ""

    return re.sub(r", so [^.!?]*(?=[.!?](?: |$))", kept, draft)


def _is_sound(sentence: str, is_word: Callable[[str], bool]) -> bool:
    broken = re.search(r"[a-z]- |[a-z][.,;!?][A-Za-z]{2}| [.,;]|[,;][.,;]|[\[\]\ufffd]", sentence)
    unbalanced = sentence.count("(") != sentence.count(")")
    return (
        _is_finished(sentence)
        and not (broken or unbalanced or _stutters(sentence) or _COARSE.search(sentence))
        and all(map(is_word, words(sentence)))
    )


def _verdict(sentence: str) -> int:
    """1 if the sentence recommends the product, -1 if it advises against it, else 0."""
    found = _VERDICT.search(sentence)
    if not found or _ADVICE.search(sentence):
        return 0
    clause = re.split(r"[,;] (?:but|so|and)\b", sentence[: found.end()])[-1]
    return -1 if _NEGATIVE.search(clause) else 1


def _is_finished(text: str) -> bool:
    dangling = re.search(r"\b(?:the|an?|and|or|but|very|its|their)\.$", text)
    return bool(re.search(r"[.!?][\"')]?$", text)) and not dangling


def _stutters(sentence: str) -> bool:
    return any(first == second for first, second in itertools.pairwise(content_words(sentence)))


def _repeats(first: str, second: str) -> bool:
    these, those = set(content_words(first)), set(content_words(second))
    return 2 * len(these & those) >= max(1, min(len(these), len(those)))


def _echoes(first: str, second: str) -> bool:
    """Both say "soft and cozy"."""
    these, those = (set(re.findall(r"(\w+),? and (\w+)", text.lower())) for text in (first, second))
    return any(not FUNCTION_WORDS.intersection(pair) for pair in these & those)
