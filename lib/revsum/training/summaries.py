"""The task of writing summaries, with an adapter on BART."""

from typing import Any

import torch
from torch import Tensor

from revsum.config import Stage
from revsum.models import store
from revsum.models.weights import base_digest, read_shape
from revsum.opinions.aspects import Lexicon
from revsum.opinions.input_format import InputFormat
from revsum.publishing.pairs import TRAIN, VALIDATION
from revsum.training import methods
from revsum.training.batches import Product, summed_loss
from revsum.training.job import Job
from revsum.training.lessons import Course, Group, PairStream, summarised

_VALIDATION_PAIRS = 200


class Summaries:
    def __init__(self, job: Job, device: torch.device) -> None:
        config, settings = job.config, job.config.train
        base, self.revision = store.fetch_base(config.model.base or settings.base, settings.revision)
        self.job, self.base_digest = job, base_digest(base)
        self.layout = InputFormat(base[store.TOKENIZER], min(settings.review_tokens, read_shape(base).positions))
        self.aspects = job.pairs.aspects() if job.pairs else []
        self.precision = methods.precision_for(config.engine.precision, settings.method, device)
        self.model = methods.trainable(base, settings, self.precision).to(device)

    def lessons(self, stage: Stage) -> tuple[Course, list[Group]]:
        job, lexicon = self.job, Lexicon(self.aspects)
        held = [summarised(example, lexicon) for example in job.examples(stage.data)]
        limit = None if stage.pairs == "all" else stage.pairs
        course = Course(held, PairStream(job.pairs, TRAIN, limit) if job.pairs and stage.pairs else ())
        if job.pairs and not held:
            return course, list(PairStream(job.pairs, VALIDATION, _VALIDATION_PAIRS))
        return course, [summarised(example, Lexicon(())) for example in job.examples(job.config.train.validation)]

    def loss(self, group: Group) -> tuple[Tensor, int]:
        return summed_loss(self.model, Product.of(group, self.layout))

    def files(self, history: list[dict[str, Any]]) -> dict[str, bytes]:
        settings = self.job.config.train
        info = store.AdapterInfo(
            task=settings.task,
            base=settings.base,
            revision=self.revision,
            base_digest=self.base_digest,
            review_tokens=settings.review_tokens,
            stages=history,
            lexicon=self.aspects,
        )
        return methods.as_adapter(self.model, settings, info).files()
