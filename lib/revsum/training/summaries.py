"""The task of writing summaries, with an adapter on BART or on a causal model."""

import torch
from torch import Tensor, nn

from revsum.config import Stage
from revsum.evaluation.gold import Example
from revsum.models.decoder_only import new_cross_attention
from revsum.opinions.aspects import Lexicon
from revsum.publishing.pairs import TRAIN, VALIDATION
from revsum.training import causal
from revsum.training.adapting import Adapting
from revsum.training.batches import Product, summed_loss
from revsum.training.job import Job
from revsum.training.lessons import Course, Group, PairStream, summarised

_VALIDATION_PAIRS = 200
_ENOUGH_FOR_A_SHORTLIST = 1000  # summaries


class Summaries(Adapting):
    def __init__(self, job: Job, device: torch.device) -> None:
        super().__init__(job, device)
        examples = job.of_kind([file for stage in job.stages for file in stage.data], Example)
        texts = {text for one in examples for text in (*one.references, *(answer for _, answer in one.answers))}
        if not self.shape.is_causal and (self.vocabulary or len(texts) >= _ENOUGH_FOR_A_SHORTLIST):
            self.vocabulary = sorted(set(self.vocabulary).union(*map(self.layout.target, texts)))

    def added(self) -> nn.Module | None:
        return new_cross_attention(self.shape) if self.job.config.train.cross_attention else None

    def lessons(self, stage: Stage) -> tuple[Course, list[Group]]:
        job, lexicon = self.job, Lexicon(self.aspects)
        held = [summarised(example, lexicon) for example in job.of_kind(stage.data, Example)]
        limit = None if stage.pairs == "all" else stage.pairs
        course = Course(held, PairStream(job.pairs, TRAIN, limit) if job.pairs and stage.pairs else ())
        if job.pairs and not held:
            return course, list(PairStream(job.pairs, VALIDATION, _VALIDATION_PAIRS))
        return course, [summarised(one, Lexicon(())) for one in job.of_kind(job.config.train.validation, Example)]

    def loss(self, group: Group) -> tuple[Tensor, int]:
        if self.shape.is_causal:
            return causal.summed_loss(self.model, group, self.layout, self.shape.start)
        return summed_loss(self.model, Product.of(group, self.layout))
