"""The task of writing summaries, with an adapter on BART or on a causal model."""

from torch import Tensor, nn

from revsum.config import Stage
from revsum.evaluation.gold import Example
from revsum.models.decoder_only import new_cross_attention
from revsum.opinions.aspects import Lexicon
from revsum.publishing.pairs import TRAIN, VALIDATION
from revsum.training import causal
from revsum.training.adapting import Adapting
from revsum.training.batches import Product, summed_loss
from revsum.training.lessons import Course, Group, PairStream, summarised

_VALIDATION_PAIRS = 200


class Summaries(Adapting):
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
