"""Training on several executors, or on several GPUs or cores of one machine, through Spark's TorchDistributor."""

from pyspark.ml.torch.distributor import TorchDistributor

from revsum.errors import ModelError
from revsum.spark.failures import explained
from revsum.spark.session import is_local, session
from revsum.training import recipes
from revsum.training.job import Job


def distribute(job: Job) -> None:
    config = job.config
    with session(config.spark, uses_s3=False) as spark, explained(ModelError, "Training stopped"):
        local = is_local(spark.sparkContext.master)
        # On one machine the processes see every GPU, and each takes that of its rank.
        gpus = not local and bool(spark.sparkContext.getConf().get("spark.task.resource.gpu.amount"))
        distributor = TorchDistributor(config.train.processes, local_mode=local, use_gpu=gpus)
        try:
            distributor.run(recipes.train, job, True)
        except RuntimeError as error:
            raise ModelError("Training stopped, for the cause printed above; the same command resumes it.") from error
