"""A recipe, run from its first stage, or its last checkpoint, to a saved adapter."""

import hashlib
import itertools
import tempfile
from dataclasses import dataclass
from pathlib import Path

import torch

from revsum.config import Config, Stage
from revsum.engine.devices import reuse_freed_memory
from revsum.errors import InputError
from revsum.evaluation.gold import Example
from revsum.models import store
from revsum.models.weights import base_digest, read_shape
from revsum.opinions.aspects import Lexicon
from revsum.opinions.input_format import InputFormat
from revsum.publishing.pairs import TRAIN, VALIDATION, PairFolder
from revsum.storage import Location
from revsum.training import methods
from revsum.training.checkpoints import CHECKPOINT, Checkpoints
from revsum.training.lessons import Course, Group, PairStream, summarised
from revsum.training.loop import Trainer
from revsum.training.team import join

_VALIDATION_PAIRS = 200


@dataclass(frozen=True)
class Job:
    """All that a process needs to train."""

    config: Config
    stages: list[Stage]
    examples: dict[str, list[Example]]
    pairs: PairFolder | None
    output: Location

    def digest(self, base: str) -> str:
        recipe = self.config.train.model_dump_json(exclude={"checkpoint_steps", "processes"})
        pairs = self.pairs and (self.pairs.aspects(), list(itertools.islice(self.pairs.rows(TRAIN), 1000)))
        return hashlib.sha256(repr((recipe, base, self.examples, pairs)).encode()).hexdigest()

    def lessons(self, stage: Stage, lexicon: Lexicon) -> tuple[Course, list[Group]]:
        """What a stage learns from, and what it is validated on."""
        held = [summarised(example, lexicon) for file in stage.data for example in self.examples[file]]
        limit = None if stage.pairs == "all" else stage.pairs
        course = Course(held, PairStream(self.pairs, TRAIN, limit) if self.pairs and stage.pairs else ())
        if not course.groups:
            raise InputError(f"The stage {stage.name} has nothing to learn from: no pair is in the training split.")
        if self.pairs and not held:
            return course, list(PairStream(self.pairs, VALIDATION, _VALIDATION_PAIRS))
        files = self.config.train.validation
        return course, [summarised(example, Lexicon(())) for file in files for example in self.examples[file]]


def train(job: Job, together: bool = False) -> None:
    """With `together`, this is one of the processes that torchrun started."""
    config, settings = job.config, job.config.train
    base, revision = store.fetch_base(config.model.base or settings.base, settings.revision)
    layout = InputFormat(base[store.TOKENIZER], min(settings.review_tokens, read_shape(base).positions))
    aspects, digest = job.pairs.aspects() if job.pairs else [], base_digest(base)
    reuse_freed_memory()
    if config.engine.threads:
        torch.set_num_threads(config.engine.threads)
    with join(config.engine.device, together) as team, tempfile.TemporaryDirectory() as scratch:
        precision = methods.precision_for(config.engine.precision, settings.method, team.device)
        torch.manual_seed(settings.seed)
        model = methods.trainable(base, settings, precision).to(team.device)
        checkpoints = Checkpoints(job.output, job.digest(digest), None if team.rank else Path(scratch))
        trainer = Trainer(model, layout, settings, team, checkpoints, half=precision == "bf16")
        try:
            for stage in job.stages[len(trainer.progress.history) :]:
                if trainer.progress.step or trainer.progress.total_steps != settings.max_steps:
                    trainer.run(stage, *job.lessons(stage, Lexicon(aspects)))
        finally:
            checkpoints.close()
    if not team.rank:
        info = store.AdapterInfo(
            base=settings.base,
            revision=revision,
            base_digest=digest,
            review_tokens=settings.review_tokens,
            stages=trainer.progress.history,
            lexicon=aspects,
        )
        for name, content in reversed(methods.as_adapter(model, settings, info).files().items()):
            (job.output / name).write(content)
        job.output.delete([CHECKPOINT])
