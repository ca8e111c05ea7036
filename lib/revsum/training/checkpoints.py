"""What a run leaves in its output as it goes: one checkpoint to resume from, and loss curves for TensorBoard."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load, save
from tensorboardX import SummaryWriter
from torch import Tensor

from revsum.storage import Location

CHECKPOINT, CURVES = "checkpoint.safetensors", "tensorboard"


@dataclass
class Progress:
    history: list[dict[str, Any]] = field(default_factory=list)
    """A record of each finished stage. The rest is about the stage after those."""
    step: int = 0
    perplexities: list[float] = field(default_factory=list)

    @property
    def total_steps(self) -> int:
        return self.step + sum(int(stage["steps"]) for stage in self.history)


class Checkpoints:
    def __init__(self, output: Location, run: str, scratch: Path | None) -> None:
        """`run` is a digest of all that decides the result. Only the process that has a `scratch` folder writes."""
        self._output, self._run, self._scratch = output, run, scratch
        self._curves: Any = None

    def restore(self) -> tuple[Progress, dict[str, Tensor]]:
        """Where this run stood; the start, if the checkpoint is missing or another run's."""
        content = (self._output / CHECKPOINT).read()
        tensors = load(content) if content else {}
        state = json.loads(tensors.pop("state").numpy().tobytes()) if tensors else {}
        progress, tensors = (Progress(**state), tensors) if state.pop("run", None) == self._run else (Progress(), {})
        if self._scratch:
            self._curves = SummaryWriter(str(self._scratch), purge_step=progress.total_steps + 1)
        return progress, tensors

    def plot(self, name: str, value: float, progress: Progress) -> None:
        if self._curves:
            self._curves.add_scalar(name, value, progress.total_steps)

    def store(self, progress: Progress, tensors: dict[str, Tensor]) -> None:
        if not self._scratch:
            return
        state = bytearray(json.dumps({**asdict(progress), "run": self._run}).encode())
        saved = {name: tensor.detach().cpu() for name, tensor in tensors.items()}
        (self._output / CHECKPOINT).write(save({**saved, "state": torch.frombuffer(state, dtype=torch.uint8)}))
        self._copy_curves()

    def close(self) -> None:
        if self._curves:
            self._curves.close()
            self._copy_curves()

    def _copy_curves(self) -> None:
        assert self._scratch
        self._curves.flush()
        for file in self._scratch.iterdir():
            (self._output / CURVES / file.name).write(file.read_bytes())
