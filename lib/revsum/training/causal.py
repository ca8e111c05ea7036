"""The loss of a causal model on `source, delimiter, summary`. Only the summary's tokens count."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from revsum.errors import ConfigError
from revsum.models.cross_attention import hooked
from revsum.models.decoder_only import blocks
from revsum.models.store import ADDED
from revsum.opinions.input_format import InputFormat, Segment
from revsum.training.batches import own_rows
from revsum.training.lessons import Lesson


def summed_loss(model: Any, lessons: Sequence[Lesson], layout: InputFormat, start: int) -> tuple[Tensor, int]:
    """Lessons with the same reviews share one pass over them."""
    by_sources = defaultdict(list)
    for lesson in lessons:
        by_sources[tuple(lesson.sources)].append(lesson)
    logits, labels = [], list[int]()
    for sources, own in by_sources.items():
        targets = [layout.target(lesson.target) for lesson in own]
        beside = max(len(one) + sum(map(len, layout.query(q))) for one, (*_, q) in zip(targets, own, strict=True))
        if not (count := layout.fitting(sources, beside)):
            raise ConfigError("The base's context has no room for a review and a summary; lower train.review_tokens.")
        reviews, _ = layout.asking(layout.source(sources[:count]), ())
        questions = [layout.asking([], lesson.query)[1] for lesson in own]
        logits.append(_logits(model, reviews, questions, [[start, *target[:-1]] for target in targets]))
        labels += itertools.chain(*targets)
    expected = torch.tensor(labels, device=model.device)
    return cross_entropy(torch.cat(logits).float(), expected, reduction="sum"), len(labels)


def _logits(model: Any, reviews: Segment, questions: Sequence[Segment], answers: Sequence[Segment]) -> Tensor:
    """After each token of the answers. A question and its answer are a row, which sees the reviews and no other row."""
    cross, tensor = getattr(model, ADDED, []), functools.partial(torch.tensor, device=model.device)
    states = model.base_model(tensor([reviews]), use_cache=False).last_hidden_state if cross else None
    prompt, rows = [] if cross else reviews, [[*one, *other] for one, other in zip(questions, answers, strict=True)]
    visible = own_rows([prompt, *rows])
    visible[:, : len(prompt)] = True
    _, *ends = itertools.accumulate(map(len, rows), initial=len(prompt))
    answered = [at for end, answer in zip(ends, answers, strict=True) for at in range(end - len(answer), end)]

    def attend(layer: Any, x: Tensor) -> Any:
        return layer(x, layer.remember(states))[0]

    with hooked((block, functools.partial(attend, layer)) for block, layer in zip(blocks(model), cross, strict=False)):
        written = model(
            tensor([[*itertools.chain(prompt, *rows)]]),
            attention_mask=visible.tril().to(model.device)[None, None],
            position_ids=tensor([[*range(len(prompt)), *(len(prompt) + at for row in rows for at in range(len(row)))]]),
            use_cache=False,
            logits_to_keep=tensor(answered),
        )
    return torch.as_tensor(written.logits[0])
