"""The task of completing "The sentiment polarity of food is ...", with an adapter on BART (Liu et al., 2021)."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from revsum.config import Stage
from revsum.evaluation.opinions import Opinion
from revsum.opinions.polarity import POLARITIES, template
from revsum.training.batches import Product, Target, decoded
from revsum.training.lessons import Course, Group, Lesson, by_text
from revsum.training.summaries import Summaries

_SENTENCES_TOGETHER = 10


class Sentiment(Summaries):
    def lessons(self, stage: Stage) -> tuple[Course, list[Group]]:
        job = self.job
        learnt, validation = job.opinions_to_learn(stage.data), job.opinions(job.config.train.validation)
        return Course(_groups(learnt), ()), _groups(validation)

    def loss(self, group: Group) -> tuple[Tensor, int]:
        """Over the three filled templates, which differ in their last word alone."""
        product, answers = Product.of(group, self.layout), self.layout.first_tokens(POLARITIES)
        said = [lesson.target.rpartition(" ") for lesson in group]
        labels = [POLARITIES.index(polarity) for *_, polarity in said]
        targets = [
            Target([*self.layout.target(prompt)[:-1], answers[label]], target.reads)
            for (prompt, *_), label, target in zip(said, labels, product.targets, strict=True)
        ]
        last = torch.tensor([len(target.tokens) for target in targets]).cumsum(0) - 1
        hidden = decoded(self.model, Product(product.segments, targets))[last]
        logits = (hidden @ self.model.lm_head.weight[answers].T).float() + self.model.final_logits_bias[:, answers]
        return cross_entropy(logits, torch.tensor(labels, device=logits.device), reduction="sum"), len(labels)


def _groups(opinions: Sequence[Opinion]) -> list[Group]:
    return [
        [Lesson([one.text], f"{template(one.aspect)} {one.polarity}") for one in group]
        for group in by_text(opinions, _SENTENCES_TOGETHER)
    ]
