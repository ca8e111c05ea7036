"""The pandas UDF that runs the model, and what each Python worker keeps between tasks."""

import functools
import json
import os
import socket
import uuid
from collections.abc import Iterator
from typing import Any

import pandas as pd
from pyspark import Accumulator, SparkFiles, TaskContext
from pyspark.sql import functions as F

from revsum.config import Config, Model
from revsum.inference.summarizer import Summarizer
from revsum.opinions.selection import Reading
from revsum.spark.shipping import folder_on_executor
from revsum.spark.tasks import Capacity

_RESULT = ["summary", "query", "error", "worker"]


def summarizing(config: Config, shipped: str | None, capacity: Capacity, done: Accumulator[int]) -> Any:
    """A UDF from `texts` and `leaning` to a struct of `summary`, `query`, `error` and `worker`."""

    def summarize(batches: Iterator[tuple[pd.Series, pd.Series]]) -> Iterator[pd.DataFrame]:
        for texts, leanings in batches:  # read to the end, or Spark would not reuse this worker
            model, worker = _load(*_placed(config, capacity), shipped)
            products = zip(texts, leanings, strict=True)
            results = model.write([Reading(list(t), int(leaning), config.selection.query) for t, leaning in products])
            done.add(len(results))
            rows = [(result.text, ",".join(result.query) or None, result.error, worker) for result in results]
            yield pd.DataFrame(rows, columns=_RESULT)

    udf = F.pandas_udf(summarize, ", ".join(f"{name} string" for name in _RESULT))  # type: ignore[call-overload]
    return udf.asNondeterministic()  # or the optimiser may run it once for a filter and once more for the row


def _placed(config: Config, capacity: Capacity) -> tuple[str, str | None]:
    """The settings, as JSON, with this task's device and threads, and the address of the GPU that it was given."""
    task = TaskContext.get()
    assert task
    given = task.resources().get("gpu")
    gpu = given.addresses[0] if given else _own_gpu(capacity.local_gpus) if capacity.local_gpus else None
    threads = config.engine.threads or capacity.threads or task.cpus()
    return config.model_copy(
        update={"engine": config.engine.model_copy(update={"threads": threads})}
    ).model_dump_json(), gpu


@functools.cache
def _own_gpu(gpus: int) -> str:
    """A local master hands out no GPUs, so a worker takes the one of its first task, and keeps it."""
    task = TaskContext.get()
    assert task
    return str(task.partitionId() % gpus)


@functools.lru_cache(maxsize=1)
def _load(settings: str, gpu: str | None, shipped: str | None) -> tuple[Summarizer, str]:
    config = Config.model_validate_json(settings)
    if shipped:
        if not os.access(os.path.dirname(__file__), os.W_OK):  # and a container's user may have no home either
            os.environ.setdefault("NUMBA_CACHE_DIR", os.path.join(SparkFiles.getRootDirectory(), "numba"))
        from revsum.engine.devices import device_of_task

        folder = folder_on_executor(shipped)
        engine = config.engine.model_copy(update={"device": device_of_task(config.engine.device, gpu)})
        config = config.model_copy(update={"model": Model(name=folder, base=folder), "engine": engine})
    model = Summarizer(config)
    process = {"process": f"{socket.gethostname()}:{os.getpid()}", "load": uuid.uuid4().hex[:8]}
    return model, json.dumps({**process, "device": model.device, "gpu_given": gpu, "threads": config.engine.threads})
