"""How many tasks run the model, and which products each one gets."""

import math
import os
import shutil
import subprocess
from dataclasses import dataclass

import psutil
from pyspark import SparkContext
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from revsum.config import Config
from revsum.opinions.baselines import BASELINES
from revsum.spark.session import is_local

_WORKER_BYTES, _SENTIMENT_BYTES = 3 << 29, 1 << 30  # the first is beside the size of the base's files
_WORTH_A_WORKER = 32  # products; for fewer, another copy of the model saves less than it costs to load
_PRODUCTS_PER_TASK = {"cpu": 32, "gpu": 1024, "baseline": 4096}  # full batches, and the bar moves every few seconds
_CHARACTERS_PER_TOKEN, _REVIEW_TOKENS = 4, 128


@dataclass(frozen=True)
class Capacity:
    workers: int
    products_per_task: int
    is_capped: bool = False
    """Spark has more slots than `workers`, so a job must not have more tasks."""
    threads: int | None = None
    local_gpus: int = 0

    @classmethod
    def of(cls, context: SparkContext, config: Config, products: int, base_bytes: int) -> "Capacity":
        def setting(key: str, default: float) -> float:
            return float(context.getConf().get(f"spark.{key}") or default)

        cpus, gpus = setting("task.cpus", 1), setting("task.resource.gpu.amount", 0)
        if gpus and not is_local(context.master):
            cpus = max(cpus, setting("executor.cores", 1) * gpus / setting("executor.resource.gpu.amount", 1))
        slots = max(1, int(context.defaultParallelism // cpus))
        if config.model.name in BASELINES and not config.checks.any:
            return cls(slots, _PRODUCTS_PER_TASK["baseline"])
        if not is_local(context.master):
            return cls(slots, _PRODUCTS_PER_TASK["gpu" if gpus else "cpu"])
        local_gpus = 0 if config.engine.device == "cpu" else _local_gpus()
        each = _WORKER_BYTES + base_bytes + _SENTIMENT_BYTES * bool(config.checks.sentiment)
        room = local_gpus or psutil.virtual_memory().available // each
        workers = max(1, min(slots, room, math.ceil(products / _WORTH_A_WORKER)))
        threads = max(1, min(context.defaultParallelism, os.cpu_count() or 1) // workers)
        return cls(workers, _PRODUCTS_PER_TASK["gpu" if local_gpus else "cpu"], workers < slots, threads, local_gpus)

    def tasks(self, products: int) -> int:
        waves = 1 if self.is_capped else math.ceil(products / (self.workers * self.products_per_task))
        return max(1, min(self.workers * waves, products))


def spread(products: DataFrame, tasks: int) -> DataFrame:
    """Exactly `tasks` partitions of nearly equal tokens. Adaptive execution leaves a count that is spelt out alone."""
    capped = F.transform("texts", lambda text: F.least(F.length(text) / _CHARACTERS_PER_TOKEN, F.lit(_REVIEW_TOKENS)))
    tokens = F.aggregate(capped, F.lit(0.0), lambda total, more: total + more)
    costs = products.select("product_id", tokens.alias("tokens"))
    turn = (F.row_number().over(Window.orderBy(F.desc("tokens"), "product_id")) - 1) % (2 * tasks)
    task = F.least(turn, 2 * tasks - 1 - turn)  # dealt there and back, largest first
    # Spark places a row by the hash of its key, so each task needs a key that hashes to it.
    keys = products.sparkSession.range(0, 32 * tasks + 64, 1, 1).groupBy(
        F.pmod(F.hash("id"), F.lit(tasks)).alias("task")
    )
    dealt = costs.select("product_id", task.alias("task")).join(F.broadcast(keys.agg(F.min("id").alias("key"))), "task")
    return products.join(F.broadcast(dealt), "product_id").repartition(tasks, "key").drop("task", "key")


def _local_gpus() -> int:
    """Asks the driver's tool, since importing torch to ask would cost seconds."""
    if not shutil.which("nvidia-smi"):
        return 0
    listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=False).stdout.splitlines()
    gpus = sum(line.startswith("GPU ") for line in listed)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return gpus if visible is None else min(gpus, sum(name not in ("", "-1") for name in visible.split(",")))
