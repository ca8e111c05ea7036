"""What the checker learns from, as text. The parts of an exercise share one pass of its encoder."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from revsum.evaluation.gold import Example
from revsum.evaluation.hazards import read_labelled
from revsum.evaluation.opinions import MISCELLANEOUS, Opinion
from revsum.models.checker import ALERTS, CONTRADICTS, EVIDENCE, OPINIONS, SUPPORTS
from revsum.opinions.aspects import Lexicon
from revsum.opinions.claims import clauses, is_hedged
from revsum.opinions.cleaning import clean
from revsum.opinions.hazards import KINDS
from revsum.opinions.passages import passages
from revsum.opinions.polarity import POLARITIES
from revsum.opinions.words import Span
from revsum.training.lessons import by_text
from revsum.training.opposites import opposite
from revsum.training.verdicts import verdict

_SENTENCES_TOGETHER, _MIRRORED, _SHORT_WORDS, _MENTIONS = 16, 3, 16, 10
_DATA = resources.files("revsum.training") / "data"


class Judgement(NamedTuple):
    sentence: str
    span: Span
    reviews: Sequence[int]
    question: int
    answer: bool
    """Whether any of the reviews supports the span, or contradicts it."""


@dataclass
class Exercise:
    reviews: list[list[str]] = field(default_factory=list)
    judgements: list[Judgement] = field(default_factory=list)
    opinions: list[tuple[str, str, list[float]]] = field(default_factory=list)
    """A text, an aspect, and the probability of each polarity."""
    hazards: list[tuple[str, int]] = field(default_factory=list)
    encoder: str = OPINIONS

    def review(self, text: str) -> list[int]:
        self.reviews.append([text])
        return [len(self.reviews) - 1]

    def ask(self, sentence: str, span: Span, reviews: Sequence[int], supported: bool, contradicted: bool) -> None:
        if reviews:
            self.judgements.append(Judgement(sentence, span, reviews, SUPPORTS, supported))
            self.judgements.append(Judgement(sentence, span, reviews, CONTRADICTS, contradicted))


def of_opinions(opinions: Sequence[Opinion]) -> list[Exercise]:
    return [
        Exercise(
            opinions=[(clean(one.text), one.aspect, [float(one.polarity == p) for p in POLARITIES]) for one in group]
        )
        for group in by_text((one for one in opinions if one.aspect != MISCELLANEOUS), _SENTENCES_TOGETHER)
    ]


def of_hazards(data: Path) -> list[Exercise]:
    """Model-written sentences, and model-labelled ones from those of the public review files that are under `data`."""
    written = [line.split("\t") for line in (_DATA / "hazard_sentences.tsv").read_text("utf-8").splitlines()]
    with resources.as_file(_DATA / "hazard_labels.csv") as labels:
        found = [*((text, kind) for kind, text in written), *read_labelled(labels, data)]
    labelled = [(clean(text), ("none", *KINDS).index(kind)) for text, kind in found]
    return [Exercise(hazards=group, encoder=ALERTS) for group in by_text(labelled, 2 * _SENTENCES_TOGETHER)]


def of_summary(example: Example) -> Exercise:
    """The labels say which reviews support some part of a sentence; what holds for its clauses follows from that."""
    chance, exercise = random.Random(example.references[0]), _labelled(example)
    reviews, said = range(len(exercise.reviews)), [exercise.review(sentence) for sentence, _ in example.support]
    for (sentence, supporters), itself in zip(example.support, said, strict=True):
        others = [index for index in reviews if index not in supporters]
        beside = [index for other in said if other != itself for index in other]
        for span in clauses(sentence):
            exercise.ask(sentence, span, supporters, True, False)
            exercise.ask(sentence, span, chance.sample(others, min(1, len(others))), False, False)
            exercise.judgements += [Judgement(sentence, span, beside, CONTRADICTS, False)] if beside else []
        if turned := _turned(sentence, chance):
            exercise.ask(*turned, supporters, False, True)
            exercise.ask(*turned, itself, False, True)
            exercise.ask(*turned, chance.sample(beside, min(1, len(beside))), False, False)
    _add_mirrors(exercise, reviews, chance)
    return exercise


def of_evidence(example: Example) -> Exercise:
    """The labels, and one verdict, which goes by the ratings that leave no doubt.

    Negated clauses are left to the other encoder: learning them costs this one more than it gains.
    """
    chance, exercise = random.Random(example.references[0]), _labelled(example)
    judgements = exercise.judgements
    sentence = verdict(is_for := chance.random() < 0.6, chance)
    for index, review in enumerate(example.reviews):
        if (rating := review.get("rating")) in (1, 2, 5):
            judgements.append(Judgement(sentence, (0, len(sentence)), [index], SUPPORTS, (rating == 5) == is_for))
    return Exercise(exercise.reviews, judgements, encoder=EVIDENCE)


def mentioned(exercise: Exercise, reviews: int, lexicon: Lexicon) -> list[tuple[str, str]]:
    """Some passages of the exercise's first reviews, each with an aspect, for a teacher to label."""
    found = [
        (text, aspect) for review in exercise.reviews[:reviews] for text in review for aspect in lexicon.find(text)
    ]
    return random.Random(len(found)).sample(found, min(_MENTIONS, len(found)))


def _labelled(example: Example) -> Exercise:
    reviews = [[*map(clean, passages(text))] or [""] for text in example.texts]
    judgements = [
        Judgement(sentence, (0, len(sentence)), [index], SUPPORTS, index in supporters)
        for sentence, supporters in example.support
        for index in range(len(reviews))
    ]
    return Exercise(reviews, judgements)


def _turned(sentence: str, chance: random.Random) -> tuple[str, Span] | None:
    """The sentence with one clause made its opposite, and that clause."""
    start, end = chance.choice(clauses(sentence))
    clause = None if is_hedged(sentence[start:end]) else opposite(sentence[start:end], chance)
    return (sentence[:start] + clause + sentence[end:], (start, start + len(clause))) if clause else None


def _add_mirrors(exercise: Exercise, reviews: range, chance: random.Random) -> None:
    """A passage against its own opposite, both ways round, so that a "not" in the claim is no sign by itself."""

    def mirrors() -> Iterator[tuple[int, str, str]]:
        for index in reviews:
            for text in exercise.reviews[index]:
                if text.count(" ") < _SHORT_WORDS and len(clauses(text)) == 1 and (other := opposite(text, chance)):
                    yield index, text, other

    found = list(mirrors())
    for index, text, other in chance.sample(found, min(_MIRRORED, len(found))):
        mirror = exercise.review(other)
        exercise.ask(text, (0, len(text)), mirror, False, True)
        exercise.ask(text, (0, len(text)), [index], True, False)
        exercise.ask(other, (0, len(other)), [index], False, True)
        exercise.ask(other, (0, len(other)), mirror, True, False)
