"""The pandas UDF that runs the model, and what each Python worker keeps between tasks."""

import dataclasses
import functools
import json
import os
import socket
import uuid
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
from pyspark import Accumulator, SparkFiles, TaskContext
from pyspark.sql import functions as F

from revsum.config import Config, Model
from revsum.inference import notes
from revsum.inference.summarizer import Summarizer
from revsum.opinions.results import FAULTS, Summary
from revsum.opinions.selection import Reading
from revsum.spark.shipping import folder_on_executor
from revsum.spark.tasks import Capacity

_NO_MODEL = Model(name="lexrank")


def summarizing(config: Config, shipped: str | None, writes: bool, capacity: Capacity, done: Accumulator[int]) -> Any:
    """A UDF from a product's reviews to its results, both in JSON. Unless it `writes`, it loads only the checker."""
    settings = config if writes else config.model_copy(update={"model": _NO_MODEL})

    def summarize(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        for batch in batches:  # read to the end, or Spark would not reuse this worker
            model, worker = _load(*_placed(settings, capacity), shipped)
            rows = _results([json.loads(product) for product in batch], model)
            done.add(len(rows))
            yield pd.Series([json.dumps({**row, "worker": worker}) for row in rows])

    udf = F.pandas_udf(summarize, "string")  # type: ignore[call-overload]
    return udf.asNondeterministic()  # or the optimiser may run it once for a filter and once more for the row


def _results(products: list[dict[str, Any]], model: Summarizer) -> list[dict[str, Any]]:
    """Spark leaves a null field out of the JSON."""
    query = model.config.selection.query
    summaries = iter(model.write([_reading(product, query) for product in products if "texts" in product]))
    rows = [_columns(next(summaries)) if "texts" in product else {} for product in products]

    def noted(some: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        return [_notes(product, model) for product in some]

    # A model of sentiment keeps one count, and one batch's memory.
    found = noted(products) if model.config.checks.sentiment else model.share(noted, products)
    return [row | more for row, more in zip(rows, found, strict=True)]


def _notes(product: dict[str, Any], model: Summarizer) -> dict[str, Any]:
    row: dict[str, Any] = {}
    if "topics" in product:
        before = model.without_graph
        row["aspects"] = notes.aspects(product["topics"], model.polarities)
        row["without_graph"] = model.without_graph - before
    if "suspects" in product:
        row["alerts"] = notes.alerts(product["suspects"], model.checker)
    return row


def _reading(product: dict[str, Any], query: list[str]) -> Reading:
    originals = [original or text for original, text in zip(product["originals"], product["texts"], strict=True)]
    return Reading(product["texts"], product["leaning"], query, originals, product["review_ids"])


def _columns(result: Summary) -> dict[str, Any]:
    return {
        "summary": result.text,
        "query": ",".join(result.query) or None,
        "sentences": result.sentences and [dataclasses.asdict(sentence) for sentence in result.sentences],
        "faults": {fault: result.faults.get(fault, 0) for fault in FAULTS},
        "fell_back": result.fell_back,
        "reviews_read": result.reviews_read,
        "error": result.error,
    }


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
    if shipped or config.checks.any:
        if not os.access(os.path.dirname(__file__), os.W_OK):  # and a container's user may have no home either
            os.environ.setdefault("NUMBA_CACHE_DIR", os.path.join(SparkFiles.getRootDirectory(), "numba"))
        from revsum.engine.devices import device_of_task

        engine = config.engine.model_copy(update={"device": device_of_task(config.engine.device, gpu)})
        config = config.model_copy(update={"engine": engine})
    if shipped:
        folder = folder_on_executor(shipped)
        config = config.model_copy(update={"model": Model(name=folder, base=folder)})
    model = Summarizer(config)
    process = {"process": f"{socket.gethostname()}:{os.getpid()}", "load": uuid.uuid4().hex[:8]}
    return model, json.dumps({**process, "device": model.device, "gpu_given": gpu, "threads": config.engine.threads})
