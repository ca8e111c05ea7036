"""A recipe, run from its first stage, or its last checkpoint, to the files of what it learnt."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import torch

from revsum.engine.devices import reuse_freed_memory
from revsum.errors import InputError
from revsum.training.checker import Checking
from revsum.training.checkpoints import CHECKPOINT, Checkpoints
from revsum.training.job import Job, Task
from revsum.training.loop import Trainer
from revsum.training.parsing import Parsing
from revsum.training.sentiment import Sentiment
from revsum.training.summaries import Summaries
from revsum.training.team import join

_TASKS: dict[str, Callable[[Job, torch.device], Task]] = {
    "summaries": Summaries,
    "sentiment": Sentiment,
    "checker": Checking,
    "parser": Parsing,
}


def train(job: Job, together: bool = False) -> None:
    """With `together`, this is one of the processes that torchrun started."""
    config, settings = job.config, job.config.train
    reuse_freed_memory()
    if config.engine.threads:
        torch.set_num_threads(config.engine.threads)
    with join(config.engine.device, together) as team, tempfile.TemporaryDirectory() as scratch:
        torch.manual_seed(settings.seed)
        task = _TASKS[settings.task](job, team.device)
        checkpoints = Checkpoints(job.output, job.digest(task.base_digest), None if team.rank else Path(scratch))
        trainer = Trainer(task, settings, team, checkpoints)
        try:
            for stage in job.stages[len(trainer.progress.history) :]:
                if trainer.progress.step or trainer.progress.total_steps != settings.max_steps:
                    course, validation = task.lessons(stage)
                    if not course.groups:
                        raise InputError(f"The stage {stage.name} has nothing to learn from outside of validation.")
                    trainer.run(stage, course, validation)
        finally:
            checkpoints.close()
    if not team.rank:
        for name, content in reversed(task.files(trainer.progress.history).items()):
            (job.output / name).write(content)
        job.output.delete([CHECKPOINT])
