"""What the tasks that train an adapter share: the base made trainable, and the adapter's files."""

from typing import Any

import torch
from torch import nn

from revsum.errors import ModelError
from revsum.models import store
from revsum.models.shape import input_format, read_shape
from revsum.models.weights import base_digest
from revsum.training import methods
from revsum.training.job import Job


class Adapting:
    def __init__(self, job: Job, device: torch.device) -> None:
        config, settings = job.config, job.config.train
        base, self.revision = store.fetch_base(config.model.base or settings.base, settings.revision)
        self.job, self.shape, self.base_digest = job, read_shape(base), base_digest(base)
        if self.shape.is_causal and (settings.task, settings.method) != ("summaries", "lora"):
            raise ModelError(f"The base {settings.base} is a causal model, which learns only summaries, and by LoRA.")
        if settings.cross_attention and not self.shape.is_causal:
            raise ModelError(f"train.cross_attention is for a causal base, and {settings.base} is a BART.")
        self.layout = input_format(base, self.shape, settings.review_tokens)
        self.aspects = job.pairs.aspects() if job.pairs else []
        self.precision = methods.precision_for(config.engine.precision, settings.method, device)
        self.model = methods.trainable(base, self.shape, settings, self.precision)
        if added := self.added():
            self.model.add_module(store.ADDED, added)
        self._earlier: list[dict[str, Any]] = []
        self.vocabulary: list[int] = []
        if settings.start:
            start = store.read_adapter(settings.start, settings.task)
            methods.start_from(self.model, start, self.base_digest)
            self._earlier, self.aspects = start.info.stages, self.aspects or start.info.lexicon
            self.vocabulary = start.info.vocabulary
        self.model.to(device)

    def added(self) -> nn.Module | None:
        """New layers, which are learnt in full."""
        return None

    def files(self, history: list[dict[str, Any]]) -> dict[str, bytes]:
        settings, decoding = self.job.config.train, self.job.config.decoding
        info = store.AdapterInfo(
            task=settings.task,
            base=settings.base,
            revision=self.revision,
            base_digest=self.base_digest,
            review_tokens=settings.review_tokens,
            stages=[*self._earlier, *history],
            lexicon=self.aspects,
            vocabulary=self.vocabulary if decoding.shortlist else [],
            beams=decoding.beams,
        )
        return methods.as_adapter(self.model, settings, info).files()
