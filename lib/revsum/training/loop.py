"""The stages of training. Each runs some epochs, and keeps the one that validates best.

Every random choice is seeded by its place in the recipe, so a resumed run equals one that was never stopped, and
several processes compute what one would.
"""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from revsum.config import Stage, Train
from revsum.engine.devices import release_freed_memory
from revsum.errors import ModelError
from revsum.training.checkpoints import Checkpoints, Progress
from revsum.training.job import Task
from revsum.training.lessons import Course
from revsum.training.methods import learnt
from revsum.training.team import Team

_WARM_UP_SHARE = 0.05
_STEPS_BETWEEN_TRIMS = 10  # or the holes in the heap add up to more than the model
_ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


class Trainer:
    def __init__(self, task: Task, settings: Train, team: Team, checkpoints: Checkpoints) -> None:
        self.task, self.model, self.settings, self.team, self.checkpoints = (
            task,
            task.model,
            settings,
            team,
            checkpoints,
        )
        self.weights = learnt(self.model)
        self.progress, self._saved = checkpoints.restore()
        self._best = self._restored("best")
        self._load(self._restored("now"))

    def run(self, stage: Stage, course: Course, validation: Sequence[Any]) -> None:
        """Runs the stage that `progress` stands in, from where it stands."""
        progress, settings = self.progress, self.settings
        size = max(stage.products_per_step or settings.products_per_step, self.team.size)
        per_epoch = math.ceil(course.groups / size)
        steps = min(per_epoch * stage.epochs, (settings.max_steps or 10**18) - progress.total_steps + progress.step)
        optimizer, warm_up = self._optimizer(), max(1, int(steps * _WARM_UP_SHARE))
        batches = itertools.islice(self._batches(course, size), progress.step, steps)
        shown = {"total": steps, "initial": progress.step, "disable": self.team.rank > 0}
        with tqdm(desc=stage.name, unit="step", mininterval=1, **shown) as bar:  # type: ignore[call-overload]
            for batch in batches:
                pace = min((progress.step + 1) / warm_up, (steps - progress.step) / (steps - warm_up + 1))
                bar.set_postfix(loss=f"{self._step(batch, optimizer, stage.learning_rate * pace):.2f}", refresh=False)
                bar.update()
                if validation and (progress.step % per_epoch == 0 or progress.step == steps):
                    stalled = self._validate(validation)
                    bar.set_description(f"{stage.name}, perplexity {progress.perplexities[-1]:.2f}")
                    if stalled >= settings.patience:
                        break
                if progress.step % settings.checkpoint_steps == 0:
                    self._store(optimizer)
        seen = {"products": course.groups, "pairs": course.pairs, "steps": progress.step}
        record = {**stage.model_dump(), **seen, "validation_perplexity": progress.perplexities}
        self._load(self._best)
        self.progress, self._best = Progress([*progress.history, record]), {}
        self._store(None)

    def _batches(self, course: Course, size: int) -> Iterator[list[Any]]:
        for epoch in itertools.count():
            groups = course.epoch(f"{self.settings.seed} {len(self.progress.history)} {epoch}")
            while batch := list(itertools.islice(groups, size)):
                yield batch

    def _step(self, batch: Sequence[Any], optimizer: torch.optim.AdamW, rate: float) -> float:
        self.model.train()
        for weight in self.weights.values():
            weight.grad = torch.zeros_like(weight)
        loss, tokens = self._loss(batch)
        if not math.isfinite(loss):
            raise ModelError(f"The loss is not finite at step {self.progress.step + 1}; try a lower learning_rate.")
        gradients = [weight.grad.div_(tokens) for weight in self.weights.values() if weight.grad is not None]
        self.team.add_up(gradients)
        torch.nn.utils.clip_grad_norm_(self.weights.values(), 1.0)
        optimizer.param_groups[0]["lr"] = rate
        optimizer.step()
        self.progress.step += 1
        if self.progress.step % _STEPS_BETWEEN_TRIMS == 0:
            release_freed_memory()
        self.checkpoints.plot("loss", loss, self.progress)
        return loss

    def _loss(self, groups: Sequence[Any]) -> tuple[float, float]:
        """The team's mean loss, and its tokens. In training, this process's part is added to its gradients."""
        totals = torch.zeros(2, dtype=torch.float64, device=self.team.device)
        for index in range(self.team.rank, len(groups), self.team.size):
            torch.manual_seed(
                random.Random(f"{self.settings.seed} {self.progress.total_steps} {index}").getrandbits(63)
            )
            with torch.autocast(self.team.device.type, torch.bfloat16, enabled=self.task.precision == "bf16"):
                loss, tokens = self.task.loss(groups[index])
            if self.model.training:
                torch.autograd.backward(loss)
            totals += totals.new_tensor([loss.item(), tokens])
        self.team.add_up([totals])
        return (totals[0] / totals[1]).item(), totals[1].item()

    @torch.no_grad()
    def _validate(self, validation: Sequence[Any]) -> int:
        """Keeps the weights if they are the best so far, and returns the epochs since the best."""
        self.model.eval()
        scores = self.progress.perplexities
        scores.append(math.exp(self._loss(validation)[0]))
        self.checkpoints.plot("validation_perplexity", scores[-1], self.progress)
        since = len(scores) - 1 - scores.index(min(scores))
        if not since:
            self._best = {name: weight.clone() for name, weight in self.weights.items()}
        return since

    def _optimizer(self) -> torch.optim.AdamW:
        optimizer = torch.optim.AdamW(self.weights.values(), fused=True)
        for key in _ADAM_STATE:
            for name, value in self._restored(key).items():
                optimizer.state[self.weights[name]][key] = value
        return optimizer

    def _store(self, optimizer: torch.optim.AdamW | None) -> None:
        parts = {"now": self.weights, "best": self._best}
        for key in _ADAM_STATE if optimizer else ():
            parts[key] = {name: optimizer.state[weight][key] for name, weight in self.weights.items() if optimizer}
        self.checkpoints.store(
            self.progress, {f"{p}/{name}": v for p, part in parts.items() for name, v in part.items()}
        )

    def _restored(self, part: str) -> dict[str, Tensor]:
        found = [name for name in self.weights if f"{part}/{name}" in self._saved]
        return {name: self._saved.pop(f"{part}/{name}").to(self.team.device, copy=True) for name in found}

    def _load(self, values: dict[str, Tensor]) -> None:
        for name, value in values.items():
            self.weights[name].data.copy_(value)
